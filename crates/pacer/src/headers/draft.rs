//! A policy while its fields are being gathered.

use super::Policy;
use super::name::{Field, Name};
use super::value::{self, Clock, Wait};

/// More than any real API sends. It keeps the work linear in the size of the headers.
const MOST_POLICIES: usize = 32;

/// Where a policy's fields come from. Fields meet when their source and policy name agree.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    /// A header for each field. Repeated headers pair up by position.
    Headers { prefixed: bool, position: usize },
    /// `limit=75, remaining=9, reset=41`
    Dictionary,
    /// `"api";r=188;t=37`
    Named,
    /// `75;w=60`, which describes whichever policy has that limit.
    Unnamed { position: usize },
}

pub(super) struct Draft {
    source: Source,
    pub policy: Policy,
    limit: Option<i64>,
    used: Option<i64>,
    pub certain: bool,
    /// The limit came from a header whose name gives no field.
    limit_is_a_guess: bool,
    /// Ranks the reset in hand: `reset-after` and milliseconds beat their coarser twins.
    reset_rank: u8,
}

pub(super) fn find_or_add<'a>(
    drafts: &'a mut Vec<Draft>,
    source: Source,
    policy: &str,
    name: &Name,
) -> Option<&'a mut Draft> {
    let found = drafts.iter().position(|draft| draft.source == source && draft.policy.name == policy);
    let index = found.unwrap_or(drafts.len());
    if found.is_none() && index < MOST_POLICIES {
        let policy = Policy { name: policy.to_owned(), unit: name.unit, window: name.window, ..Policy::default() };
        drafts.push(Draft {
            source,
            policy,
            limit: None,
            used: None,
            certain: false,
            limit_is_a_guess: false,
            reset_rank: 0,
        });
    }
    drafts.get_mut(index)
}

impl Draft {
    pub fn set(&mut self, field: Field, text: &str, in_milliseconds: bool, clock: &Clock) {
        match field {
            Field::Limit | Field::Summary | Field::Policies => match value::count(text) {
                Some(limit) => (self.limit, self.limit_is_a_guess) = (Some(limit), false),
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
            Field::Other if self.limit.is_none() => (self.limit, self.limit_is_a_guess) = (value::count(text), true),
            Field::Other | Field::RetryAfter => {}
        }
    }

    fn set_used_over_size(&mut self, text: &str) {
        if let Some((used, size)) = text.split_once('/')
            && let (Some(used @ 0..), Some(size)) = (value::count(used.trim_ascii()), value::count(size.trim_ascii()))
        {
            (self.used, self.limit, self.policy.leaks) = (Some(used), Some(size), true);
        }
    }

    fn into_policy(self) -> Option<Policy> {
        let mut policy = self.policy;
        let counted = policy.remaining.is_some() || self.used.is_some();
        match (self.limit.filter(|_| counted || !self.limit_is_a_guess), self.used) {
            (Some(..0), _) => policy.remaining = None,
            (Some(limit), used) => {
                policy.limit = Some(at_least_zero(limit));
                policy.remaining = policy.remaining.or(used.map(|used| at_least_zero(limit - used)));
            }
            (None, used) => policy.limit = policy.remaining.zip(used).map(|(left, used)| left + at_least_zero(used)),
        }
        let known = [policy.limit.is_some(), policy.remaining.is_some(), policy.reset_after.is_some()];
        (if self.certain { known.contains(&true) } else { !known.contains(&false) }).then_some(policy)
    }
}

fn at_least_zero(count: i64) -> u64 {
    u64::try_from(count).unwrap_or(0)
}

/// Lets statements without a count complete the policy that they belong to.
pub(super) fn finish(mut drafts: Vec<Draft>) -> Vec<Policy> {
    // One count and one unnamed policy can only belong together.
    if let [first, second] = &mut drafts[..] {
        match (first.source, second.source) {
            (Source::Unnamed { .. }, _) => second.limit = second.limit.or(first.limit),
            (_, Source::Unnamed { .. }) => first.limit = first.limit.or(second.limit),
            _ => {}
        }
    }
    let mut policies: Vec<Policy> = drafts.into_iter().filter_map(Draft::into_policy).collect();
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
