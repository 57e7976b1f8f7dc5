use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, SystemTime};

use jiff::Timestamp;

/// The wall clock, to the millisecond. Tests use one that moves only when told.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    manual_milliseconds: Option<Arc<AtomicI64>>,
}

impl Clock {
    pub fn system() -> Self {
        Self::default()
    }

    pub fn manual(start: Timestamp) -> Self {
        Self { manual_milliseconds: Some(Arc::new(AtomicI64::new(start.as_millisecond()))) }
    }

    /// Moves a manual clock and its clones. It has no effect on the system's.
    pub fn advance(&self, by: Duration) {
        if let Some(milliseconds) = &self.manual_milliseconds {
            milliseconds.fetch_add(by.as_millis() as i64, Ordering::SeqCst);
        }
    }

    pub fn now(&self) -> Timestamp {
        let milliseconds = match &self.manual_milliseconds {
            Some(milliseconds) => milliseconds.load(Ordering::SeqCst),
            None => SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64,
        };
        Timestamp::from_millisecond(milliseconds).unwrap_or(Timestamp::MAX)
    }
}
