//! One key's budget, without the lookup.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::algorithm::Budget;
use crate::{Clock, Decision, Quota};

/// One key's budget, from [`MemoryStore::handle`](crate::MemoryStore::handle). Clones share it.
#[derive(Clone, Debug)]
pub struct Handle {
    budget: Arc<Mutex<Budget>>,
    clock: Clock,
}

impl Handle {
    pub(super) fn new(budget: Arc<Mutex<Budget>>, clock: Clock) -> Self {
        Self { budget, clock }
    }

    /// Spends `cost` if all of it fits, and otherwise nothing.
    #[inline]
    pub fn check(&self, quota: &Quota, cost: u32) -> Decision {
        self.budget.lock().check(quota, cost, &self.clock)
    }

    /// Reads the budget without spending it or starting its window.
    pub fn peek(&self, quota: &Quota) -> Decision {
        self.budget.lock().peek(quota, &self.clock)
    }
}
