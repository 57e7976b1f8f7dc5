//! The pacer and its queues.

use std::collections::HashMap;
use std::fmt;
use std::hash::RandomState;
use std::sync::Arc;

use parking_lot::Mutex;
use reqwest::Request;
use tokio::time::Instant;

use crate::builder::Settings;
use crate::queue::Queue;
use crate::{Account, Budget, Builder, account};

/// Idle queues are swept out when there are this many, and again whenever their number has doubled.
const FIRST_SWEEP: usize = 256;

/// Middleware that paces and retries requests. Clones share their queues.
#[derive(Clone)]
pub struct Pacer(Arc<Shared>);

struct Shared {
    settings: Settings,
    hasher: RandomState,
    queues: Mutex<Queues>,
}

struct Queues {
    by_fingerprint: HashMap<u64, Arc<Queue>>,
    opened: u64,
    sweep_at: usize,
}

impl Pacer {
    /// A pacer with the default settings.
    pub fn new() -> Self {
        Self::builder().build()
    }

    /// Starts from the default settings.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// A snapshot of every budget in use, oldest first.
    pub fn budgets(&self) -> Vec<Budget> {
        let queues: Vec<_> = self.0.queues.lock().by_fingerprint.values().cloned().collect();
        let mut budgets: Vec<_> = queues.iter().map(|queue| queue.budget()).collect();
        budgets.sort_unstable_by_key(|budget| budget.id);
        budgets
    }

    pub(crate) fn with_settings(settings: Settings) -> Self {
        let queues = Queues { by_fingerprint: HashMap::new(), opened: 0, sweep_at: FIRST_SWEEP };
        Self(Arc::new(Shared { settings, hasher: RandomState::new(), queues: Mutex::new(queues) }))
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub(crate) fn queue(&self, request: &Request, account: Option<&Account>) -> Arc<Queue> {
        let fingerprint = account::fingerprint(&self.0.hasher, request, account);
        let mut queues = self.0.queues.lock();
        if let Some(queue) = queues.by_fingerprint.get(&fingerprint) {
            return Arc::clone(queue);
        }
        if queues.by_fingerprint.len() >= queues.sweep_at {
            let now = Instant::now();
            queues.by_fingerprint.retain(|_, queue| Arc::strong_count(queue) > 1 || !queue.is_out_of_date(now));
            queues.sweep_at = FIRST_SWEEP.max(2 * queues.by_fingerprint.len());
        }
        queues.opened += 1;
        let queue = Arc::new(Queue::new(request.url().origin().ascii_serialization(), queues.opened, self.settings()));
        queues.by_fingerprint.insert(fingerprint, Arc::clone(&queue));
        queue
    }
}

impl Default for Pacer {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Pacer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Pacer").field("settings", self.settings()).finish_non_exhaustive()
    }
}
