//! `paceline admin domains`.

use anyhow::Result;
use paceline_client::Admin;

use super::workspaces::Which;
use crate::remote::output::Printer;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List a workspace's domains
    List(Which),
    /// Give a host to a workspace
    Add(Holding),
    /// Take back a host that has no links
    Remove(Holding),
}

#[derive(clap::Args)]
pub struct Holding {
    #[command(flatten)]
    which: Which,
    /// A host name, such as go.example.com
    host: String,
}

impl Command {
    pub async fn run(self, admin: &Admin, printer: Printer) -> Result<()> {
        match self {
            Self::List(which) => printer.list(&admin.domains(&which.find(admin).await?.id).await?),
            Self::Add(Holding { which, host }) => {
                printer.one(&admin.add_domain(&which.find(admin).await?.id, &host).await?)
            }
            Self::Remove(Holding { which, host }) => {
                Ok(admin.remove_domain(&which.find(admin).await?.id, &host).await?)
            }
        }
    }
}
