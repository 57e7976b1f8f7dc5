mod allowance;
mod delete;
mod manage;
mod queries;
mod summary;

pub(crate) use allowance::Ledger;
pub(crate) use delete::erase_some_links;
pub(crate) use manage::create;
pub(crate) use queries::{COLUMNS, exists, find, last_link, lock, read};
pub use summary::WorkspaceSummary;
