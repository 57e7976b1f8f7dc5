//! Monotonic time, in nanoseconds from an arbitrary origin.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

/// Leaves room to add any wait to a manual clock's reading.
const END_OF_TIME: u64 = u64::MAX / 2;

/// Where a [`MemoryStore`](crate::MemoryStore) reads the time. Clones show the same time.
#[derive(Clone, Debug)]
pub struct Clock {
    manual: Option<Arc<AtomicU64>>,
    /// How far the coarse clock may trail the precise one.
    lag: u64,
}

/// Two times that the present lies between.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    pub(crate) earliest: u64,
    pub(crate) latest: u64,
}

impl Clock {
    /// The operating system's monotonic clock, which setting the date does not move.
    pub fn system() -> Self {
        Self { manual: None, lag: system::lag() }
    }

    /// A clock that stands still until [`advance`](Self::advance) moves it, for tests and simulations.
    pub fn manual() -> Self {
        Self { manual: Some(Arc::default()), lag: 0 }
    }

    /// Moves a manual clock, and its clones, forward.
    ///
    /// # Panics
    /// On the system clock, or past 292 years in all.
    pub fn advance(&self, by: Duration) {
        let manual = self.manual.as_ref().expect("only a manual clock can be advanced");
        let later = |now: u64| u64::try_from(u128::from(now) + by.as_nanos()).ok().filter(|&then| then <= END_OF_TIME);
        manual
            .fetch_update(Ordering::SeqCst, Ordering::SeqCst, later)
            .expect("a manual clock runs for 292 years at most");
    }

    #[inline]
    pub(crate) fn now(&self) -> u64 {
        self.manual.as_ref().map_or_else(system::precise, |manual| manual.load(Ordering::SeqCst))
    }

    /// Several times cheaper than [`now`](Self::now) where the system has a coarse clock.
    #[inline]
    pub(crate) fn bounds(&self) -> Bounds {
        let earliest = if self.manual.is_some() { self.now() } else { system::coarse() };
        Bounds { earliest, latest: earliest + self.lag }
    }
}

impl Default for Clock {
    fn default() -> Self {
        Self::system()
    }
}

#[cfg(target_os = "linux")]
mod system {
    use rustix::time::{ClockId, Timespec, clock_getres, clock_gettime};

    /// The coarse clock normally trails by under two ticks, and the kernel lets the core that keeps it stall for five
    /// more before another takes over. This is twice that, and over.
    const LAG_TICKS: u64 = 16;

    #[inline]
    fn nanos(time: Timespec) -> u64 {
        time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
    }

    #[inline]
    pub(super) fn precise() -> u64 {
        nanos(clock_gettime(ClockId::Monotonic))
    }

    #[inline]
    pub(super) fn coarse() -> u64 {
        nanos(clock_gettime(ClockId::MonotonicCoarse))
    }

    pub(super) fn lag() -> u64 {
        LAG_TICKS * nanos(clock_getres(ClockId::MonotonicCoarse))
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::sync::LazyLock;
    use std::time::Instant;

    pub(super) use self::precise as coarse;

    pub(super) fn precise() -> u64 {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        ORIGIN.elapsed().as_nanos() as u64
    }

    pub(super) fn lag() -> u64 {
        0
    }
}
