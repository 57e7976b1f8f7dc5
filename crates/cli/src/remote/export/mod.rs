//! `paceline export`.

pub mod formula;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use futures_util::TryStreamExt;
use paceline_api::Link;

use super::connection::Caller;
use super::import::tags;
use super::links::Filter;
use super::output::{Destination, Format, Progress, note};

const HEADER: [&str; 12] = [
    "id",
    "short_url",
    "url",
    "slug",
    "domain",
    "title",
    "tags",
    "expires_at",
    "external_id",
    "forward_query",
    "created_at",
    "clicks",
];

#[derive(clap::Args)]
pub struct Export {
    /// The file to write: .csv, .tsv or .jsonl [default: CSV on standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    caller: Caller,
}

impl Export {
    pub async fn run(self) -> Result<()> {
        let format = Format::of(self.out.as_deref(), self.json)?;
        let mut out = Destination::open(self.out.as_deref())?;
        let progress = Progress::new(self.out.is_none());
        let links = self.caller.client_with(progress.pacer())?.links(self.filter.into());
        progress.stage("Exporting", None);

        let mut count = 0_u64;
        let mut links = links.inspect_ok(|_| {
            count += 1;
            progress.advance(1);
        });
        // Fetched before the header is written, so that a refusal does not look like an empty workspace.
        let mut next = links.try_next().await?;
        match format {
            Format::JsonLines => {
                while let Some(link) = next {
                    writeln!(out, "{}", serde_json::to_string(&link)?)?;
                    next = links.try_next().await?;
                }
            }
            Format::Delimited(delimiter) => {
                let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(&mut out);
                writer.write_record(HEADER)?;
                while let Some(link) = next {
                    writer.write_record(cells(link).map(|cell| formula::escape(&cell).into_owned()))?;
                    next = links.try_next().await?;
                }
                writer.flush()?;
            }
        }
        out.finish()?;
        progress.clear();
        note(format!("Links exported: {count}."));
        Ok(())
    }
}

fn cells(link: Link) -> [String; HEADER.len()] {
    [
        link.id,
        link.short_url,
        link.url,
        link.slug,
        link.domain.unwrap_or_default(),
        link.title.unwrap_or_default(),
        tags::write(&link.tags),
        link.expires_at.map(|time| time.to_string()).unwrap_or_default(),
        link.external_id.unwrap_or_default(),
        link.forward_query.to_string(),
        link.created_at.to_string(),
        link.clicks.to_string(),
    ]
}
