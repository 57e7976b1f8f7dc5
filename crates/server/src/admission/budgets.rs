//! A plan's rate limit, as the limiter's quota in this node's store.

use std::time::Duration;

use bytes::Bytes;
use paceline_api::{self as api, ErrorCode, RateLimit};
use paceline_core::KeyId;
use paceline_limit::{
    Algorithm, Clock, ConnectError, Decision, Handle, HeaderStyle, MemoryStore, Quota, QuotaError, RedisStore,
    StoreError,
};

use crate::RedisConfig;
use crate::reply::{Refusal, Reply};

pub(crate) enum Budgets {
    Memory(MemoryStore<KeyId>),
    Redis(RedisStore),
}

/// One key's budget.
pub(crate) struct Budget {
    pub(super) quota: Quota,
    pub(super) style: HeaderStyle,
    pub(super) refusal: Bytes,
    place: Place,
}

enum Place {
    Memory(Handle),
    Redis(RedisStore, String),
}

impl Budgets {
    pub(crate) async fn open(redis: Option<RedisConfig>, clock: Clock) -> Result<Self, ConnectError> {
        let Some(redis) = redis else { return Ok(Self::Memory(MemoryStore::with_clock(clock))) };
        let mut store = RedisStore::builder(redis.url).outage(redis.outage);
        if let Some(pem) = redis.certificate_authority {
            store = store.certificate_authority(pem);
        }
        store.connect().await.map(Self::Redis)
    }

    pub(crate) fn redis(&self) -> Option<&RedisStore> {
        match self {
            Self::Memory(_) => None,
            Self::Redis(store) => Some(store),
        }
    }

    /// Reads a key's budget without spending it. `None` while Redis is out of reach, when no node knows the whole.
    pub(crate) async fn peek(&self, key: KeyId, limit: &RateLimit) -> Option<Decision> {
        let quota = quota(limit).ok()?;
        match self {
            Self::Memory(store) => Some(store.peek(&key, &quota)),
            Self::Redis(store) => store.peek(&key.to_string(), &quota).await.ok().filter(|_| store.health().sharing),
        }
    }

    pub(super) fn of(&self, key: KeyId, limit: &RateLimit) -> Reply<Budget> {
        let quota = quota(limit).map_err(Refusal::internal)?;
        let style = match limit.headers {
            api::HeaderStyle::Full => HeaderStyle::Full,
            api::HeaderStyle::Minimal => HeaderStyle::Minimal,
        };
        let place = match self {
            Self::Memory(store) => Place::Memory(store.handle(key)),
            Self::Redis(store) => Place::Redis(store.clone(), key.to_string()),
        };
        Ok(Budget { refusal: paceline_limit::refusal_body(&quota), quota, style, place })
    }
}

impl Budget {
    pub(super) async fn spend(&self) -> Reply<Decision> {
        match &self.place {
            Place::Memory(handle) => Ok(handle.check(&self.quota, 1)),
            Place::Redis(store, key) => Box::pin(store.check(key, &self.quota, 1)).await.map_err(unchecked),
        }
    }
}

fn unchecked(_: StoreError) -> Refusal {
    let message = "The budget cannot be checked while Redis is out of reach. Nothing was written. Try again shortly.";
    Refusal::new(ErrorCode::Unavailable, message)
}

fn quota(limit: &RateLimit) -> Result<Quota, QuotaError> {
    let algorithm = match limit.algorithm {
        api::Algorithm::FixedWindow => Algorithm::FixedWindow,
        api::Algorithm::SlidingWindow => Algorithm::SlidingWindow,
        api::Algorithm::TokenBucket => Algorithm::TokenBucket,
    };
    let quota = Quota::new(algorithm, limit.requests, Duration::from_secs(limit.window_seconds.into()))?;
    limit.burst.map_or(Ok(quota), |burst| quota.with_burst(burst))
}
