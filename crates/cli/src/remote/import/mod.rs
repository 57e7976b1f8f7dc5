//! `paceline import`: read the file, settle what it means, then stream it to the server.

mod allowance;
mod answers;
mod batch;
mod cells;
mod columns;
mod dry_run;
mod identity;
mod layout;
mod mapping;
mod options;
mod read;
mod results;
mod run;
mod scan;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use paceline_api::Scope;

use super::connection::Caller;
use super::output::{Destination, Format, Progress};
pub use cells::{count, short_link, tags};
use columns::Columns;
use mapping::{Mapping, Text};
use options::Options;
use read::Table;

#[derive(clap::Args)]
pub struct Import {
    /// The file to read, or - for standard input
    file: PathBuf,
    /// Where to write the rows with their short URLs: .csv, .tsv or .jsonl [default: CSV on standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write JSON Lines, or with --dry-run a JSON report
    #[arg(long)]
    json: bool,
    /// Create nothing: report the columns, the bad rows, and the requests, time and allowance needed
    #[arg(long)]
    dry_run: bool,
    /// A name for the job. Running a job again reuses its links, and a new name makes fresh ones
    #[arg(long, value_name = "NAME", default_value = "default")]
    job: String,
    /// A tag to add to every new link. Repeat it for several
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// One of the workspace's domains, for the rows that name none of them
    #[arg(long, value_name = "HOST")]
    domain: Option<String>,
    #[command(flatten)]
    caller: Caller,
    #[command(flatten)]
    options: Options,
}

impl Import {
    pub async fn run(self) -> Result<ExitCode> {
        let progress = Progress::new(self.out.is_none() && !self.dry_run);
        let complete = self.work(&progress).await;
        progress.clear();
        Ok(if complete? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// Whether every row has a link or, in a dry run, can have one.
    async fn work(self, progress: &Progress) -> Result<bool> {
        let client = self.caller.client_with(progress.pacer())?;
        let format = Format::of(self.out.as_deref(), self.json)?;
        let overwrites = is_same_file(&self.file, self.out.as_deref().unwrap_or(Path::new("-")));
        ensure!(!overwrites, "the output would overwrite the input. Name another file with `--out`");
        let out = Destination::open(self.out.as_deref())?;

        progress.stage("Reading", None);
        let name = if self.file == Path::new("-") { Path::new("standard input") } else { &self.file };
        let (table, mut mapping) = self.understand().with_context(|| name.display().to_string())?;

        let me = client.me().await?;
        ensure!(me.key.scopes.contains(&Scope::LinksWrite), "this key lacks the scope links:write, which import needs");
        mapping.domains = me.domains.clone();
        if let Some(host) = &self.domain {
            let held = short_link::held(host, &me.domains)
                .with_context(|| format!("`{host}` is not one of the workspace's domains. The operator can add it"))?;
            mapping.default_domain = Some(held.clone());
        }
        if self.dry_run {
            return dry_run::report(&table, &mapping, &me, client.budget(), progress, self.json);
        }
        let job = run::Job { table, mapping, name: self.job, allowance: me.allowance };
        job.run(client, out, format, progress).await
    }

    fn understand(&self) -> Result<(Table, Mapping)> {
        let table = read::read(&self.file, &self.options)?;
        let columns = Columns::assign(&table, &self.options.columns)?;
        let is_our_export = columns.has("shorturl") && columns.has("forwardquery");
        let mut mapping = Mapping {
            text: match (is_our_export, table.literals.is_some()) {
                (false, _) => Text::Trimmed,
                (true, false) => Text::Escaped,
                (true, true) => Text::Exact,
            },
            columns,
            date_order: self.options.date_order,
            zone: self.options.timezone.clone(),
            hyperlinks: self.options.hyperlinks,
            domains: Vec::new(),
            default_domain: None,
            tags: self.tags.clone(),
        };
        scan::settle(&table, &mut mapping)?;
        Ok((table, mapping))
    }
}

/// Sees through links of both kinds, and through a shell's `<` and `>>`.
#[cfg(unix)]
fn is_same_file(input: &Path, output: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;

    let identity = |path: &Path, stream: &str| {
        let file = std::fs::metadata(if path == Path::new("-") { Path::new(stream) } else { path }).ok()?;
        file.is_file().then(|| (file.dev(), file.ino()))
    };
    identity(input, "/dev/stdin").is_some_and(|input| identity(output, "/dev/stdout") == Some(input))
}

#[cfg(not(unix))]
fn is_same_file(input: &Path, output: &Path) -> bool {
    input.canonicalize().is_ok_and(|input| output.canonicalize().is_ok_and(|output| input == output))
}
