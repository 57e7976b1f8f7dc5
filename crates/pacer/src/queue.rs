//! The fair, bounded line of requests in front of one ledger.

use std::pin::pin;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use crate::builder::Settings;
use crate::ledger::{Ledger, Outcome, Pause, Ticket, after};
use crate::{Budget, Error, Event, retry};

/// A shorter wait is not worth an event.
const NOTICEABLE: Duration = Duration::from_millis(100);

/// First attempts, second attempts and later ones. A higher lane goes first: it has queued before, and has fewer
/// attempts left to lose. For the same reason it goes last when the probe is likely to fail.
const LANES: usize = 3;

pub(crate) struct Queue {
    origin: String,
    id: u64,
    state: Mutex<State>,
    /// Tokio's mutex is first come, first served, and forgets a waiter that is dropped. Only its holder watches
    /// the ledger, so an answer wakes one task however many wait.
    fronts: [tokio::sync::Mutex<()>; LANES],
    changed: Notify,
}

struct State {
    ledger: Ledger,
    waiting: [usize; LANES],
    /// The end of the last wait that an event told of.
    announced: Instant,
}

/// The right to send one request. If it is dropped unfinished, the request may have reached the server.
pub(crate) struct Turn<'a> {
    queue: &'a Queue,
    ticket: Option<Ticket>,
}

/// Counts a request as waiting until it is dropped.
struct Place<'a> {
    queue: &'a Queue,
    lane: usize,
}

impl Queue {
    pub fn new(origin: String, id: u64, settings: &Settings) -> Self {
        let now = Instant::now();
        let state = State { ledger: Ledger::new(settings, now), waiting: [0; LANES], announced: now };
        Self { origin, id, state: Mutex::new(state), fronts: Default::default(), changed: Notify::new() }
    }

    /// A turn, if nobody is waiting and the budget has room.
    pub fn try_turn(&self, settings: &Settings) -> Option<Turn<'_>> {
        let mut state = self.state.lock();
        let ticket = (state.queued() == 0).then(|| state.ledger.admit(Instant::now(), settings).ok())??;
        Some(Turn { queue: self, ticket: Some(ticket) })
    }

    pub async fn turn(&self, attempt: u32, settings: &Settings) -> Result<Turn<'_>, Error> {
        let lane = LANES.min(attempt as usize) - 1;
        let _place = self.join(lane, settings)?;
        let _front = self.fronts[lane].lock().await;
        loop {
            // Made before the ledger is read, so that no change is missed.
            let changed = pin!(self.changed.notified());
            let now = Instant::now();
            let admission = {
                let mut state = self.state.lock();
                let ahead = if state.ledger.probes_blindly() { 0..lane } else { lane + 1..LANES };
                state.waiting[ahead].iter().all(|&waiting| waiting == 0).then(|| state.ledger.admit(now, settings))
            };
            let until = match admission {
                Some(Ok(ticket)) => return Ok(Turn { queue: self, ticket: Some(ticket) }),
                Some(Err(Pause::Answers(until))) => until,
                Some(Err(Pause::Spacing(until))) => self.begin_wait(now, until, settings).map(|_| until)?,
                Some(Err(Pause::Budget(until))) => after(until, retry::jitter(self.begin_wait(now, until, settings)?)),
                None => after(now, Duration::MAX),
            };
            // Either way the ledger is read again.
            let _ = timeout_at(until, changed).await;
        }
    }

    fn join(&self, lane: usize, settings: &Settings) -> Result<Place<'_>, Error> {
        let mut state = self.state.lock();
        if lane == 0 && state.queued() >= settings.queue_size {
            return Err(Error::QueueFull { size: settings.queue_size });
        }
        state.waiting[lane] += 1;
        Ok(Place { queue: self, lane })
    }

    fn begin_wait(&self, now: Instant, until: Instant, settings: &Settings) -> Result<Duration, Error> {
        let (wait, max_wait) = (until - now, settings.max_wait());
        if wait > max_wait {
            return Err(Error::WaitTooLong { wait, max_wait, refusal: None });
        }
        let announced = std::mem::replace(&mut self.state.lock().announced, until);
        if until - announced.max(now) >= NOTICEABLE {
            settings.emit(&Event::Wait { budget: self.budget(), wait });
        }
        Ok(wait)
    }

    /// A retry's event has told of this wait, so the queue need not.
    pub fn mark_announced(&self, wait: Duration) {
        self.state.lock().announced = after(Instant::now(), wait);
    }

    pub fn budget(&self) -> Budget {
        let state = self.state.lock();
        Budget {
            origin: self.origin.clone(),
            id: self.id,
            queued: state.queued(),
            ..state.ledger.budget(Instant::now())
        }
    }

    pub fn is_out_of_date(&self, now: Instant) -> bool {
        self.state.lock().ledger.is_out_of_date(now)
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state);
        let watched = state.queued() > 0;
        drop(state);
        if watched {
            self.changed.notify_waiters();
        }
        result
    }
}

impl State {
    fn queued(&self) -> usize {
        self.waiting.iter().sum()
    }
}

impl Turn<'_> {
    /// Returns how long the outcome holds the queue, if it does.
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

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let mut state = self.queue.state.lock();
        state.waiting[self.lane] -= 1;
        // Another lane may have been giving way to this one.
        if state.queued() > state.waiting[self.lane] {
            drop(state);
            self.queue.changed.notify_waiters();
        }
    }
}
