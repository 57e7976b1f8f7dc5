//! A store's answer.

use std::time::Duration;

/// Whether a request may go ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// It fits the budget.
    Admitted,
    /// It does not fit now, and will after [`Decision::retry_after`]. Nothing was spent.
    Refused,
    /// It costs more than the quota's capacity, so no wait would help. Nothing was spent.
    NeverFits,
}

/// The outcome of a call, and the budget as that call left it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "a limit holds only if refused requests are turned away"]
pub struct Decision {
    pub(crate) outcome: Outcome,
    pub(crate) limit: u32,
    pub(crate) remaining: u32,
    pub(crate) reset_nanos: u64,
    pub(crate) retry_nanos: u64,
}

impl Decision {
    /// Whether the request may go ahead. From a `peek`: whether one that costs 1 would.
    #[inline]
    pub fn is_admitted(&self) -> bool {
        self.outcome == Outcome::Admitted
    }

    /// The outcome, which tells a refusal for now from one for good.
    #[inline]
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// The quota's limit per window.
    #[inline]
    pub fn limit(&self) -> u32 {
        self.limit
    }

    /// How much more would pass right now. The last admitted request says 0.
    ///
    /// From 1,000 up, a bucket in memory may leave out what it earned in the last few milliseconds.
    #[inline]
    pub fn remaining(&self) -> u32 {
        self.remaining
    }

    /// How long until [`remaining`](Self::remaining) next rises. Zero when the budget is whole.
    ///
    /// On [`Clock::system`](crate::Clock::system) it may be a few milliseconds too long.
    #[inline]
    pub fn reset_after(&self) -> Duration {
        Duration::from_nanos(self.reset_nanos)
    }

    /// For [`Outcome::Refused`], the shortest wait after which the same request passes, if nobody else spends the key.
    #[inline]
    pub fn retry_after(&self) -> Option<Duration> {
        (self.outcome == Outcome::Refused).then(|| Duration::from_nanos(self.retry_nanos))
    }
}
