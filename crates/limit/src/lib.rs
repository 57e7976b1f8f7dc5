//! Exact rate limiting with a quota per call, in memory or on Redis.
#![warn(missing_docs)]

mod algorithm;
mod clock;
mod decision;
#[cfg(feature = "http")]
mod headers;
mod memory;
mod quota;

pub use clock::Clock;
pub use decision::{Decision, Outcome};
#[cfg(feature = "http")]
pub use headers::{BUDGET_HEADERS, HeaderStyle, refusal_body, write_headers};
pub use memory::{Handle, MemoryStore};
pub use quota::{Algorithm, Quota, QuotaError};
