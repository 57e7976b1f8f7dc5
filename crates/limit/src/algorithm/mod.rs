//! The algorithms: pure functions of a key's state, a quota, a cost and the time in nanoseconds.

mod budget;
pub(crate) mod fixed_window;
pub(crate) mod sliding_window;
pub(crate) mod token_bucket;

pub(crate) use budget::Budget;

use crate::{Decision, Outcome, Quota};

/// What a caller wants from a budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ask {
    Spend(u32),
    Peek,
}

impl Ask {
    /// The cost that must fit. A peek asks whether one more request would pass.
    pub(crate) fn cost(self) -> u32 {
        match self {
            Self::Spend(cost) => cost,
            Self::Peek => 1,
        }
    }
}

/// One way of counting what a key has spent. Times never go back.
trait Meter {
    /// Gives back whatever has come due by `now`, and adopts `quota`.
    fn catch_up(&mut self, quota: &Quota, now: u64);

    fn spent(&self) -> u32;

    fn spend(&mut self, quota: &Quota, cost: u32, now: u64);

    /// How long until no more than `level` is spent, where more is spent now.
    fn wait_for(&self, level: u32, quota: &Quota, now: u64) -> u64;

    #[inline]
    fn decide(&mut self, quota: &Quota, ask: Ask, now: u64) -> Decision {
        self.catch_up(quota, now);
        if ask.cost() > self.remaining(quota) {
            return self.refuse(quota, ask.cost(), now);
        }
        if let Ask::Spend(cost @ 1..) = ask {
            self.spend(quota, cost, now);
        }
        self.report(Outcome::Admitted, quota, now)
    }

    /// For a cost above what remains.
    #[inline]
    fn refuse(&self, quota: &Quota, cost: u32, now: u64) -> Decision {
        match quota.capacity().checked_sub(cost) {
            Some(level) => {
                Decision { retry_nanos: self.wait_for(level, quota, now), ..self.report(Outcome::Refused, quota, now) }
            }
            None => self.report(Outcome::NeverFits, quota, now),
        }
    }

    #[inline]
    fn remaining(&self, quota: &Quota) -> u32 {
        quota.capacity().saturating_sub(self.spent())
    }

    #[inline(always)]
    fn report(&self, outcome: Outcome, quota: &Quota, now: u64) -> Decision {
        // A lowered limit can leave more spent than it allows, and nothing is free until that excess has gone too.
        let next_level = self.spent().min(quota.capacity()).checked_sub(1);
        Decision {
            outcome,
            limit: quota.limit(),
            remaining: self.remaining(quota),
            reset_nanos: next_level.map_or(0, |level| self.wait_for(level, quota, now)),
            retry_nanos: 0,
        }
    }
}
