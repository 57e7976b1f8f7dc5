//! Budgets in this process's memory.

mod handle;
mod lock;
mod shard;

use std::borrow::Borrow;
use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, Once, Weak};
use std::thread;
use std::time::{Duration, Instant};

use foldhash::fast::RandomState;

pub use self::handle::Handle;
use self::lock::Lock;
use self::shard::Shard;
use crate::algorithm::Budget;
use crate::{Clock, Decision, Quota};

const SHARDS: usize = 128;
const SHORTEST_SWEEP_PAUSE: Duration = Duration::from_secs(1);
/// A pause lasts this many times the sweep before it, which holds sweeping to 1% of a core.
const SWEEP_PAUSE_FACTOR: u32 = 100;

/// Budgets by key, in memory. Clones share them.
///
/// A key is forgotten soon after its budget is whole again. A thread sees to that: it starts with the first key and
/// ends after the last clone is dropped.
pub struct MemoryStore<K> {
    shared: Arc<Shared<K>>,
}

struct Shared<K> {
    shards: [OwnCacheLine<Lock<Shard<K>>>; SHARDS],
    hasher: RandomState,
    clock: Clock,
    sweeper: Once,
}

#[repr(align(128))]
struct OwnCacheLine<T>(T);

impl<K: Hash + Eq + Send + 'static> MemoryStore<K> {
    /// An empty store on the system clock.
    pub fn new() -> Self {
        Self::with_clock(Clock::system())
    }

    /// An empty store on the given clock.
    pub fn with_clock(clock: Clock) -> Self {
        let shards = std::array::from_fn(|_| OwnCacheLine(Lock::new(Shard::new())));
        let shared = Shared { shards, hasher: RandomState::default(), clock, sweeper: Once::new() };
        Self { shared: Arc::new(shared) }
    }

    /// Spends `cost` from the key's budget if all of it fits, and otherwise nothing.
    #[inline]
    pub fn check<Q>(&self, key: &Q, quota: &Quota, cost: u32) -> Decision
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ToOwned<Owned = K> + ?Sized,
    {
        let (hash, shard) = self.locate(key);
        let mut shard = shard.lock();
        let place = match shard.find(hash, key) {
            Some(place) => place,
            None => self.add(&mut shard, hash, key.to_owned()),
        };
        shard.slot(place).check(quota, cost, &self.shared.clock)
    }

    /// Reads the key's budget without spending it or starting its window.
    pub fn peek<Q>(&self, key: &Q, quota: &Quota) -> Decision
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ?Sized,
    {
        let (hash, shard) = self.locate(key);
        let mut shard = shard.lock();
        match shard.find(hash, key) {
            Some(place) => shard.slot(place).peek(quota, &self.shared.clock),
            None => Budget::Unused.peek(quota, &self.shared.clock),
        }
    }

    /// A direct line to the key's budget, which skips the lookup. Handles and lookups for one key share one budget,
    /// and what a handle spent still counts after it is dropped.
    pub fn handle(&self, key: K) -> Handle {
        let (hash, shard) = self.locate(&key);
        let mut shard = shard.lock();
        let place = shard.find(hash, &key).unwrap_or_else(|| self.add(&mut shard, hash, key));
        shard.slot(place).share(&self.shared.clock)
    }

    /// How many keys are held, counting idle ones that are yet to be swept.
    pub fn len(&self) -> usize {
        self.shared.shards.iter().map(|shard| shard.0.lock().len()).sum()
    }

    /// Whether no key is held.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    fn locate<Q: Hash + ?Sized>(&self, key: &Q) -> (u64, &Lock<Shard<K>>) {
        let hash = self.shared.hasher.hash_one(key);
        // A shard's table uses the lowest and the highest bits.
        (hash, &self.shared.shards[(hash >> 40) as usize % SHARDS].0)
    }

    #[cold]
    fn add(&self, shard: &mut Shard<K>, hash: u64, key: K) -> usize {
        self.shared.sweeper.call_once(|| {
            let store = Arc::downgrade(&self.shared);
            // Memory stays bounded even if no thread can start, since a shard also sweeps before it grows.
            let sweeper = thread::Builder::new().name("limit-sweeper".into());
            drop(sweeper.spawn(move || sweep_while_alive(&store)));
        });
        shard.add(hash, key, &self.shared.hasher, &self.shared.clock)
    }
}

fn sweep_while_alive<K: Hash + Eq>(store: &Weak<Shared<K>>) {
    let mut pause = SHORTEST_SWEEP_PAUSE;
    loop {
        thread::sleep(pause);
        let Some(store) = store.upgrade() else { return };
        let started = Instant::now();
        for shard in &store.shards {
            shard.0.lock().sweep(&store.hasher, &store.clock);
        }
        pause = SHORTEST_SWEEP_PAUSE.max(started.elapsed() * SWEEP_PAUSE_FACTOR);
    }
}

impl<K: Hash + Eq + Send + 'static> Default for MemoryStore<K> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K> Clone for MemoryStore<K> {
    fn clone(&self) -> Self {
        Self { shared: Arc::clone(&self.shared) }
    }
}

impl<K> fmt::Debug for MemoryStore<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").field("clock", &self.shared.clock).finish_non_exhaustive()
    }
}
