use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use jiff::Timestamp;

/// The wall clock, to the millisecond. Tests use one that moves only when told.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    manual_milliseconds: Option<Arc<AtomicU64>>,
}

impl Clock {
    pub fn system() -> Self {
        Self::default()
    }

    pub fn manual(start: Timestamp) -> Self {
        Self { manual_milliseconds: Some(Arc::new(AtomicU64::new(start.as_millisecond().max(0).cast_unsigned()))) }
    }

    /// Moves a manual clock and its clones. It has no effect on the system's.
    pub fn advance(&self, by: Duration) {
        if let Some(milliseconds) = &self.manual_milliseconds {
            milliseconds.fetch_add(by.as_millis() as u64, Ordering::SeqCst);
        }
    }

    pub fn now(&self) -> Timestamp {
        let since_epoch = self.exact().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Timestamp::from_millisecond(since_epoch.as_millis() as i64).unwrap_or(Timestamp::MAX)
    }

    /// Not rounded down, for times that must never be early.
    pub fn exact(&self) -> SystemTime {
        match &self.manual_milliseconds {
            Some(milliseconds) => SystemTime::UNIX_EPOCH + Duration::from_millis(milliseconds.load(Ordering::SeqCst)),
            None => SystemTime::now(),
        }
    }
}
