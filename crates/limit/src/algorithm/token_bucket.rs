//! A debt of tokens, repaid evenly.
//!
//! Each nanosecond earns `limit` units and a token costs as many units as the window has nanoseconds. All of it is whole
//! numbers, so no rate drifts however badly the limit divides the window.

use super::Meter;
use crate::Quota;
use crate::quota::Span;

#[derive(Clone, Debug, Default)]
pub(crate) struct TokenBucket {
    /// When the other fields were true.
    pub(crate) as_of: u64,
    /// Units earned toward the next token.
    pub(crate) earned: u64,
    pub(crate) owed: u32,
    /// The limit at the last call, which sets the rate until the next.
    pub(crate) limit: u32,
}

impl TokenBucket {
    #[inline]
    fn earned_by(&self, time: u64) -> u128 {
        let elapsed = time.saturating_sub(self.as_of);
        u128::from(self.earned) + u128::from(elapsed) * u128::from(self.limit)
    }

    #[inline]
    pub(super) fn is_whole_at(&self, time: u64, span: Span) -> bool {
        self.earned_by(time) >= u128::from(self.owed) * u128::from(span.nanos())
    }

    /// Whether a token comes back by then.
    #[inline]
    pub(super) fn gains_by(&self, time: u64, span: Span) -> bool {
        self.earned_by(time) >= u128::from(span.nanos())
    }

    /// Whether adopting `quota` would change nothing.
    #[inline]
    pub(super) fn follows(&self, quota: &Quota) -> bool {
        self.limit == quota.limit() && self.owed <= quota.capacity()
    }

    #[inline(always)]
    pub(super) fn refill(&mut self, span: Span, now: u64) {
        // A coarse reading can predate the last precise one.
        if now <= self.as_of {
            return;
        }
        let (earned, token) = (self.earned_by(now), u128::from(span.nanos()));
        if self.is_whole_at(now, span) {
            (self.owed, self.earned) = (0, 0);
        } else {
            let repaid = match u64::try_from(earned) {
                _ if earned < token => 0,
                // One instruction, where a 128-bit division is a call.
                Ok(earned) => (earned / span.nanos()).into(),
                Err(_) => earned / token,
            };
            self.owed -= repaid as u32;
            self.earned = (earned - repaid * token) as u64;
        }
        self.as_of = now;
    }
}

impl Meter for TokenBucket {
    #[inline]
    fn catch_up(&mut self, quota: &Quota, now: u64) {
        self.refill(quota.span(), now);
        self.limit = quota.limit();
        if self.owed > quota.capacity() {
            (self.owed, self.earned) = (quota.capacity(), 0);
        }
    }

    #[inline]
    fn spent(&self) -> u32 {
        self.owed
    }

    #[inline]
    fn spend(&mut self, _: &Quota, cost: u32, _: u64) {
        self.owed += cost;
    }

    #[inline(always)]
    fn wait_for(&self, level: u32, quota: &Quota, _: u64) -> u64 {
        let token = quota.span().nanos();
        match self.owed - level {
            // The usual case, which spares a 128-bit division.
            1 => (token - self.earned).div_ceil(quota.limit().into()),
            tokens => {
                let units = u128::from(tokens) * u128::from(token) - u128::from(self.earned);
                units.div_ceil(quota.limit().into()) as u64
            }
        }
    }
}
