mod access;
mod manage;
mod manager;
mod queries;

pub use access::Access;
pub(crate) use manage::mint;
pub use manager::KeyManager;
pub(crate) use queries::{COLUMNS, read};
