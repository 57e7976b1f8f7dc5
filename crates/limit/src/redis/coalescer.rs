//! Joins waiting callers into one script call. There is no timer: callers wait only while Redis is busy with others.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::script::Call;
use super::session::Session;
use crate::Decision;

/// Batches in flight: Redis works on one while the callers of the other get their answers and ask again.
const LANES: usize = 2;
/// Enough to spread the fixed cost of a script call, so a longer queue is split between the lanes.
const FULL_BATCH: usize = 32;
/// Bounds how long one script holds up Redis's other clients.
const LARGEST_BATCH: usize = 256;

pub(super) struct Coalescer {
    session: Arc<Session>,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Waiter>,
    busy_lanes: usize,
}

struct Waiter {
    call: Call,
    deadline: Instant,
    answer: oneshot::Sender<Decision>,
}

/// The right to have a batch in flight. However its holder ends, waiting callers are served.
struct Lane<'a>(&'a Arc<Coalescer>);

impl Coalescer {
    pub(super) fn new(session: Arc<Session>) -> Arc<Self> {
        Arc::new(Self { session, queue: Mutex::default() })
    }

    /// `None` means an outage.
    pub(super) async fn decide(self: &Arc<Self>, call: Call) -> Option<Decision> {
        let deadline = self.session.deadline();
        match self.enter(call, deadline) {
            Ok((_lane, call)) => self.session.decide(&[call], deadline).await?.pop(),
            // This needs no timer, as every batch ahead has an earlier deadline.
            Err(answer) => answer.await.ok(),
        }
    }

    /// A lane for a caller who is alone, or else a place in the queue.
    fn enter(self: &Arc<Self>, call: Call, deadline: Instant) -> Result<(Lane<'_>, Call), oneshot::Receiver<Decision>> {
        let mut queue = self.queue.lock();
        if queue.busy_lanes == 0 {
            queue.busy_lanes = 1;
            return Ok((Lane(self), call));
        }
        let (answer, answered) = oneshot::channel();
        queue.waiting.push_back(Waiter { call, deadline, answer });
        if queue.busy_lanes < LANES {
            queue.busy_lanes += 1;
            drop(queue);
            tokio::spawn(Arc::clone(self).serve());
        }
        Err(answered)
    }

    /// Holds a lane until nobody waits.
    async fn serve(self: Arc<Self>) {
        while let Some(batch) = self.next_batch() {
            let deadline = batch[0].deadline;
            let (calls, answers): (Vec<_>, Vec<_>) =
                batch.into_iter().map(|waiter| (waiter.call, waiter.answer)).unzip();
            let decisions = self.session.decide(&calls, deadline).await.unwrap_or_default();
            for (answer, decision) in answers.into_iter().zip(decisions) {
                // A caller who has left needs no answer.
                let _ = answer.send(decision);
            }
        }
    }

    /// Gives up the lane if there is no batch.
    fn next_batch(&self) -> Option<Vec<Waiter>> {
        let mut queue = self.queue.lock();
        // A crowd that travelled as one batch would leave Redis and this process idle in turn.
        let size = queue.waiting.len().div_ceil(LANES).clamp(FULL_BATCH, LARGEST_BATCH);
        let mut batch = Vec::with_capacity(queue.waiting.len().min(size));
        let waiters = std::iter::from_fn(|| queue.waiting.pop_front());
        batch.extend(waiters.filter(|waiter| !waiter.answer.is_closed()).take(size));
        if batch.is_empty() {
            queue.busy_lanes -= 1;
            return None;
        }
        Some(batch)
    }
}

impl Drop for Lane<'_> {
    fn drop(&mut self) {
        let mut queue = self.0.queue.lock();
        match tokio::runtime::Handle::try_current() {
            Ok(runtime) if !queue.waiting.is_empty() => {
                drop(queue);
                runtime.spawn(Arc::clone(self.0).serve());
            }
            _ => queue.busy_lanes -= 1,
        }
    }
}
