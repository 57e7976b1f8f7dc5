use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::Error;
use crate::job::Job;

const MOST_WAITING: usize = 16_384;
const MOST_WAITING_PER_LANE: usize = 4_096;
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// Whose job it is. One lane can fill neither the queue nor every connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lane(pub i64);

/// Jobs waiting for a worker, oldest first. Overload is refused instead of queued.
pub(crate) struct Queue {
    state: Mutex<State>,
    wake: Condvar,
    workers_per_lane: usize,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Waiting>,
    loads: HashMap<Lane, Load>,
    closed: bool,
}

struct Waiting {
    lane: Lane,
    since: Instant,
    job: Box<dyn Job>,
}

#[derive(Default)]
struct Load {
    waiting: usize,
    workers: usize,
}

/// A worker's hold on a lane.
pub(crate) struct Turn<'q> {
    queue: &'q Queue,
    lane: Lane,
}

impl Queue {
    pub(crate) fn new(workers_per_lane: usize) -> Self {
        Self { state: Mutex::default(), wake: Condvar::new(), workers_per_lane }
    }

    pub(crate) fn push(&self, lane: Lane, job: Box<dyn Job>) {
        let mut state = self.state.lock();
        let lane_is_full = state.loads.get(&lane).is_some_and(|load| load.waiting >= MOST_WAITING_PER_LANE);
        if state.closed || lane_is_full || state.waiting.len() >= MOST_WAITING {
            drop(state);
            return shed(job);
        }
        state.loads.entry(lane).or_default().waiting += 1;
        state.waiting.push_back(Waiting { lane, since: Instant::now(), job });
        drop(state);
        self.wake.notify_one();
    }

    /// Waits for a job whose lane has room. Ends once the queue is closed and holds none.
    pub(crate) fn next(&self) -> Option<(Turn<'_>, Box<dyn Job>)> {
        let mut state = self.state.lock();
        loop {
            if let Some((lane, job)) = state.take(|_, load| load.workers < self.workers_per_lane) {
                state.loads.entry(lane).or_default().workers += 1;
                return Some((Turn { queue: self, lane }, job));
            }
            if state.closed {
                return None;
            }
            self.wake.wait(&mut state);
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.state.lock().waiting.len()
    }

    pub(crate) fn close(&self) {
        self.state.lock().closed = true;
        self.wake.notify_all();
    }
}

impl Turn<'_> {
    /// A waiting job that can share this worker's transaction.
    pub(crate) fn companion(&self, from_any_lane: bool) -> Option<Box<dyn Job>> {
        self.queue.state.lock().take(|lane, _| from_any_lane || lane == self.lane).map(|(_, job)| job)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut state = self.queue.state.lock();
        state.lighten(self.lane, |load| load.workers -= 1);
        if !state.waiting.is_empty() {
            self.queue.wake.notify_one();
        }
    }
}

impl State {
    fn take(&mut self, may_run: impl Fn(Lane, &Load) -> bool) -> Option<(Lane, Box<dyn Job>)> {
        loop {
            let position = self.waiting.iter().position(|waiting| may_run(waiting.lane, &self.loads[&waiting.lane]))?;
            let Waiting { lane, since, job } = self.waiting.remove(position)?;
            self.lighten(lane, |load| load.waiting -= 1);
            if since.elapsed() <= LONGEST_WAIT {
                return Some((lane, job));
            }
            shed(job);
        }
    }

    fn lighten(&mut self, lane: Lane, change: impl FnOnce(&mut Load)) {
        let load = self.loads.entry(lane).or_default();
        change(load);
        if load.waiting + load.workers == 0 {
            self.loads.remove(&lane);
        }
    }
}

fn shed(job: Box<dyn Job>) {
    job.answer(Err(Error::Unavailable("too much work is waiting for the database".to_owned())));
}
