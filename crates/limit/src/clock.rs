//! Monotonic time, in nanoseconds from an arbitrary origin.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

/// Leaves room to add any wait to a manual clock's reading.
const END_OF_TIME: u64 = u64::MAX / 2;

/// Where a [`MemoryStore`](crate::MemoryStore) reads the time. Clones show the same time.
#[derive(Clone, Debug)]
pub struct Clock(Source);

#[derive(Clone, Debug)]
enum Source {
    System,
    Precise,
    Manual(Arc<AtomicU64>),
}

/// Two times that the present lies between.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    pub(crate) earliest: u64,
    pub(crate) latest: u64,
}

impl Clock {
    /// The operating system's monotonic clock, which setting the date does not move.
    ///
    /// Where an outcome cannot depend on the last few milliseconds, Linux's cheaper coarse clock is read. That
    /// decision's waits can be those milliseconds too long, and are never too short.
    pub fn system() -> Self {
        Self(Source::System)
    }

    /// Like [`system`](Self::system), with exact waits. A decision takes about twice as long.
    pub fn precise() -> Self {
        Self(Source::Precise)
    }

    /// A clock that stands still until [`advance`](Self::advance) moves it, for tests and simulations.
    pub fn manual() -> Self {
        Self(Source::Manual(Arc::default()))
    }

    /// Moves a manual clock, and its clones, forward.
    ///
    /// # Panics
    /// On any other clock, or past 292 years in all.
    pub fn advance(&self, by: Duration) {
        let Source::Manual(manual) = &self.0 else { panic!("only a manual clock can be advanced") };
        let later = |now: u64| u64::try_from(u128::from(now) + by.as_nanos()).ok().filter(|&then| then <= END_OF_TIME);
        manual
            .fetch_update(Ordering::SeqCst, Ordering::SeqCst, later)
            .expect("a manual clock runs for 292 years at most");
    }

    #[inline]
    pub(crate) fn now(&self) -> u64 {
        match &self.0 {
            Source::Manual(manual) => manual.load(Ordering::SeqCst),
            Source::System | Source::Precise => system::precise(),
        }
    }

    /// Several times cheaper than [`now`](Self::now) where the system has a coarse clock.
    #[inline(always)]
    pub(crate) fn bounds(&self) -> Bounds {
        let (earliest, lag) =
            if matches!(self.0, Source::System) { (system::coarse(), system::LAG) } else { (self.now(), 0) };
        Bounds { earliest, latest: earliest + lag }
    }
}

impl Default for Clock {
    fn default() -> Self {
        Self::system()
    }
}

#[cfg(target_os = "linux")]
mod system {
    use rustix::time::{ClockId, Timespec, clock_gettime};

    /// How far the coarse clock may trail: ten of the longest ticks. It normally trails by under two, and the kernel
    /// lets the core that keeps it stall for five more before another takes over.
    pub(super) const LAG: u64 = 100_000_000;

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
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::sync::LazyLock;
    use std::time::Instant;

    pub(super) use self::precise as coarse;

    pub(super) const LAG: u64 = 0;

    pub(super) fn precise() -> u64 {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        ORIGIN.elapsed().as_nanos() as u64
    }
}
