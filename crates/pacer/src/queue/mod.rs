//! The fair, bounded line of requests in front of one ledger.

mod line;
mod turn;
mod watchdog;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};

use crate::builder::Settings;
use crate::ledger::{Ledger, Pause, Ticket, after};
use crate::{Budget, Error, Event, retry};
use line::{Line, Waiter};
pub(crate) use turn::Turn;

/// A shorter wait is not worth an event.
const NOTICEABLE: Duration = Duration::from_millis(100);

pub(crate) struct Queue {
    origin: String,
    id: u64,
    state: Mutex<State>,
    /// Tells the watchdog that the front of the line is due sooner.
    hastened: Notify,
}

struct State {
    ledger: Ledger,
    line: Line,
    watchdog: Option<JoinHandle<()>>,
    /// The end of the last wait that an event told of.
    announced: Instant,
}

/// Keeps a request in the line until it is dropped.
struct Place<'a> {
    queue: &'a Queue,
    waiter: Waiter,
}

impl Queue {
    pub fn new(origin: String, id: u64, settings: &Settings) -> Self {
        let now = Instant::now();
        let state = State { ledger: Ledger::new(settings, now), line: Line::new(now), watchdog: None, announced: now };
        Self { origin, id, state: Mutex::new(state), hastened: Notify::new() }
    }

    /// A turn, if nobody is waiting and the budget has room.
    pub fn try_turn(&self, settings: &Settings) -> Option<Turn<'_>> {
        let mut state = self.state.lock();
        let ticket = state.line.is_clear().then(|| state.ledger.admit(Instant::now(), settings).ok())??;
        Some(Turn::new(self, ticket))
    }

    pub async fn turn(self: &Arc<Self>, attempt: u32, settings: &Settings) -> Result<Turn<'_>, Error> {
        let place = self.join(attempt, settings)?;
        loop {
            let (now, bell) = (Instant::now(), place.waiter.bell.notified());
            let until = match self.ask(&place.waiter, now, settings) {
                Some(Ok(ticket)) => return Ok(Turn::new(self, ticket)),
                Some(Err(Pause::Answers(until))) => until,
                Some(Err(Pause::Spacing(until))) => self.begin_wait(now, until, settings).map(|_| until)?,
                Some(Err(Pause::Budget(until))) => after(until, retry::jitter(self.begin_wait(now, until, settings)?)),
                None => {
                    bell.await;
                    continue;
                }
            };
            self.set_due(&mut self.state.lock(), until);
            // Either way the ledger is read again.
            let _ = timeout_at(until, bell).await;
        }
    }

    fn join(&self, attempt: u32, settings: &Settings) -> Result<Place<'_>, Error> {
        let mut state = self.state.lock();
        if attempt == 1 && state.line.waiting >= settings.queue_size {
            return Err(Error::QueueFull { size: settings.queue_size });
        }
        Ok(Place { queue: self, waiter: state.line.join(attempt) })
    }

    /// The ledger's answer, if `waiter` is in front.
    fn ask(self: &Arc<Self>, waiter: &Waiter, now: Instant, settings: &Settings) -> Option<Result<Ticket, Pause>> {
        let state = &mut *self.state.lock();
        self.start_watching(state);
        state.line.report(waiter, state.ledger.probes_blindly()).then(|| {
            self.set_due(state, now);
            state.ledger.admit(now, settings)
        })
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
            queued: state.line.waiting,
            ..state.ledger.budget(Instant::now())
        }
    }

    pub fn is_out_of_date(&self, now: Instant) -> bool {
        self.state.lock().ledger.is_out_of_date(now)
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state);
        if state.watchdog.is_some() {
            state.line.call_front(state.ledger.probes_blindly());
            let due = state.line.due.min(Instant::now());
            self.set_due(&mut state, due);
        }
        result
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.queue.change(|state| state.line.leave(&self.waiter));
    }
}
