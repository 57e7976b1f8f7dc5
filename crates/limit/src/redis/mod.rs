//! Budgets that several processes share through Redis.

mod builder;
mod coalescer;
#[cfg(test)]
mod differential;
mod endpoint;
mod link;
mod script;
mod session;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

pub use self::builder::{ConnectError, RedisStoreBuilder};
use self::coalescer::Coalescer;
use self::script::Call;
use self::session::Session;
use crate::algorithm::Ask;
use crate::{Decision, MemoryStore, Quota};

/// Budgets in Redis 6.2 or later, Valkey or a cluster of either. Clones share one connection.
///
/// One script decides atomically, on Redis's clock, and every key expires. Callers who arrive while Redis is busy go
/// together in the next script call.
///
/// ```no_run
/// use std::time::Duration;
/// use paceline_limit::{Algorithm, Quota, RedisStore};
///
/// # async fn run() -> Result<(), Box<dyn std::error::Error>> {
/// let store = RedisStore::builder("redis://127.0.0.1:6379").connect().await?;
/// store.set_nodes(3);
/// let quota = Quota::new(Algorithm::SlidingWindow, 600, Duration::from_secs(60))?;
/// if store.check("customer-7", &quota, 1).await?.is_admitted() {
///     // Do the work.
/// }
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct RedisStore {
    shared: Arc<Shared>,
}

struct Shared {
    session: Arc<Session>,
    coalescer: Arc<Coalescer>,
    outage: Outage,
    nodes: AtomicU32,
    local: MemoryStore<String>,
    local_decisions: AtomicU64,
}

/// What a [`RedisStore`] does while Redis is out of reach. Under neither does it wait for Redis or run unlimited.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Outage {
    /// Grant, from this process's memory, each limit divided by [the number of nodes](RedisStore::set_nodes) and
    /// rounded up, less what this process has already admitted through Redis.
    #[default]
    LocalShare,
    /// Answer every call with a [`StoreError`].
    Refuse,
}

/// No decision could be made. Trying again later may work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// Redis is out of reach, and the policy is [`Outage::Refuse`] or the cost is above this node's whole share.
    #[error("the budget cannot be checked while Redis is out of reach")]
    Unavailable,
}

/// How a [`RedisStore`] has fared, for metrics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Health {
    /// Whether calls go to Redis now.
    pub sharing: bool,
    /// How many outages have begun.
    pub outages: u64,
    /// How many checks were decided from this node's share.
    pub local_decisions: u64,
}

impl RedisStore {
    /// Starts setting up a store on a `redis://`, `rediss://` (TLS) or `unix://` URL. For a cluster, name any node.
    pub fn builder(url: impl Into<String>) -> RedisStoreBuilder {
        RedisStoreBuilder::new(url.into())
    }

    fn new(session: Arc<Session>, outage: Outage) -> Self {
        let shared = Shared {
            coalescer: Coalescer::new(Arc::clone(&session)),
            session,
            outage,
            nodes: AtomicU32::new(1),
            local: MemoryStore::new(),
            local_decisions: AtomicU64::new(0),
        };
        Self { shared: Arc::new(shared) }
    }

    /// Spends `cost` from the key's budget if all of it fits, and otherwise nothing.
    ///
    /// # Errors
    /// Only during an outage: see [`StoreError`].
    pub async fn check(&self, key: &str, quota: &Quota, cost: u32) -> Result<Decision, StoreError> {
        self.decide(key, quota, Ask::Spend(cost)).await
    }

    /// Reads the key's budget without spending it or starting its window.
    ///
    /// # Errors
    /// Only during an outage, under [`Outage::Refuse`].
    pub async fn peek(&self, key: &str, quota: &Quota) -> Result<Decision, StoreError> {
        self.decide(key, quota, Ask::Peek).await
    }

    /// Says how many processes share these budgets, this one included, which sets its share in an outage. The number
    /// starts at 1, and 0 counts as 1.
    pub fn set_nodes(&self, nodes: u32) {
        self.shared.nodes.store(nodes.max(1), Ordering::Relaxed);
    }

    /// Whether budgets are shared now, and counts since the store was made.
    pub fn health(&self) -> Health {
        Health {
            sharing: self.shared.session.is_connected(),
            outages: self.shared.session.outages(),
            local_decisions: self.shared.local_decisions.load(Ordering::Relaxed),
        }
    }

    async fn decide(&self, key: &str, quota: &Quota, ask: Ask) -> Result<Decision, StoreError> {
        let call = Call { key: self.shared.session.key(key.as_bytes()), quota: *quota, ask };
        match self.shared.coalescer.decide(call).await {
            Some(decision) => {
                self.count_against_share(key, quota, ask, &decision);
                Ok(decision)
            }
            None => self.decide_alone(key, quota, ask),
        }
    }

    /// What this process admits through Redis also uses up its share, so that an outage is no fresh budget.
    fn count_against_share(&self, key: &str, quota: &Quota, ask: Ask, decision: &Decision) {
        let Shared { outage, nodes, local, .. } = &*self.shared;
        if let (Outage::LocalShare, Ask::Spend(cost), true) = (outage, ask, decision.is_admitted()) {
            let share = quota.share(nodes.load(Ordering::Relaxed));
            let left = local.check(key, &share, cost);
            if !left.is_admitted() {
                let _ = local.check(key, &share, left.remaining());
            }
        }
    }

    fn decide_alone(&self, key: &str, quota: &Quota, ask: Ask) -> Result<Decision, StoreError> {
        let Shared { outage, nodes, local, local_decisions, .. } = &*self.shared;
        let share = quota.share(nodes.load(Ordering::Relaxed));
        // Such a cost will fit again once Redis is back, and nobody can say when that is.
        let only_fits_shared = (share.capacity() + 1..=quota.capacity()).contains(&ask.cost());
        if *outage == Outage::Refuse || only_fits_shared {
            return Err(StoreError::Unavailable);
        }
        let decision = match ask {
            Ask::Peek => local.peek(key, &share),
            Ask::Spend(cost) => {
                local_decisions.fetch_add(1, Ordering::Relaxed);
                local.check(key, &share, cost)
            }
        };
        Ok(Decision { limit: quota.limit(), ..decision })
    }
}

impl fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedisStore").field("health", &self.health()).finish_non_exhaustive()
    }
}
