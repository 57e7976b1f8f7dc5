//! How many more requests one announced policy is sure to admit.
//!
//! Answers arrive in any order, and each is out of date by the requests that overlapped it. So `left` is a lower
//! bound: it rises only when an answer proves that there is more, and falls when one shows that someone else is
//! spending the same budget.

use std::time::Duration;

use tokio::time::Instant;

use super::after;
use super::flight::{Flight, Ticket};
use super::rhythm::Rhythm;
use crate::headers::Policy;

pub(super) struct Tally {
    pub name: String,
    /// Tells apart policies of the same name.
    pub position: usize,
    /// Below zero when a probe is out.
    pub left: i64,
    /// When one more request will be allowed. A reset promises no more than that.
    announced_rise: Option<Instant>,
    /// Stands in for a reset that the server does not announce.
    window_ends: Instant,
    window_lowest: i64,
    /// The lowest count among the answers since the last send. One of them is the server's last word.
    lowest: Option<i64>,
    /// Requests since the last send that were spent without a word about this policy.
    unseen: i64,
    /// Tickets below this number overlapped the last rise, so they may speak of the time before it.
    raised_at: u64,
    /// The same for the last fall, with the count that it showed.
    lowered: (u64, i64),
    /// Successes in a row that did not mention this policy.
    silences: u8,
    rhythm: Rhythm,
}

/// What one answer says of a policy.
pub(super) struct Report<'a> {
    pub policy: &'a Policy,
    pub remaining: u64,
    /// With the server's rounding allowed for.
    pub reset: Option<Duration>,
}

impl Tally {
    pub fn new(name: String, position: usize, assumed_window: Duration, ticket: &Ticket) -> Self {
        Self {
            name,
            position,
            left: i64::MIN,
            announced_rise: None,
            window_ends: ticket.sent_at,
            window_lowest: i64::MAX,
            lowest: None,
            unseen: 0,
            raised_at: 0,
            lowered: (0, 0),
            silences: 0,
            rhythm: Rhythm::new(assumed_window),
        }
    }

    pub fn limit(&self) -> Option<u64> {
        self.rhythm.limit
    }

    pub fn rises_at(&self) -> Instant {
        self.announced_rise.unwrap_or(self.window_ends)
    }

    /// Whether the server's last word is that nothing is left.
    pub fn is_confirmed_empty(&self) -> bool {
        self.left <= 0 && self.lowest == Some(0)
    }

    pub fn spend(&mut self) {
        self.left -= 1;
        (self.lowest, self.unseen) = (None, 0);
    }

    pub fn refund(&mut self) {
        self.left += 1;
    }

    /// A request may have been counted by `arrival`, and its answer says nothing.
    pub fn spend_unseen(&mut self, arrival: Instant) {
        self.unseen += 1;
        self.rhythm.count(arrival);
        if self.left < 0 && self.lowest.is_none() {
            // It was the probe, and may have taken the one request that the reset promised.
            self.announced_rise = Some(self.rises_at().max(self.rhythm.room_after_unseen_probe(arrival)));
        }
    }

    /// Notes a success that did not mention this policy, and says whether the policy seems to be gone.
    pub fn is_gone_after_silence(&mut self, ticket: &Ticket) -> bool {
        self.silences = self.silences.saturating_add(1);
        self.silences >= 3 && ticket.sent_at >= self.rises_at()
    }

    pub fn observe(&mut self, report: &Report, ticket: &Ticket, flight: &Flight, now: Instant) {
        let mut remaining = report.remaining.cast_signed();
        self.silences = 0;
        let rise = self.rhythm.observe(report, now).map(|wait| after(now, wait));
        if ticket.number < self.lowered.0 {
            remaining = remaining.min(self.lowered.1);
        }

        let proven = remaining - flight.overlapping(ticket).cast_signed();
        let raised = proven > self.left && ticket.number >= self.lowered.0;
        if raised {
            // The first answer has nothing before it that a late one could speak of.
            self.raised_at = if self.left == i64::MIN { 0 } else { flight.sent };
            self.left = proven;
        } else if remaining < self.left && ticket.number >= self.raised_at {
            self.left = remaining - flight.open().cast_signed();
            self.lowered = (flight.sent, remaining);
        }

        let opens_window = self.limit() == Some(report.remaining + 1) || (raised && remaining > self.window_lowest);
        if opens_window || ticket.sent_at >= self.window_ends {
            (self.window_ends, self.window_lowest) = (after(now, self.rhythm.window), remaining);
        }
        self.window_lowest = self.window_lowest.min(remaining);

        match self.lowest {
            Some(lowest) if remaining > lowest => {}
            Some(lowest) if remaining == lowest => self.announced_rise = self.announced_rise.max(rise),
            _ => (self.lowest, self.announced_rise) = (Some(remaining), rise),
        }
    }

    /// With nothing in flight, the overlaps that `left` allowed for are known.
    pub fn settle(&mut self) {
        if let Some(lowest) = self.lowest {
            self.left = self.left.max(lowest - self.unseen);
        }
    }

    /// A refusal's own wait is better evidence than the reset.
    pub fn defer_to_refusal(&mut self, until: Instant) {
        if self.lowest == Some(0) {
            self.left = self.left.min(0);
            self.announced_rise = Some(until);
            self.rhythm.forget_refill();
        }
    }

    /// The time between requests that spends the budget evenly.
    pub fn even_gap(&self, now: Instant) -> Duration {
        if self.limit().is_some() && (self.rhythm.window_is_announced || self.announced_rise.is_none()) {
            self.rhythm.average_gap()
        } else {
            (self.rises_at() - now).div_f64((self.left.max(0) + 1) as f64)
        }
    }
}
