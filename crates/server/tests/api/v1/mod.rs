//! `/api/v1/`.

mod allowance;
mod clicks;
mod key_cap;
mod keys;
mod links;
mod usage;
mod webhooks;
