//! `paceline admin keys`.

use anyhow::Result;
use paceline_client::Admin;

use super::workspaces::Which;
use crate::remote::keys::{Mint, Rotate};
use crate::remote::output::Printer;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List a workspace's keys
    List(Which),
    /// Mint a key for a workspace and show its secret, this once
    Create {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        mint: Mint,
    },
    /// Give a key a new secret. It keeps its id and its budget
    Rotate(Rotate),
    /// Revoke a key for good
    Revoke {
        /// The key's id
        id: String,
    },
}

impl Command {
    pub async fn run(self, admin: &Admin, printer: Printer) -> Result<()> {
        match self {
            Self::List(which) => printer.list(&admin.keys(&which.find(admin).await?.id).await?),
            Self::Create { which, mint } => {
                printer.one(&admin.create_key(&which.find(admin).await?.id, &mint.into()).await?)
            }
            Self::Rotate(rotate) => printer.one(&admin.rotate_key(&rotate.id, rotate.rotation()).await?),
            Self::Revoke { id } => Ok(admin.revoke_key(&id).await?),
        }
    }
}
