//! The model of one budget: who may send now, and what each outcome teaches. Time is an argument, and nothing waits.

mod ceiling;
mod flight;
mod history;
mod outcome;
mod refill;
mod refusal;
mod rhythm;
mod snapshot;
mod tally;

use std::time::Duration;

use tokio::time::Instant;

use crate::builder::Settings;
use ceiling::Ceiling;
use flight::Flight;
pub(crate) use flight::Ticket;
pub(crate) use outcome::{Answer, Outcome};
use refill::Rounding;
use tally::Tally;

/// How long unanswered requests can hold up the queue before another probe goes.
const PATIENCE: Duration = Duration::from_secs(10);
/// Errors without headers prove little, but this many in a row show that the API announces no limit.
const DOUBTS: u8 = 3;
/// A wait that the server did not name for this request is never longer. Beyond it a refusal is the cheaper risk.
const LONGEST_GUESS: Duration = Duration::from_secs(60);
/// Timers fire late. Even spacing makes up for this much, or it would drift below the limit.
const TIMER_SLACK: Duration = Duration::from_millis(2);
/// Longer than any process lives, and short enough to add to an instant.
const FOREVER: Duration = Duration::from_secs(100 * 365 * 86_400);

pub(crate) fn after(instant: Instant, wait: Duration) -> Instant {
    instant + wait.min(FOREVER)
}

fn share(window: Duration, requests: u64) -> Duration {
    window.min(FOREVER).div_f64(requests.max(1) as f64)
}

/// Why a request may not go yet, and when to ask again.
pub(crate) enum Pause {
    /// Requests in flight will tell more.
    Answers(Instant),
    /// The server will refuse until then.
    Budget(Instant),
    /// A limit that is counted here, or even spacing, allows the next request then.
    Spacing(Instant),
}

pub(crate) struct Ledger {
    assumed_window: Duration,
    flight: Flight,
    /// Requests whose callers still wait for an answer, whichever window they belong to.
    in_flight: u64,
    tallies: Vec<Tally>,
    configured: Option<Ceiling>,
    /// For a server that announces a limit and its window, but no count.
    declared: Option<Ceiling>,
    /// How many requests the server allows in flight.
    concurrency: Option<u64>,
    rounding: Rounding,
    /// While above zero, requests go one at a time.
    doubts: u8,
    held_until: Instant,
    /// Whether a hold began after the last send.
    newly_held: bool,
    /// Rounds of sends in a row that were refused.
    refusals: u32,
    /// Whether the last refusal gave no evidence of when it ends.
    backing_off: bool,
    /// Answers since a refusal that no count explains. Releasing the whole queue at once would cost every waiter an
    /// attempt in each window, so requests in flight grow with this number.
    recovery: Option<u64>,
    last_spaced_at: Instant,
    low: bool,
}

impl Ledger {
    pub fn new(settings: &Settings, now: Instant) -> Self {
        Self {
            assumed_window: settings.window,
            flight: Flight::new(now),
            in_flight: 0,
            tallies: Vec::new(),
            configured: settings.limit.map(|limit| Ceiling::new(limit, settings.window)),
            declared: None,
            concurrency: None,
            rounding: Rounding::default(),
            doubts: DOUBTS,
            held_until: now,
            newly_held: false,
            refusals: 0,
            backing_off: false,
            recovery: None,
            last_spaced_at: now,
            low: false,
        }
    }

    pub fn admit(&mut self, now: Instant, settings: &Settings) -> Result<Ticket, Pause> {
        self.land_lost(now);
        if now < self.held_until {
            return Err(Pause::Budget(self.held_until));
        }
        let rises_at = self.tallies.iter().filter(|tally| tally.left <= 0).map(Tally::rises_at).max();
        let window_is_over = self.newly_held || self.tallies.iter().any(Tally::is_confirmed_empty);
        let most_in_flight = match self.recovery {
            _ if self.doubts > 0 || rises_at.is_some() => 1,
            Some(answers) => 1 + answers.div_ceil(2),
            None => u64::MAX,
        };
        if !window_is_over && self.flight.open() >= most_in_flight {
            let patience_ends = self.flight.last_sent_at + PATIENCE;
            if now < patience_ends {
                return Err(Pause::Answers(
                    self.flight.next_lost_arrival().unwrap_or(patience_ends).min(patience_ends),
                ));
            }
        }
        if let Some(rises_at) = rises_at.filter(|&rises_at| now < rises_at) {
            return Err(Pause::Budget(rises_at));
        }
        self.check_slots(now, settings)?;
        if settings.even_spacing {
            self.space(now)?;
        }
        if window_is_over {
            self.flight.write_off();
        }
        self.newly_held = false;
        self.in_flight += 1;
        self.tallies.iter_mut().for_each(Tally::spend);
        Ok(self.flight.send(now))
    }

    /// Requests in flight hold slots, but not for ever: they may never be answered.
    fn check_slots(&self, now: Instant, settings: &Settings) -> Result<(), Pause> {
        let await_answers = |patience| match after(self.flight.last_sent_at, patience) {
            ends if now < ends => Err(Pause::Answers(ends)),
            _ => Ok(()),
        };
        for full in self.ceilings().filter(|ceiling| ceiling.left(self.in_flight, now) == 0) {
            match full.rises_at(now) {
                Some(rises_at) => return Err(Pause::Spacing(rises_at)),
                None => await_answers(full.window.saturating_add(PATIENCE))?,
            }
        }
        if self.concurrency.is_some_and(|most| self.in_flight >= most) {
            await_answers(settings.max_wait().max(LONGEST_GUESS))?;
        }
        Ok(())
    }

    fn space(&mut self, now: Instant) -> Result<(), Pause> {
        let last = self.last_spaced_at;
        let announced = self.tallies.iter().min_by_key(|tally| tally.left).map(|tally| tally.even_gap(last));
        let gap = self.ceilings().map(|ceiling| share(ceiling.window, ceiling.limit)).chain(announced).max();
        let due = if self.flight.sent == 0 { now } else { after(last, gap.unwrap_or_default()) };
        if now < due {
            return Err(Pause::Spacing(due));
        }
        self.last_spaced_at = if now - due <= TIMER_SLACK { due } else { now };
        Ok(())
    }

    fn ceilings(&self) -> impl Iterator<Item = &Ceiling> {
        self.configured.iter().chain(&self.declared)
    }
}
