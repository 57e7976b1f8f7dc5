//! The right to send one request.

use std::time::Duration;

use tokio::time::Instant;

use super::Queue;
use crate::Event;
use crate::builder::Settings;
use crate::ledger::{Outcome, Ticket};

/// If it is dropped unfinished, the request may have reached the server.
pub(crate) struct Turn<'a> {
    queue: &'a Queue,
    ticket: Option<Ticket>,
}

impl<'a> Turn<'a> {
    pub(super) fn new(queue: &'a Queue, ticket: Ticket) -> Self {
        Self { queue, ticket: Some(ticket) }
    }

    /// Returns how long the request must wait, if the queue does that waiting.
    pub fn finish(mut self, outcome: Outcome, settings: &Settings) -> Option<Duration> {
        let ticket = self.ticket.take()?;
        let (hold, ran_low) = self
            .queue
            .change(|state| (state.ledger.record(&ticket, outcome, Instant::now()), state.ledger.has_just_run_low()));
        if ran_low {
            settings.emit(&Event::Low { budget: self.queue.budget() });
        }
        hold
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket.take() {
            self.queue.change(|state| state.ledger.record(&ticket, Outcome::Lost, Instant::now()));
        }
    }
}
