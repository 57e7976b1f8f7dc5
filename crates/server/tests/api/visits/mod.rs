//! `/{slug}`.

mod agents;
mod redirects;
