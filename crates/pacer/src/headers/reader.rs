//! Gathers the fields of each policy from wherever the headers put them.

use std::time::{Duration, SystemTime};

use http::{HeaderMap, header::AGE};

use super::name::{Field, Name};
use super::value::{self, Clock, Wait};
use super::{Policy, Reading, Unit, list};

/// More than any real API sends. It keeps the work linear in the size of the headers.
const MOST_POLICIES: usize = 32;

pub(super) fn read(headers: &HeaderMap, local: SystemTime) -> Reading {
    let mut reader = Reader { clock: Clock { headers, local }, drafts: Vec::new(), retry_after: None };
    let mut cached = false;
    let mut current = None;
    let mut position = 0;
    // The values of a repeated header come one after another.
    for (header, value) in headers {
        if header == AGE {
            cached |= value.to_str().ok().and_then(value::count).is_some_and(|age| age > 0);
            continue;
        }
        let Some(name) = Name::parse(header.as_str()) else { continue };
        if current.replace(header) != Some(header) {
            position = 0;
        }
        for item in list::items(str::from_utf8(value.as_bytes()).unwrap_or_default()) {
            reader.take(&name, item, &mut position);
        }
    }
    Reading { retry_after: reader.retry_after.map(|(_, wait)| wait), policies: finish(reader.drafts), cached }
}

/// Where a policy's fields come from. Fields meet when their source and policy name agree.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    /// A header for each field. Repeated headers pair up by position.
    Headers { prefixed: bool, position: usize },
    /// `limit=75, remaining=9, reset=41`
    Dictionary,
    /// `"api";r=188;t=37`
    Named,
    /// `75;w=60`, which describes whichever policy has that limit.
    Unnamed { position: usize },
}

struct Draft {
    source: Source,
    policy: Policy,
    limit: Option<i64>,
    used: Option<i64>,
    /// Ranks the reset in hand: `reset-after` and milliseconds beat their coarser twins.
    reset_rank: u8,
}

struct Reader<'a> {
    clock: Clock<'a>,
    drafts: Vec<Draft>,
    /// With whether it came in milliseconds, which beats any value in seconds.
    retry_after: Option<(bool, Duration)>,
}

impl Reader<'_> {
    fn take(&mut self, name: &Name, item: &str, position: &mut usize) {
        let mut parts = list::parts(item).peekable();
        let head = parts.next_if(|part| list::parameter(part).is_none());
        if name.field == Field::RetryAfter {
            let wait = head.and_then(|head| self.clock.wait(head, name.in_milliseconds));
            self.retry_after = self.retry_after.max(wait.map(|wait| (name.in_milliseconds, wait.length)));
            return;
        }
        let lists_policies = matches!(name.field, Field::Summary | Field::Policies);
        let (source, policy) = match head {
            None => (Source::Dictionary, name.policy.as_str()),
            Some(head) if lists_policies && !head.starts_with(|c: char| c.is_ascii_digit() || c == '-') => {
                (Source::Named, list::unquoted(head))
            }
            Some(_) if name.field == Field::Policies => (Source::Unnamed { position: *position }, ""),
            Some(_) => (Source::Headers { prefixed: name.prefixed, position: *position }, name.policy.as_str()),
        };
        *position += 1;
        let Some(draft) = draft(&mut self.drafts, source, policy, name) else { return };
        if let Some(head) = head.filter(|_| source != Source::Named) {
            draft.set(name.field, head, name.in_milliseconds, &self.clock);
        }
        for (key, text) in parts.filter_map(list::parameter) {
            let field = match key {
                "q" | "l" | "limit" | "total" => Field::Limit,
                "r" | "a" | "remaining" => Field::Remaining,
                "t" | "reset" | "resets" => Field::Reset,
                // Draft 12 uses `w` for the window in a policy, and for the reset in a report on one.
                "w" if source == Source::Named && name.field == Field::Summary => Field::Reset,
                "w" | "window" => Field::Window,
                "qu" if !matches!(text, "requests" | "request") => {
                    draft.policy.unit = Unit::Other;
                    continue;
                }
                _ => continue,
            };
            draft.set(field, text, false, &self.clock);
        }
    }
}

fn draft<'a>(drafts: &'a mut Vec<Draft>, source: Source, policy: &str, name: &Name) -> Option<&'a mut Draft> {
    let found = drafts.iter().position(|draft| draft.source == source && draft.policy.name == policy);
    let index = found.unwrap_or(drafts.len());
    if found.is_none() && index < MOST_POLICIES {
        let policy = Policy { name: policy.to_owned(), unit: name.unit, window: name.window, ..Policy::default() };
        drafts.push(Draft { source, policy, limit: None, used: None, reset_rank: 0 });
    }
    drafts.get_mut(index)
}

impl Draft {
    fn set(&mut self, field: Field, text: &str, in_milliseconds: bool, clock: &Clock) {
        match field {
            Field::Limit | Field::Summary | Field::Policies => match value::count(text) {
                Some(limit) => self.limit = Some(limit),
                None => self.set_used_over_size(text),
            },
            Field::Remaining => {
                self.policy.remaining = value::count(text).map(at_least_zero).or(self.policy.remaining);
            }
            Field::Used => self.used = value::count(text).filter(|&used| used >= 0),
            Field::Reset | Field::ResetAfter => {
                let rank = 1 + 2 * u8::from(field == Field::ResetAfter) + u8::from(in_milliseconds);
                if rank > self.reset_rank
                    && let Some(Wait { length, absolute }) = clock.wait(text, in_milliseconds)
                {
                    (self.policy.reset_after, self.policy.reset_is_absolute) = (Some(length), absolute);
                    self.reset_rank = rank;
                }
            }
            Field::Window => {
                let window = value::span(text, in_milliseconds).filter(|window| !window.is_zero());
                self.policy.window = window.or(self.policy.window);
            }
            Field::RetryAfter => {}
        }
    }

    fn set_used_over_size(&mut self, text: &str) {
        if let Some((used, size)) = text.split_once('/')
            && let (Some(used @ 0..), Some(size)) = (value::count(used.trim_ascii()), value::count(size.trim_ascii()))
        {
            (self.used, self.limit, self.policy.leaks) = (Some(used), Some(size), true);
        }
    }

    fn into_policy(self) -> Policy {
        let mut policy = self.policy;
        match (self.limit, self.used) {
            (Some(..0), _) => policy.remaining = None,
            (Some(limit), used) => {
                policy.limit = Some(at_least_zero(limit));
                policy.remaining = policy.remaining.or(used.map(|used| at_least_zero(limit - used)));
            }
            (None, used) => policy.limit = policy.remaining.zip(used).map(|(left, used)| left + at_least_zero(used)),
        }
        policy
    }
}

fn at_least_zero(count: i64) -> u64 {
    u64::try_from(count).unwrap_or(0)
}

/// Lets statements without a count complete the policy that they belong to.
fn finish(mut drafts: Vec<Draft>) -> Vec<Policy> {
    // One count and one unnamed policy can only belong together.
    if let [first, second] = &mut drafts[..] {
        match (first.source, second.source) {
            (Source::Unnamed { .. }, _) => second.limit = second.limit.or(first.limit),
            (_, Source::Unnamed { .. }) => first.limit = first.limit.or(second.limit),
            _ => {}
        }
    }
    let mut policies: Vec<Policy> = drafts.into_iter().map(Draft::into_policy).collect();
    policies.retain(|policy| policy.limit.is_some() || policy.remaining.is_some() || policy.reset_after.is_some());
    let mut index = 0;
    while let Some(loose) = policies.get(index) {
        let owner = policies.iter().enumerate().filter(|(_, policy)| completes(loose, policy));
        let Some((owner, _)) = owner.min_by_key(|(_, policy)| policy.remaining) else {
            index += 1;
            continue;
        };
        let loose = policies.remove(index);
        let owner = &mut policies[owner - usize::from(owner > index)];
        owner.limit = owner.limit.or(loose.limit);
        owner.window = owner.window.or(loose.window);
        if owner.reset_after.is_none() {
            (owner.reset_after, owner.reset_is_absolute) = (loose.reset_after, loose.reset_is_absolute);
        }
    }
    policies
}

fn completes(loose: &Policy, policy: &Policy) -> bool {
    loose.remaining.is_none()
        && policy.remaining.is_some()
        && loose.unit == policy.unit
        && match loose.limit {
            Some(limit) => policy.limit == Some(limit) && policy.window.is_none(),
            None => policy.reset_after.is_none() && policy.name.starts_with(&loose.name),
        }
}
