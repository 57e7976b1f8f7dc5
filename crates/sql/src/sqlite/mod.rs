mod driver;
mod file;
mod folded;

pub(crate) use driver::{Access, Sqlite, column};
pub use file::backup;
pub(crate) use file::{claim, expect_ours, stamp};
