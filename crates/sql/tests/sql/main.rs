//! The promises of the transaction handle, on both databases.

mod migrations;
mod rig;
mod transactions;
mod waiting;
