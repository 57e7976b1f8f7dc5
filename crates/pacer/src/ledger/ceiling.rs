//! Keeps to a limit when the server does not say how much of it is left.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use super::after;

/// Each request holds one of `limit` slots from its send until a window after its answer. The server counted it
/// somewhere between the two, so no window of the server's, fixed or moving, sees more than the limit.
pub(super) struct Ceiling {
    pub limit: u64,
    pub window: Duration,
    frees_at: VecDeque<Instant>,
}

impl Ceiling {
    pub fn new(limit: u64, window: Duration) -> Self {
        Self { limit, window, frees_at: VecDeque::new() }
    }

    pub fn record(&mut self, now: Instant) {
        self.frees_at.drain(..self.freed(now));
        self.frees_at.push_back(after(now, self.window));
    }

    pub fn left(&self, in_flight: u64, now: Instant) -> u64 {
        self.limit.saturating_sub(in_flight + (self.frees_at.len() - self.freed(now)) as u64)
    }

    /// When the next slot comes free. There is no telling while all are in flight.
    pub fn rises_at(&self, now: Instant) -> Option<Instant> {
        self.frees_at.get(self.freed(now)).copied()
    }

    fn freed(&self, now: Instant) -> usize {
        self.frees_at.partition_point(|&free| free <= now)
    }
}
