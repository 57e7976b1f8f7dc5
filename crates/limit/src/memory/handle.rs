//! One key's budget, without the lookup.

use std::sync::Arc;

use super::lock::Lock;
use crate::algorithm::Budget;
use crate::{Clock, Decision, Quota};

/// One key's budget, from [`MemoryStore::handle`](crate::MemoryStore::handle). Clones share it.
#[derive(Clone, Debug)]
pub struct Handle(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    budget: Lock<Budget>,
    clock: Clock,
}

impl Handle {
    pub(super) fn new(budget: Budget, clock: Clock) -> Self {
        Self(Arc::new(Shared { budget: Lock::new(budget), clock }))
    }

    /// Spends `cost` if all of it fits, and otherwise nothing.
    #[inline(always)]
    pub fn check(&self, quota: &Quota, cost: u32) -> Decision {
        self.0.budget.lock().check(quota, cost, &self.0.clock)
    }

    /// Reads the budget without spending it or starting its window.
    pub fn peek(&self, quota: &Quota) -> Decision {
        self.0.budget.lock().peek(quota, &self.0.clock)
    }

    /// While another handle lives the key must stay, or a lookup would start a second budget.
    pub(super) fn is_last_and_whole_at(&self, time: u64) -> bool {
        Arc::strong_count(&self.0) == 1 && self.0.budget.lock().is_whole_at(time)
    }
}
