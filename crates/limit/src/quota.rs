//! How much a key may spend, and how it is counted.

use std::time::Duration;

const NANOS_PER_MILLI: u32 = 1_000_000;

/// How spending is counted against a limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Algorithm {
    /// A request starts the key's own timer when none is running. When the timer runs out, the count drops to zero.
    #[default]
    FixedWindow,
    /// No span of one window's length holds more than the limit.
    SlidingWindow,
    /// Refills evenly at the limit per window, and holds at most the burst.
    TokenBucket,
}

/// A limit per window under one [`Algorithm`].
///
/// Every call takes its quota as an argument, so quotas can differ by key and change at any time. A changed limit or
/// burst keeps what the key has spent. A changed algorithm or window starts afresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Quota {
    algorithm: Algorithm,
    limit: u32,
    capacity: u32,
    window_millis: u32,
}

/// Why a [`Quota`] cannot be built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum QuotaError {
    /// The limit is zero or above [`Quota::MAX_LIMIT`].
    #[error("the limit must be from 1 to {max}, not {0}", max = Quota::MAX_LIMIT)]
    Limit(u32),
    /// The window is zero, above [`Quota::MAX_WINDOW`] or not a whole number of milliseconds.
    #[error("the window must be whole milliseconds, from 1 ms to 31 days, not {0:?}")]
    Window(Duration),
    /// The burst is zero or above [`Quota::MAX_LIMIT`].
    #[error("the burst must be from 1 to {max}, not {0}", max = Quota::MAX_LIMIT)]
    Burst(u32),
    /// The bucket would take longer than [`Quota::MAX_REFILL`] to fill.
    #[error("a burst of {0} would take over 100 years to refill; lower it or raise the limit")]
    BurstTooSlow(u32),
    /// A burst was given for an algorithm that has none.
    #[error("only a token bucket has a burst")]
    BurstWithoutBucket,
}

impl Quota {
    /// The largest limit or burst.
    pub const MAX_LIMIT: u32 = 1_000_000_000;
    /// The longest window: 31 days.
    pub const MAX_WINDOW: Duration = Duration::from_hours(31 * 24);
    /// The longest that an empty bucket may take to fill: 100 years.
    pub const MAX_REFILL: Duration = Duration::from_hours(36_500 * 24);

    /// A quota of `limit` per `window`.
    ///
    /// # Errors
    /// If the limit or the window is zero or too large, or the window is not whole milliseconds.
    pub fn new(algorithm: Algorithm, limit: u32, window: Duration) -> Result<Self, QuotaError> {
        if !(1..=Self::MAX_LIMIT).contains(&limit) {
            return Err(QuotaError::Limit(limit));
        }
        let whole = window.subsec_nanos().is_multiple_of(NANOS_PER_MILLI);
        if window.is_zero() || window > Self::MAX_WINDOW || !whole {
            return Err(QuotaError::Window(window));
        }
        Ok(Self { algorithm, limit, capacity: limit, window_millis: window.as_millis() as u32 })
    }

    /// Sets how much a token bucket holds, which is otherwise its limit.
    ///
    /// # Errors
    /// If the burst is zero or too large, or the algorithm is not the token bucket.
    pub fn with_burst(self, burst: u32) -> Result<Self, QuotaError> {
        if self.algorithm != Algorithm::TokenBucket {
            return Err(QuotaError::BurstWithoutBucket);
        }
        if !(1..=Self::MAX_LIMIT).contains(&burst) {
            return Err(QuotaError::Burst(burst));
        }
        if self.window() * burst / self.limit > Self::MAX_REFILL {
            return Err(QuotaError::BurstTooSlow(burst));
        }
        Ok(Self { capacity: burst, ..self })
    }

    /// How spending is counted.
    #[inline]
    pub fn algorithm(&self) -> Algorithm {
        self.algorithm
    }

    /// How much may be spent per window.
    #[inline]
    pub fn limit(&self) -> u32 {
        self.limit
    }

    /// The most that can pass at once: a bucket's burst, otherwise the limit.
    #[inline]
    pub fn capacity(&self) -> u32 {
        self.capacity
    }

    /// The length of the window.
    #[inline]
    pub fn window(&self) -> Duration {
        Duration::from_millis(self.window_millis.into())
    }

    /// One of `parts` equal shares, rounded up.
    #[cfg(feature = "redis")]
    pub(crate) fn share(self, parts: u32) -> Self {
        Self { limit: self.limit.div_ceil(parts), capacity: self.capacity.div_ceil(parts), ..self }
    }

    #[inline]
    pub(crate) fn span(&self) -> Span {
        Span(self.window_millis)
    }
}

/// A window's length, small enough to keep beside every key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span(u32);

impl Span {
    #[inline]
    pub(crate) fn nanos(self) -> u64 {
        u64::from(self.0) * u64::from(NANOS_PER_MILLI)
    }
}
