//! How long a refusal holds the queue.

use std::ops::RangeInclusive;
use std::time::Duration;

use tokio::time::Instant;

use super::tally::Tally;
use super::{Answer, DOUBTS, LONGEST_GUESS, Ledger, after};
use crate::headers::{Reading, Unit};
use crate::retry::backoff;

/// The rounds of backoff, about two minutes in all, in which requests take turns as the probe. After them the
/// refusal looks permanent, and the first caller should hear of it.
const SHARED_ROUNDS: RangeInclusive<u32> = 2..=8;

impl Ledger {
    /// Whether the next probe is a shot in the dark. The request with the most attempts left should then take it, or
    /// one request would lose all of its own to a window of a minute.
    pub fn probes_blindly(&self) -> bool {
        self.newly_held && self.backing_off && SHARED_ROUNDS.contains(&self.refusals)
    }

    pub(super) fn wait_for_other_units(&self, reading: &Reading) -> Option<Duration> {
        let spent = reading.policies.iter().filter(|policy| policy.unit == Unit::Other && policy.remaining == Some(0));
        spent.map(|policy| policy.reset_after.or(policy.window).unwrap_or(self.assumed_window)).max()
    }

    /// Returns the hold, unless the request is to back off for longer than the queue does.
    pub(super) fn refuse(&mut self, answer: &Answer, now: Instant) -> Option<Duration> {
        self.refusals = self.refusals.saturating_add(u32::from(!self.newly_held));
        self.recovery = (!self.tallies.iter().any(Tally::is_confirmed_empty)).then_some(0);
        let named = self.named_wait(answer, now).or_else(|| self.remembered_wait(answer, now));
        let named = named.filter(|wait| !wait.is_zero());
        self.backing_off = named.is_none();
        let wait = match named {
            Some(wait) => wait,
            // The requests of one burst share one backoff.
            None if self.newly_held && now < self.held_until => Duration::ZERO,
            None => backoff(self.refusals),
        };
        let wait = self.hold(wait, now);
        self.tallies.iter_mut().for_each(|tally| tally.defer_to_refusal(self.held_until));
        // Others have passed since it first failed, so the fault may be that of its route alone.
        (named.is_some() || answer.attempt <= self.refusals).then_some(wait)
    }

    /// The best evidence of when a refused request will pass.
    fn named_wait(&mut self, answer: &Answer, now: Instant) -> Option<Duration> {
        let tightest = answer.reading.tightest();
        let reset = tightest.and_then(|policy| policy.reset_after);
        if let Some(told) = answer.reading.retry_after {
            self.rounding.learn_from_wait(told);
            // A reset within the next second is the same moment, rounded the other way.
            let rounded_up = reset.filter(|&reset| reset > told && reset - told <= Duration::from_secs(1));
            return (!told.is_zero()).then(|| self.rounding.allow_for(told).max(rounded_up.unwrap_or_default()));
        }
        match tightest?.remaining {
            Some(0) => {
                let spent = self.tallies.iter().filter(|tally| tally.is_confirmed_empty());
                spent
                    .map(|tally| tally.rises_at() - now)
                    .chain(self.wait_for_other_units(answer.reading))
                    .max()
                    .or(reset)
            }
            _ if answer.status.is_server_error() => None,
            // Requests are left, so some other limit refused. A distant reset says nothing of that one.
            Some(_) => reset.filter(|&reset| reset <= LONGEST_GUESS),
            None => reset,
        }
    }

    /// Some servers state the budget only when they admit. If one backoff has not helped, that budget is the cause.
    fn remembered_wait(&self, answer: &Answer, now: Instant) -> Option<Duration> {
        let silent = answer.reading.policies.is_empty() && answer.status.is_client_error();
        let tightest = self.tallies.iter().min_by_key(|tally| tally.left).filter(|_| silent && self.refusals > 1)?;
        Some(tightest.rises_at() - now).filter(|&wait| wait <= LONGEST_GUESS.max(self.assumed_window))
    }

    /// Stops the queue, and has one probe go first afterwards. Returns how long it is now stopped for.
    pub(super) fn hold(&mut self, wait: Duration, now: Instant) -> Duration {
        self.held_until = self.held_until.max(after(now, wait));
        (self.newly_held, self.doubts) = (true, DOUBTS);
        wait.max(self.held_until - now)
    }
}
