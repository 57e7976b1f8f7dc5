//! What the layer needs from a store.

use std::future::ready;
use std::hash::Hash;

use crate::{Decision, MemoryStore, Quota};

/// A place that keeps budgets: a [`MemoryStore`] with any key, or a `RedisStore` with `String` keys.
pub trait Store: Clone + Send + Sync + 'static {
    /// What names a budget.
    type Key: Send + 'static;

    /// Spends `cost` if it fits. `None` means that the store cannot say just now, and gets the caller a 503.
    fn charge(&self, key: Self::Key, quota: Quota, cost: u32) -> impl Future<Output = Option<Decision>> + Send;
}

impl<K: Hash + Eq + Clone + Send + 'static> Store for MemoryStore<K> {
    type Key = K;

    fn charge(&self, key: K, quota: Quota, cost: u32) -> impl Future<Output = Option<Decision>> {
        ready(Some(self.check(&key, &quota, cost)))
    }
}

#[cfg(feature = "redis")]
impl Store for crate::RedisStore {
    type Key = String;

    async fn charge(&self, key: String, quota: Quota, cost: u32) -> Option<Decision> {
        self.check(&key, &quota, cost).await.ok()
    }
}
