//! What stands before every route.

mod budget;
mod cors;
mod credentials;
mod steps;
mod windows;
