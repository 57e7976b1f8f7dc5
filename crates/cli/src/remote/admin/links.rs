//! `paceline admin links`.

use anyhow::{Context, Result};
use paceline_client::Admin;

use crate::remote::output::Printer;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the link behind a short URL, and its workspace
    Find {
        /// The short URL, as it was reported
        short_url: String,
    },
    /// Take a link down. Its short URL answers 410 from then on
    Delete {
        /// The link's id, as `find` shows it
        id: String,
    },
}

impl Command {
    pub async fn run(self, admin: &Admin, printer: Printer) -> Result<()> {
        match self {
            Self::Find { short_url } => {
                let links = admin.find_links(&short_url).await?;
                printer.one(links.first().with_context(|| format!("there is no link at {short_url}"))?)
            }
            Self::Delete { id } => Ok(admin.delete_link(&id).await?),
        }
    }
}
