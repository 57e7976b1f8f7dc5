//! Reads what callers send, within the stated limits, and names what is wrong with it.

mod body;
mod bulk;
mod json;
mod target;
mod unread;

pub(crate) use body::Upload;
pub(crate) use bulk::{BulkTurns, bulk_rows};
pub(crate) use json::{JsonBody, parse_object};
pub(crate) use target::{Id, Query, Segments};
pub(crate) use unread::settle_body;
