//! The order in which waiting requests go. Only the one in front watches the ledger, so an answer wakes one task
//! however many wait.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;

/// A request in front that is this late for its turn is taken not to be polled at present.
const GRACE: Duration = Duration::from_millis(50);

/// The attempt, then the order of arrival. A retry goes first: it has queued before, and has fewer attempts to lose.
type Rank = (Reverse<u32>, u64);

pub(super) struct Waiter {
    rank: Rank,
    pub bell: Arc<Notify>,
}

pub(super) struct Line {
    /// Those who are known to be listening.
    present: BTreeMap<Rank, Arc<Notify>>,
    /// Those, and the ones who have not answered a roll call.
    pub waiting: usize,
    joined: u64,
    /// When the request in front is next expected to look at the ledger.
    pub due: Instant,
}

impl Line {
    pub fn new(now: Instant) -> Self {
        Self { present: BTreeMap::new(), waiting: 0, joined: 0, due: now }
    }

    pub fn is_clear(&self) -> bool {
        self.present.is_empty()
    }

    pub fn join(&mut self, attempt: u32) -> Waiter {
        (self.waiting, self.joined) = (self.waiting + 1, self.joined + 1);
        Waiter { rank: (Reverse(attempt), self.joined), bell: Arc::default() }
    }

    pub fn leave(&mut self, waiter: &Waiter) {
        self.waiting -= 1;
        self.present.remove(&waiter.rank);
    }

    /// Notes that `waiter` is listening, and says whether it is in front.
    pub fn report(&mut self, waiter: &Waiter, retries_last: bool) -> bool {
        self.present.entry(waiter.rank).or_insert_with(|| Arc::clone(&waiter.bell));
        self.front(retries_last).is_some_and(|(&rank, _)| rank == waiter.rank)
    }

    pub fn call_front(&self, retries_last: bool) {
        if let Some((_, bell)) = self.front(retries_last) {
            bell.notify_one();
        }
    }

    fn front(&self, retries_last: bool) -> Option<(&Rank, &Arc<Notify>)> {
        if !retries_last {
            return self.present.first_key_value();
        }
        let (&(fewest_attempts, _), _) = self.present.last_key_value()?;
        self.present.range((fewest_attempts, 0)..).next()
    }

    pub fn overdue_at(&self) -> Instant {
        self.due + GRACE
    }

    /// Wakes everyone. Each gets its old place back when it reports.
    pub fn call_the_roll(&mut self) {
        std::mem::take(&mut self.present).values().for_each(|bell| bell.notify_one());
    }
}
