#![doc = include_str!("../README.md")]
#![doc = include_str!("guide.md")]
#![warn(missing_docs)]

mod algorithm;
mod clock;
mod decision;
#[cfg(feature = "http")]
mod headers;
#[cfg(feature = "tower")]
pub mod layer;
mod memory;
mod quota;
#[cfg(feature = "redis")]
mod redis;

pub use clock::Clock;
pub use decision::{Decision, Outcome};
#[cfg(feature = "http")]
pub use headers::{BUDGET_HEADERS, HeaderStyle, refusal_body, write_headers};
#[cfg(feature = "tower")]
pub use layer::{Charge, RateLimitLayer};
pub use memory::{Handle, MemoryStore};
pub use quota::{Algorithm, Quota, QuotaError};
#[cfg(feature = "redis")]
pub use redis::{ConnectError, Health, Outage, RedisStore, RedisStoreBuilder, StoreError};
