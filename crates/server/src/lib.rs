//! The HTTP server of the paceline link service: listener, admission, routes, pages and background jobs.

mod admission;
mod app;
mod config;
mod console;
mod cors;
mod dispatch;
mod docs;
mod input;
mod jobs;
mod listener;
mod metrics;
mod pages;
mod qr;
mod redirect;
mod reply;
mod routes;
mod server;
mod webhooks;

pub use config::{Clocks, Config, RedisConfig};
pub use cors::CorsOrigin;
pub use ipnet::IpNet;
pub use paceline_core::{Location, NewSecrets, Origin, backup, copy_to_postgres};
pub use paceline_limit::Outage;
pub use server::{Error, Server};
