//! The HTTP API, through a real connection, on SQLite with memory and on PostgreSQL with Redis.

mod admin;
mod admission;
mod input;
mod public;
mod rig;
mod v1;
mod visits;
