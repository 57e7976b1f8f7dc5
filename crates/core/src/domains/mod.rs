//! Hosts: the server's own origin, and the domains that the operator gives to workspaces.

mod hosts;
mod manage;
mod origin;

pub use hosts::Hosts;
pub(crate) use hosts::KnownHosts;
pub(crate) use manage::{normalise, of_workspace};
pub use origin::Origin;
