//! A typed client for the paceline API that keeps within its budget.
//!
//! Every call goes through a [`Pacer`], which waits when the key's budget is spent and retries what is safe to retry.
//! [`Client`] calls the workspace API with a key, and [`Admin`] the operator's API with the admin token.
//!
//! ```no_run
//! use futures_util::TryStreamExt;
//! use paceline_client::Client;
//! use paceline_client::api::{LinkQuery, NewLink};
//!
//! # async fn example(key: &str) -> Result<(), Box<dyn std::error::Error>> {
//! let client = Client::new("http://127.0.0.1:8080", key)?;
//! let link = client.create_link(&NewLink::to("https://example.com/launch")).await?;
//! println!("{}", link.short_url);
//!
//! let many: Vec<_> = (0..25_000).map(|n| NewLink::to(format!("https://example.com/{n}"))).collect();
//! let results = client.create_many(&many).await?; // Three requests.
//! assert_eq!(results.len(), many.len());
//!
//! let mut links = client.links(LinkQuery::default());
//! while let Some(link) = links.try_next().await? {
//!     println!("{} {}", link.short_url, link.clicks);
//! }
//! # Ok(())
//! # }
//! ```
#![warn(missing_docs)]

mod admin;
mod bulk;
mod client;
mod error;
mod keys;
mod links;
mod reports;
mod transport;
mod webhooks;

pub use admin::Admin;
pub use bulk::Interrupted;
pub use client::Client;
pub use error::Error;
pub use paceline_api as api;
pub use paceline_pacer::{Budget, Event, Pacer};
// Not part of the API: the command line measures workbooks with it.
#[doc(hidden)]
pub use zip;
