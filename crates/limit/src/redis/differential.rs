//! Holds the script to the Rust algorithms: the same calls at the same times must give the same decisions.

use std::time::Duration;

use fastrand::Rng;
use paceline_testkit::Redis;

use super::script::{self, Call};
use crate::algorithm::{Ask, Budget};
use crate::{Algorithm, Quota};

/// Goes before the script, to make the time an argument and to expire keys by that time.
const STAGE: &str = "
local real, micros = redis.call, tonumber(ARGV[2])
for _, key in ipairs(KEYS) do
  local expires = real('HGET', 'expiry', key)
  if expires and tonumber(expires) <= micros then real('DEL', key) end
end
local redis = { call = function(name, key, ...)
  if name == 'TIME' then return { math.floor(micros / 1e6), micros % 1e6 } end
  assert(name ~= 'SETRANGE' or real('EXISTS', key) == 1, 'a key was made without an expiry')
  if name ~= 'SET' then return real(name, key, ...) end
  local value, option, millis = ...
  assert(option == 'PX', 'a key was set without an expiry')
  real('HSET', 'expiry', key, micros + millis * 1000)
  return real('SET', key, value)
end }
";

fn size(random: &mut Rng) -> u32 {
    let largest = random.choice([3, 40, 2_000, Quota::MAX_LIMIT]).unwrap();
    random.u32(1..=largest)
}

fn any_quota(random: &mut Rng, algorithm: Algorithm, window: Duration) -> Quota {
    let plain = Quota::new(algorithm, size(random), window).unwrap();
    plain.with_burst(size(random)).ok().filter(|_| random.bool()).unwrap_or(plain)
}

fn any_rule(random: &mut Rng) -> Quota {
    let algorithms = [Algorithm::FixedWindow, Algorithm::SlidingWindow, Algorithm::TokenBucket];
    let longest = random.choice([20, 100_000, Quota::MAX_WINDOW.as_millis() as u64]).unwrap();
    let (algorithm, millis) = (random.choice(algorithms).unwrap(), random.u64(1..=longest));
    any_quota(random, algorithm, Duration::from_millis(millis))
}

/// Mostly under the run's quota, which now and then changes its limit or its whole rule.
fn any_call(random: &mut Rng, quota: &mut Quota, key: String) -> Call {
    match random.u8(..100) {
        0 => *quota = any_rule(random),
        1..5 => *quota = any_quota(random, quota.algorithm(), quota.window()),
        _ => {}
    }
    let ask = match random.u8(..10) {
        0 => Ask::Peek,
        1 => Ask::Spend(random.u32(..=quota.capacity() + 1)),
        2..6 => Ask::Spend(random.u32(..=quota.capacity() / 8)),
        _ => Ask::Spend(1),
    };
    Call { key: key.into_bytes(), quota: *quota, ask }
}

struct Stage {
    connection: redis::Connection,
    hash: String,
    _redis: Redis,
}

impl Stage {
    fn new() -> Self {
        let redis = Redis::start();
        let mut connection = redis::Client::open(redis.url()).unwrap().get_connection().unwrap();
        let source = [STAGE, script::SOURCE].concat();
        let hash = redis::cmd("SCRIPT").arg("LOAD").arg(source).query(&mut connection).unwrap();
        Self { connection, hash, _redis: redis }
    }

    fn decide(&mut self, calls: &[Call], micros: u64) -> Vec<crate::Decision> {
        let mut command = script::command("EVALSHA", &self.hash, calls);
        let reply: Vec<u8> = command.arg(micros).query(&mut self.connection).unwrap();
        script::decisions(calls, &reply).unwrap()
    }
}

const START: u64 = 1_800_000_000_000_000;

#[test]
#[ignore = "needs redis-server"]
fn the_script_agrees_with_the_algorithms() {
    let mut stage = Stage::new();
    for seed in 0..150 {
        let random = &mut Rng::with_seed(seed);
        let (mut quota, mut micros, mut advertised) = (any_rule(random), START, 0);
        let mut budgets = [Budget::Unused, Budget::Unused];
        for step in 0..100 {
            let window = quota.window().as_micros() as u64;
            micros += match random.u8(..20) {
                0 => random.u64(..=2 * window),
                1 => window / 32,
                2 => advertised,
                3 => advertised.saturating_sub(1),
                _ => random.u64(..=window / 30),
            };
            let keys: Vec<_> = (0..random.u8(1..6)).map(|_| random.usize(..2)).collect();
            let calls: Vec<_> = keys.iter().map(|key| any_call(random, &mut quota, format!("{seed}-{key}"))).collect();
            for ((call, key), decision) in calls.iter().zip(keys).zip(stage.decide(&calls, micros)) {
                let mut budget = budgets[key].clone();
                let expected = budget.decide(&call.quota, call.ask, micros * 1_000);
                assert_eq!(decision, expected, "seed {seed}, step {step}, {call:?}");
                if let Ask::Spend(_) = call.ask {
                    budgets[key] = budget;
                }
                advertised = decision.reset_nanos.div_ceil(1_000);
            }
        }
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_clock_that_steps_back_neither_frees_nor_prolongs_anything() {
    let mut stage = Stage::new();
    for algorithm in [Algorithm::FixedWindow, Algorithm::SlidingWindow, Algorithm::TokenBucket] {
        let quota = Quota::new(algorithm, 1, Duration::from_secs(10)).unwrap();
        let call = [Call { key: b"key".into(), quota, ask: Ask::Spend(1) }];
        let hour_ago = START - 3_600_000_000;
        assert!(stage.decide(&call, START)[0].is_admitted());
        assert_eq!(stage.decide(&call, hour_ago)[0].retry_after(), Some(quota.window()));
        assert!(!stage.decide(&call, hour_ago + 9_999_999)[0].is_admitted());
        assert!(stage.decide(&call, hour_ago + 10_000_000)[0].is_admitted());
    }
}
