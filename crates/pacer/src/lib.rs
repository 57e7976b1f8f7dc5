#![doc = include_str!("../README.md")]
#![doc = include_str!("guide.md")]
#![warn(missing_docs)]

mod account;
mod budget;
mod builder;
mod error;
mod event;
pub mod headers;
mod ledger;
mod middleware;
mod pacer;
mod queue;
mod retry;

pub use account::Account;
pub use budget::Budget;
pub use builder::Builder;
pub use error::Error;
pub use event::Event;
pub use pacer::Pacer;
pub use retry::Cause;
