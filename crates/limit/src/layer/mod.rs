//! A tower layer that limits any axum, hyper or tonic service.
//!
//! You say what each request is charged to. An admitted request goes on with its [`Decision`](crate::Decision) among
//! its extensions, and its answer gets the budget headers. A refused one gets a 429, or `RESOURCE_EXHAUSTED` if it is
//! gRPC, and never reaches the service.
//!
//! ```
//! use std::time::Duration;
//! use axum::{Router, routing::get};
//! use paceline_limit::{Algorithm, Charge, MemoryStore, Quota, RateLimitLayer};
//!
//! /// What your authentication, in a layer further out, adds to each request.
//! #[derive(Clone)]
//! struct Customer { id: u64 }
//!
//! let quota = Quota::new(Algorithm::SlidingWindow, 600, Duration::from_secs(60))?;
//! let limit = RateLimitLayer::new(MemoryStore::new(), move |request| {
//!     // Requests without a customer share one budget.
//!     let customer = request.extensions.get::<Customer>().map(|customer| customer.id);
//!     Some(Charge::new(customer, quota))
//! });
//! let app: Router = Router::new().route("/", get(async || "Hello")).layer(limit);
//! # Ok::<(), paceline_limit::QuotaError>(())
//! ```
//!
//! For browsers, put a CORS layer outside this one and have it expose [`BUDGET_HEADERS`](crate::BUDGET_HEADERS). Then
//! a page can read the 429, and a preflight spends nothing.

mod body;
mod refusal;
mod service;
mod store;

use std::fmt;
use std::sync::Arc;

use http::request::Parts;
use tower_layer::Layer;

pub use self::body::ResponseBody;
pub use self::service::RateLimit;
pub use self::store::Store;
use crate::{HeaderStyle, Quota};

/// Whose budget a request spends, under which quota, and how much.
#[derive(Clone, Debug)]
#[must_use]
pub struct Charge<K> {
    key: K,
    quota: Quota,
    cost: u32,
    style: HeaderStyle,
}

impl<K> Charge<K> {
    /// A charge of 1, answered with the full headers.
    pub fn new(key: K, quota: Quota) -> Self {
        Self { key, quota, cost: 1, style: HeaderStyle::Full }
    }

    /// Sets the cost. One above the quota's capacity gets a 429 with no `Retry-After`.
    pub fn cost(self, cost: u32) -> Self {
        Self { cost, ..self }
    }

    /// Sets which budget headers the answer carries.
    pub fn headers(self, style: HeaderStyle) -> Self {
        Self { style, ..self }
    }
}

type Tariff<K> = dyn Fn(&Parts) -> Option<Charge<K>> + Send + Sync;

/// Wraps a service in a [`RateLimit`]. Every service that it wraps shares its store.
pub struct RateLimitLayer<T: Store> {
    store: T,
    tariff: Arc<Tariff<T::Key>>,
}

impl<T: Store> RateLimitLayer<T> {
    /// Charges each request as `tariff` says. A request for which it returns `None` is not limited at all.
    pub fn new(store: T, tariff: impl Fn(&Parts) -> Option<Charge<T::Key>> + Send + Sync + 'static) -> Self {
        Self { store, tariff: Arc::new(tariff) }
    }
}

impl<S, T: Store> Layer<S> for RateLimitLayer<T> {
    type Service = RateLimit<S, T>;

    fn layer(&self, inner: S) -> Self::Service {
        RateLimit { inner, limit: self.clone() }
    }
}

impl<T: Store> Clone for RateLimitLayer<T> {
    fn clone(&self) -> Self {
        Self { store: self.store.clone(), tariff: Arc::clone(&self.tariff) }
    }
}

impl<T: Store> fmt::Debug for RateLimitLayer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RateLimitLayer").finish_non_exhaustive()
    }
}
