-- Applies a batch of calls to their keys, atomically and on this server's clock.
--
-- ARGV[1] holds packed calls, each with the last of the run of KEYS that it is for. The reply is the time, then each
-- key's state as its call found it, from which the caller works out the decision. So this script only keeps state, by
-- the rules in src/algorithm.
--
-- Times are microseconds, and every number that is kept is whole and below 2^53, so doubles hold it exactly. A state
-- counts time by its own `age`, which grows with the server's clock and stands still when that clock steps back.

local call, pack, unpack_from, sub, floor = redis.call, struct.pack, struct.unpack, string.sub, math.floor
local FIXED, SLIDING = 1, 2
local SLOTS, SLOT_BYTES = 32, 12
-- The bytes that name a state's algorithm and window.
local RULE_BYTES = 5
-- Expiry only frees memory, so it can afford to be late.
local GRACE_MILLIS = 1000

local time = call('TIME')
local now = time[1] * 1000000 + time[2]

-- Each algorithm takes a key's state, if it has one. If that must change, it returns the new state and how long it
-- matters for. Without that time, the state is overwritten in place and keeps its expiry.

local function fixed_window(state, rule, window, cost, limit)
  local seen, age, ends, spent = now, 0, 0, 0
  if state then
    seen, age, ends, spent = unpack_from('<dddI4', state, RULE_BYTES + 1)
    if now > seen then age = age + (now - seen) end
    if age >= ends then spent = 0 end
  end
  local lasts
  if cost > 0 and spent + cost <= limit then
    if spent == 0 then ends, lasts = age + window, window end
    spent = spent + cost
  elseif now >= seen then
    return
  end
  return pack('<c5dddI4', rule, now, age, ends, spent), lasts
end

local function sliding_window(state, rule, window, cost, limit)
  local seen, age, opened, spent, count, slots = now, 0, 0, 0, 0, ''
  if state then
    local first
    seen, age, opened, spent, count, first = unpack_from('<dddI4B', state, RULE_BYTES + 1)
    if now > seen then age = age + (now - seen) end
    while count > 0 do
      local expires, amount, second = unpack_from('<dI4', state, first)
      if age < expires then break end
      spent, count, first = spent - amount, count - 1, second
    end
    slots = sub(state, first)
  end
  local newest = ''
  if cost > 0 and spent + cost <= limit then
    local amount = 0
    if count > 0 and age - opened < window / SLOTS and limit > SLOTS then
      amount = unpack_from('<I4', slots, #slots - 3)
      slots = sub(slots, 1, -SLOT_BYTES - 1)
    else
      opened, count = age, count + 1
    end
    spent, newest = spent + cost, pack('<dI4', age + window, amount + cost)
  elseif now >= seen then
    return
  end
  return pack('<c5dddI4B', rule, now, age, opened, spent, count) .. slots .. newest, window
end

-- The quotient and remainder of (elapsed * limit) / window, by long multiplication in base 1024.
local function tokens_earned(elapsed, limit, window)
  local part, quotient, remainder, place = elapsed % window, 0, 0, 1048576
  while place >= 1 do
    local sum = remainder * 1024 + part * (floor(limit / place) % 1024)
    remainder = sum % window
    quotient, place = quotient * 1024 + (sum - remainder) / window, place / 1024
  end
  return quotient + (elapsed - part) / window * limit, remainder
end

local function token_bucket(state, rule, window, cost, limit, capacity)
  local seen, earned, owed, rate = now, 0, 0, limit
  if state then
    seen, earned, owed, rate = unpack_from('<ddI4I4', state, RULE_BYTES + 1)
    local repaid, units = tokens_earned(math.max(now - seen, 0), rate, window)
    earned = earned + units
    if earned >= window then repaid, earned = repaid + 1, earned - window end
    owed = owed - repaid
    if owed <= 0 then owed, earned = 0, 0 end
  end
  if owed > capacity then
    owed, earned = capacity, 0
  elseif cost > 0 and owed + cost <= capacity then
    owed = owed + cost
  elseif rate == limit and now >= seen then
    return
  end
  return pack('<c5ddI4I4', rule, now, earned, owed, limit), owed * window / limit
end

local keys, calls, position, last = KEYS, ARGV[1], 1, 0
local states, written = call('MGET', unpack(keys)), {}
while last < #keys do
  local first, rule, algorithm, window, limit, capacity, cost, spends = last + 1
  rule, algorithm, window, limit, capacity, cost, spends, last, position = unpack_from('<c5BdI4I4I4BH', calls, position)
  local apply = algorithm == FIXED and fixed_window or algorithm == SLIDING and sliding_window or token_bucket
  for i = first, last do
    local key = keys[i]
    local found = written[key] or states[i]
    local state = found and sub(found, 1, RULE_BYTES) == rule and found
    states[i] = state or '\0'
    if spends == 1 then
      local changed, lasts = apply(state, rule, window, cost, limit, capacity)
      if lasts then
        call('SET', key, changed, 'PX', floor(lasts / 1000) + GRACE_MILLIS)
      elseif changed then
        call('SETRANGE', key, '0', changed)
      elseif found and not state then
        call('DEL', key)
        changed = ''
      end
      written[key] = changed or found
    end
  end
end
return pack('<d', now) .. table.concat(states)
