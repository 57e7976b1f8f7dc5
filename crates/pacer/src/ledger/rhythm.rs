//! When a policy will allow one more request, by what it announces or else by what it has shown.

use std::time::Duration;

use tokio::time::Instant;

use super::history::History;
use super::refill::Refill;
use super::tally::Report;
use super::{LONGEST_GUESS, after, share};

pub(super) struct Rhythm {
    pub limit: Option<u64>,
    pub window: Duration,
    pub window_is_announced: bool,
    /// The longest announced wait for one more request.
    longest_wait: Option<Duration>,
    refill: Refill,
    history: History,
}

impl Rhythm {
    pub fn new(assumed_window: Duration) -> Self {
        Self {
            limit: None,
            window: assumed_window,
            window_is_announced: false,
            longest_wait: None,
            refill: Refill::default(),
            history: History::default(),
        }
    }

    /// Returns the time until one more request is allowed, if the answer tells.
    pub fn observe(&mut self, report: &Report, now: Instant) -> Option<Duration> {
        self.limit = report.policy.limit;
        if let Some(window) = report.policy.window {
            (self.window, self.window_is_announced) = (window, true);
        }
        self.count(now);
        let used = self.limit.map_or(0, |limit| limit.saturating_sub(report.remaining));
        let wait = match report.reset {
            Some(reset) => Some(self.refill.next_rise(used, reset)),
            None => report.policy.refill.or_else(|| report.policy.leaks.then(|| self.average_gap())),
        };
        self.longest_wait = self.longest_wait.max(wait);
        wait
    }

    pub fn count(&mut self, at: Instant) {
        self.history.record(at, self.window);
    }

    pub fn forget_refill(&mut self) {
        self.refill = Refill::default();
    }

    /// When a request is safe after a probe that was counted by `arrival` and whose answer was never read.
    pub fn room_after_unseen_probe(&self, arrival: Instant) -> Instant {
        let wait = match self.longest_wait {
            // A bucket never names a wait much beyond one request's share.
            Some(longest) if self.window_is_announced => longest.max(self.average_gap()),
            // Without the window's length the history says nothing.
            Some(_) => return after(arrival, self.average_gap().min(LONGEST_GUESS)),
            None => self.window,
        };
        let aged_out = self.limit.and_then(|limit| self.history.start_of_last(limit));
        aged_out.map_or(arrival, |start| after(start, self.window).min(after(arrival, wait.min(LONGEST_GUESS))))
    }

    pub fn average_gap(&self) -> Duration {
        self.limit.map_or(Duration::ZERO, |limit| share(self.window, limit))
    }
}
