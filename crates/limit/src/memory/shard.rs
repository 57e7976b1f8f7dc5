//! The keys behind one lock.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::mem;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::Handle;
use crate::algorithm::Budget;
use crate::{Clock, Decision, Quota};

/// A bucket in light use is whole again between calls, and would otherwise be forgotten and added for each.
const GRACE_NANOS: u64 = 1_000_000_000;

/// Entries lie packed in a vector and the table holds only their places, so its empty half costs 5 bytes a key
/// rather than a whole entry.
pub(super) struct Shard<K> {
    places: HashTable<u32>,
    entries: Vec<(K, Slot)>,
}

pub(super) enum Slot {
    Inline(Budget),
    /// Moved out, so that handles can reach it without the shard's lock.
    Shared(Handle),
}

impl<K: Hash + Eq> Shard<K> {
    pub(super) fn new() -> Self {
        Self { places: HashTable::new(), entries: Vec::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub(super) fn find<Q: Eq + ?Sized>(&self, hash: u64, key: &Q) -> Option<usize>
    where
        K: Borrow<Q>,
    {
        let found = self.places.find(hash, |&place| self.entries[place as usize].0.borrow() == key);
        found.map(|&place| place as usize)
    }

    #[inline]
    pub(super) fn slot(&mut self, place: usize) -> &mut Slot {
        &mut self.entries[place].1
    }

    /// Adds a key that is not there yet, and returns its place.
    pub(super) fn add(&mut self, hash: u64, key: K, hasher: &RandomState, clock: &Clock) -> usize {
        if self.len() == self.entries.capacity() {
            self.sweep(hasher, clock);
            self.entries.reserve_exact(self.room_to_grow());
        }
        let place = self.len();
        self.entries.push((key, Slot::Inline(Budget::Unused)));
        self.index(hash, place, hasher);
        place
    }

    /// Forgets idle keys and gives their memory back.
    pub(super) fn sweep(&mut self, hasher: &RandomState, clock: &Clock) {
        let (before, lately) = (self.len(), clock.now().saturating_sub(GRACE_NANOS));
        self.entries.retain(|(_, slot)| !slot.is_idle_at(lately));
        if self.len() == before {
            return;
        }
        self.entries.shrink_to(self.len() + self.room_to_grow());
        self.places = HashTable::with_capacity(self.len());
        for place in 0..self.len() {
            self.index(hasher.hash_one(&self.entries[place].0), place, hasher);
        }
    }

    /// A quarter: enough to spread a sweep's cost over many additions, without doubling the memory.
    fn room_to_grow(&self) -> usize {
        self.len() / 4 + 2
    }

    fn index(&mut self, hash: u64, place: usize, hasher: &RandomState) {
        let place = u32::try_from(place).expect("a shard holds fewer than 2^32 keys");
        let rehash = |&place: &u32| hasher.hash_one(&self.entries[place as usize].0);
        self.places.insert_unique(hash, place, rehash);
    }
}

impl Slot {
    #[inline(always)]
    pub(super) fn check(&mut self, quota: &Quota, cost: u32, clock: &Clock) -> Decision {
        match self {
            Self::Inline(budget) => budget.check(quota, cost, clock),
            Self::Shared(handle) => handle.check(quota, cost),
        }
    }

    pub(super) fn peek(&self, quota: &Quota, clock: &Clock) -> Decision {
        match self {
            Self::Inline(budget) => budget.peek(quota, clock),
            Self::Shared(handle) => handle.peek(quota),
        }
    }

    pub(super) fn share(&mut self, clock: &Clock) -> Handle {
        let handle = match self {
            Self::Inline(budget) => Handle::new(mem::take(budget), clock.clone()),
            Self::Shared(handle) => return handle.clone(),
        };
        *self = Self::Shared(handle.clone());
        handle
    }

    fn is_idle_at(&self, time: u64) -> bool {
        match self {
            Self::Inline(budget) => budget.is_whole_at(time),
            Self::Shared(handle) => handle.is_last_and_whole_at(time),
        }
    }
}
