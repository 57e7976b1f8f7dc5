//! One key's state, under whichever algorithm it last met.

use super::fixed_window::FixedWindow;
use super::sliding_window::SlidingWindow;
use super::token_bucket::TokenBucket;
use super::{Ask, Meter};
use crate::clock::Bounds;
use crate::quota::Span;
use crate::{Algorithm, Clock, Decision, Outcome, Quota};

/// With this much left in a bucket, the count may leave out what the last few milliseconds earned.
const PLENTY: u32 = 1_000;

#[derive(Clone, Debug, Default)]
pub(crate) enum Budget {
    #[default]
    Unused,
    Fixed(Span, FixedWindow),
    Sliding(Span, Box<SlidingWindow>),
    Bucket(Span, TokenBucket),
}

impl Budget {
    /// The clock is read here, under the caller's lock, so that one key never sees time go back.
    #[inline(always)]
    pub(crate) fn check(&mut self, quota: &Quota, cost: u32, clock: &Clock) -> Decision {
        match self.admit_within(quota, cost, || clock.bounds()) {
            Some(decision) => decision,
            None => self.check_closely(quota, cost, clock),
        }
    }

    /// Out of line, which keeps the usual case small enough to be inlined into callers' loops.
    #[inline(never)]
    fn check_closely(&mut self, quota: &Quota, cost: u32, clock: &Clock) -> Decision {
        let refusal = self.refuse_within(quota, cost, || clock.bounds());
        refusal.unwrap_or_else(|| self.decide(quota, Ask::Spend(cost), clock.now()))
    }

    /// Works on a copy, so that looking through another quota does not make the key adopt it.
    pub(crate) fn peek(&self, quota: &Quota, clock: &Clock) -> Decision {
        self.clone().decide(quota, Ask::Peek, clock.now())
    }

    /// Whether forgetting the key would change nothing.
    pub(crate) fn is_whole_at(&self, time: u64) -> bool {
        match self {
            Self::Unused => true,
            Self::Fixed(_, window) => window.is_whole_at(time),
            Self::Sliding(_, window) => window.is_whole_at(time),
            Self::Bucket(span, bucket) => bucket.is_whole_at(time, *span),
        }
    }

    pub(crate) fn decide(&mut self, quota: &Quota, ask: Ask, now: u64) -> Decision {
        let wanted = quota.span();
        loop {
            *self = match (&mut *self, quota.algorithm()) {
                (Self::Fixed(span, window), Algorithm::FixedWindow) if *span == wanted => {
                    return window.decide(quota, ask, now);
                }
                (Self::Sliding(span, window), Algorithm::SlidingWindow) if *span == wanted => {
                    return window.decide(quota, ask, now);
                }
                (Self::Bucket(span, bucket), Algorithm::TokenBucket) if *span == wanted => {
                    return bucket.decide(quota, ask, now);
                }
                (_, Algorithm::FixedWindow) => Self::Fixed(wanted, FixedWindow::default()),
                (_, Algorithm::SlidingWindow) => Self::Sliding(wanted, Box::default()),
                (_, Algorithm::TokenBucket) => Self::Bucket(wanted, TokenBucket::default()),
            };
        }
    }

    /// The usual case: an admission that every time within the bounds would make, leaving the same state. That is inside
    /// a running fixed window, or from a bucket that cannot have filled. A sliding window records the time itself.
    #[inline(always)]
    fn admit_within(&mut self, quota: &Quota, cost: u32, bounds: impl FnOnce() -> Bounds) -> Option<Decision> {
        match (self, quota.algorithm()) {
            (Self::Fixed(span, window), Algorithm::FixedWindow)
                if *span == quota.span() && window.remaining(quota) >= cost =>
            {
                let Bounds { earliest, latest } = bounds();
                (!window.is_whole_at(latest)).then(|| admit(window, quota, cost, earliest))
            }
            (Self::Bucket(span, bucket), Algorithm::TokenBucket)
                if *span == quota.span()
                    && bucket.follows(quota)
                    && bucket.remaining(quota) >= cost.saturating_add(PLENTY) =>
            {
                let Bounds { earliest, latest } = bounds();
                if bucket.is_whole_at(latest, *span) {
                    return None;
                }
                bucket.refill(*span, earliest);
                Some(admit(bucket, quota, cost, earliest))
            }
            _ => None,
        }
    }

    /// A refusal that every time within the bounds would make, since nothing comes back until after them.
    #[inline]
    fn refuse_within(&self, quota: &Quota, cost: u32, bounds: impl FnOnce() -> Bounds) -> Option<Decision> {
        match (self, quota.algorithm()) {
            (Self::Fixed(span, window), Algorithm::FixedWindow)
                if *span == quota.span() && window.remaining(quota) < cost =>
            {
                let Bounds { earliest, latest } = bounds();
                (!window.is_whole_at(latest)).then(|| window.refuse(quota, cost, earliest))
            }
            (Self::Sliding(span, window), Algorithm::SlidingWindow)
                if *span == quota.span() && window.remaining(quota) < cost =>
            {
                let Bounds { earliest, latest } = bounds();
                (!window.gains_by(latest)).then(|| window.refuse(quota, cost, earliest))
            }
            (Self::Bucket(span, bucket), Algorithm::TokenBucket)
                if *span == quota.span() && bucket.follows(quota) && bucket.remaining(quota) < cost =>
            {
                let Bounds { earliest, latest } = bounds();
                (!bucket.gains_by(latest, *span)).then(|| {
                    let mut bucket = bucket.clone();
                    bucket.refill(*span, earliest);
                    bucket.refuse(quota, cost, earliest)
                })
            }
            _ => None,
        }
    }
}

#[inline(always)]
fn admit(meter: &mut impl Meter, quota: &Quota, cost: u32, now: u64) -> Decision {
    meter.spend(quota, cost, now);
    meter.report(Outcome::Admitted, quota, now)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const MILLI: u64 = 1_000_000;

    #[test]
    fn a_coarse_clock_changes_no_outcome_and_never_overstates_the_budget() {
        let algorithms = [Algorithm::FixedWindow, Algorithm::SlidingWindow, Algorithm::TokenBucket];
        for (algorithm, limits) in algorithms.into_iter().flat_map(|one| [(one, [5_000, 3_000]), (one, [9, 4])]) {
            let mut random = fastrand::Rng::with_seed(429);
            let (mut coarse, mut precise) = (Budget::Unused, Budget::Unused);
            let (mut now, mut shortcuts, mut refusals) = (1_000 * MILLI, 0, 0);
            for step in 0..200_000 {
                // Light and heavy use take turns, and the limit changes out of step with them.
                let limit = limits[step / 7_001 % 2];
                let cost = random.u32(0..[4, 20][step / 5_000 % 2]);
                let quota = Quota::new(algorithm, limit, Duration::from_secs(1)).unwrap();
                now += random.u64(0..2 * MILLI);
                let earliest = now - random.u64(0..=64 * MILLI);
                let bounds = Bounds { earliest, latest: earliest + 64 * MILLI };
                let exact = precise.decide(&quota, Ask::Spend(cost), now);
                refusals += u32::from(!exact.is_admitted());
                let admission = coarse.admit_within(&quota, cost, || bounds);
                if let Some(quick) = admission.or_else(|| coarse.refuse_within(&quota, cost, || bounds)) {
                    shortcuts += 1;
                    assert!(quick.outcome == exact.outcome && quick.retry_nanos >= exact.retry_nanos);
                    assert!(quick.remaining == exact.remaining || (PLENTY..exact.remaining).contains(&quick.remaining));
                    assert!(quick.remaining < exact.remaining || quick.reset_nanos >= exact.reset_nanos);
                    assert!(quick.reset_after().max(quick.retry_after().unwrap_or_default()) <= quota.window());
                } else {
                    assert_eq!(coarse.decide(&quota, Ask::Spend(cost), now), exact);
                }
            }
            assert!(shortcuts > 1_000 && refusals > 1_000, "{shortcuts} and {refusals}");
        }
    }

    #[test]
    fn a_budget_fits_32_bytes() {
        assert!(size_of::<Budget>() <= 32);
    }
}
