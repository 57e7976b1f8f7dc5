//! Counts the requests that the server may not have counted yet.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use tokio::time::Instant;

/// A request whose answer will never be read is taken to have reached the server this long after it left.
const TRANSIT: Duration = Duration::from_secs(1);

/// One request's place in the order of sends and answers.
pub(crate) struct Ticket {
    pub(super) number: u64,
    pub(super) sent_at: Instant,
    /// How many requests were over when this one left. The server counted those before it.
    finished_before: u64,
}

pub(super) struct Flight {
    pub sent: u64,
    pub last_sent_at: Instant,
    finished: u64,
    /// Tickets below this number belong to a window that is over.
    first_current: u64,
    /// When each request that nobody waits for any more will have arrived.
    lost: BinaryHeap<Reverse<Instant>>,
}

impl Flight {
    pub fn new(now: Instant) -> Self {
        Self { sent: 0, last_sent_at: now, finished: 0, first_current: 0, lost: BinaryHeap::new() }
    }

    pub fn send(&mut self, now: Instant) -> Ticket {
        let ticket = Ticket { number: self.sent, sent_at: now, finished_before: self.finished };
        self.sent += 1;
        self.last_sent_at = now;
        ticket
    }

    pub fn open(&self) -> u64 {
        self.sent - self.finished
    }

    /// How many other requests the server may have counted after this one.
    pub fn overlapping(&self, ticket: &Ticket) -> u64 {
        self.sent - ticket.finished_before - 1
    }

    pub fn is_current(&self, ticket: &Ticket) -> bool {
        ticket.number >= self.first_current
    }

    pub fn finish(&mut self) {
        self.finished += 1;
    }

    pub fn lose(&mut self, ticket: &Ticket) {
        self.lost.push(Reverse(ticket.sent_at + TRANSIT));
    }

    pub fn next_lost_arrival(&self) -> Option<Instant> {
        self.lost.peek().map(|&Reverse(arrival)| arrival)
    }

    /// Closes one lost request that has arrived by now, and says when it did.
    pub fn land_lost(&mut self, now: Instant) -> Option<Instant> {
        let arrival = self.next_lost_arrival().filter(|&arrival| arrival <= now)?;
        self.lost.pop();
        self.finish();
        Some(arrival)
    }

    /// Leaves every open request to the window that has just ended.
    pub fn write_off(&mut self) {
        (self.finished, self.first_current) = (self.sent, self.sent);
        self.lost.clear();
    }
}
