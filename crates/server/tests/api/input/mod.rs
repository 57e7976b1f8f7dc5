//! Malformed and oversized requests.

mod json;
mod limits;
