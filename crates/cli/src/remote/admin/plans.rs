//! `paceline admin plans`.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use paceline_client::Admin;

use super::catalog;
use crate::remote::output::{Printer, note, print};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the plans
    List,
    /// Print the catalog as TOML, ready to edit and apply
    Export,
    /// Create or replace each plan of a TOML catalog. Plans that it leaves out stay as they are
    Apply {
        /// The catalog, or - for standard input
        file: PathBuf,
    },
    /// Delete a plan that no workspace is on
    Delete {
        /// The plan's name
        name: String,
    },
}

impl Command {
    pub async fn run(self, admin: &Admin, printer: Printer) -> Result<()> {
        match self {
            Self::List => printer.list(&admin.plans().await?),
            Self::Export => print(catalog::write(admin.plans().await?)?.trim_end()),
            Self::Apply { file } => apply(admin, &file, printer).await,
            Self::Delete { name } => Ok(admin.delete_plan(&name).await?),
        }
    }
}

async fn apply(admin: &Admin, path: &Path, printer: Printer) -> Result<()> {
    let read = || {
        if path == Path::new("-") { catalog::read(io::stdin()) } else { catalog::read(File::open(path)?) }
    };
    let plans = read().with_context(|| path.display().to_string())?;
    let before = admin.plans().await?;
    let mut applied = Vec::new();
    for plan in &plans {
        let stored = admin.put_plan(plan).await?;
        let verb = match before.iter().find(|old| old.name == plan.name) {
            None => "Created",
            Some(old) if *old == stored => "Kept",
            Some(_) => "Changed",
        };
        note(format!("{verb} the plan {}.", plan.name));
        applied.push(stored);
    }
    printer.list(&applied)
}
