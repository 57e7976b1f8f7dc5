//! When our own requests were counted. It stands in for the answer to a probe that was never read.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

/// A window is remembered in this many slices, however large its limit.
const SLICES: u32 = 128;

#[derive(Default)]
pub(super) struct History(VecDeque<Slice>);

struct Slice {
    first: Instant,
    last: Instant,
    /// All requests up to `last`, those of earlier slices included.
    total: u64,
}

impl History {
    /// The server had counted one more request by `at`.
    pub fn record(&mut self, at: Instant, window: Duration) {
        let total = self.total() + 1;
        match self.0.back_mut() {
            Some(slice) if at - slice.first <= window / SLICES => {
                (slice.last, slice.total) = (slice.last.max(at), total);
            }
            _ => self.0.push_back(Slice { first: at, last: at, total }),
        }
        if self.0.len() > SLICES as usize + 2 {
            self.0.pop_front();
        }
    }

    /// Fewer than `limit` requests came after this moment, so a window later any algorithm has room. What others
    /// spent before our first answer counts as spent then.
    pub fn start_of_last(&self, limit: u64) -> Option<Instant> {
        let older = self.total().saturating_sub(limit);
        self.0.iter().find(|slice| slice.total > older).map(|slice| slice.last)
    }

    fn total(&self) -> u64 {
        self.0.back().map_or(0, |slice| slice.total)
    }
}
