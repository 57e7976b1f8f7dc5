//! What the ledger learns from the end of a request.

use std::time::Duration;

use http::StatusCode;
use tokio::time::Instant;

use super::tally::{Report, Tally};
use super::{Ceiling, Ledger, Ticket};
use crate::headers::{Policy, Reading, Unit};

/// Bounds the ledger against a server that keeps inventing names.
const MOST_TALLIES: usize = 64;

#[derive(Clone, Copy)]
pub(crate) enum Outcome<'a> {
    Answered(Answer<'a>),
    /// The request never left.
    Unsent,
    /// The request may have arrived, but its answer will not be read.
    Lost,
}

#[derive(Clone, Copy)]
pub(crate) struct Answer<'a> {
    pub status: StatusCode,
    pub reading: &'a Reading,
    pub refused: bool,
    pub attempt: u32,
}

impl Ledger {
    /// Returns how long a refusal holds the queue.
    pub fn record(&mut self, ticket: &Ticket, outcome: Outcome, now: Instant) -> Option<Duration> {
        self.in_flight -= 1;
        if !matches!(outcome, Outcome::Unsent) {
            self.configured.iter_mut().chain(&mut self.declared).for_each(|ceiling| ceiling.record(now));
        }
        if !self.flight.is_current(ticket) {
            // Its numbers are those of a window that is over. A wait that it names still binds.
            let Outcome::Answered(Answer { refused: true, reading, .. }) = outcome else {
                return None;
            };
            return reading.retry_after.filter(|wait| !wait.is_zero()).map(|wait| self.hold(wait, now));
        }
        let mut hold = None;
        match outcome {
            Outcome::Lost => self.flight.lose(ticket),
            Outcome::Unsent => {
                self.flight.finish();
                self.tallies.iter_mut().for_each(Tally::refund);
                self.doubts = self.doubts.saturating_sub(1);
            }
            Outcome::Answered(answer) => {
                self.flight.finish();
                self.read(&answer, ticket, now);
                if answer.refused {
                    hold = self.refuse(&answer, now);
                } else {
                    self.accept(&answer, now);
                }
            }
        }
        self.settle();
        hold
    }

    pub(super) fn land_lost(&mut self, now: Instant) {
        while let Some(arrival) = self.flight.land_lost(now) {
            self.tallies.iter_mut().for_each(|tally| tally.spend_unseen(arrival));
            self.settle();
        }
    }

    fn settle(&mut self) {
        if self.flight.open() == 0 {
            self.tallies.iter_mut().for_each(Tally::settle);
        }
    }

    fn read(&mut self, answer: &Answer, ticket: &Ticket, now: Instant) {
        let policies = &answer.reading.policies;
        let mut mentioned = 0_u64;
        for (index, policy) in policies.iter().enumerate() {
            let (Unit::Requests, Some(remaining)) = (policy.unit, policy.remaining) else {
                continue;
            };
            let position = policies[..index].iter().filter(|earlier| earlier.name == policy.name).count();
            let Some(slot) = self.slot(policy, position, ticket) else { continue };
            mentioned |= 1 << slot;
            self.rounding.learn_from_policy(policy);
            let reset = policy.reset_after.map(|reset| self.rounding.allow_for(reset));
            self.tallies[slot].observe(&Report { policy, remaining, reset }, ticket, &self.flight, now);
        }

        // A gateway's error hides whether the request was counted. Any other silence means that it was not.
        let hidden = answer.status.is_server_error() && !answer.refused;
        self.tallies.retain_mut(|tally| {
            let silent = mentioned & 1 == 0;
            mentioned >>= 1;
            match (silent, hidden) {
                (true, true) => tally.spend_unseen(now),
                (true, false) => tally.refund(),
                (false, _) => {}
            }
            !(silent && answer.is_fresh_success() && tally.is_gone_after_silence(ticket))
        });
        if !policies.is_empty() {
            self.declare(policies, now);
            let concurrent = policies.iter().filter(|policy| policy.unit == Unit::Concurrent);
            self.concurrency = concurrent.filter_map(|policy| policy.limit.filter(|&limit| limit > 0)).min();
        }
    }

    fn slot(&mut self, policy: &Policy, position: usize, ticket: &Ticket) -> Option<usize> {
        let known = self.tallies.iter().position(|tally| tally.position == position && tally.name == policy.name);
        known.or_else(|| {
            (self.tallies.len() < MOST_TALLIES).then(|| {
                self.tallies.push(Tally::new(policy.name.clone(), position, self.assumed_window, ticket));
                self.tallies.len() - 1
            })
        })
    }

    /// Counts here when the server states a limit and its window, but never what is left.
    fn declare(&mut self, policies: &[Policy], now: Instant) {
        let stated = policies.iter().filter(|policy| self.tallies.is_empty() && policy.unit == Unit::Requests);
        let shortest = stated.filter_map(|policy| policy.window.zip(policy.limit.filter(|&limit| limit > 0))).min();
        match (shortest, &mut self.declared) {
            (None, declared) => *declared = None,
            (Some((window, limit)), Some(ceiling)) => (ceiling.limit, ceiling.window) = (limit, window),
            (Some((window, limit)), declared) => declared.insert(Ceiling::new(limit, window)).record(now),
        }
    }

    fn accept(&mut self, answer: &Answer, now: Instant) {
        // One that left before the refusal does not show that the refusals are over.
        if !self.newly_held {
            let conclusive = answer.is_fresh_success() || !answer.reading.policies.is_empty();
            self.doubts = if conclusive { 0 } else { self.doubts.saturating_sub(1) };
            self.refusals = 0;
            self.recovery = self.recovery.map(|answers| answers + 1);
        }
        if let Some(wait) = self.wait_for_other_units(answer.reading) {
            self.hold(wait, now);
        }
    }
}

impl Answer<'_> {
    fn is_fresh_success(&self) -> bool {
        self.status.as_u16() < 400 && !self.reading.cached
    }
}
