//! The output: each row as it came, then its short URL and its error.

use std::io::Write;

use anyhow::Result;
use paceline_api::{ApiError, BulkResult};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::columns::Columns;
use super::read::Row;
use crate::remote::output::{Destination, Format, Progress};

pub struct Answered {
    pub rows: Vec<(Row, Result<usize, Box<ApiError>>)>,
    /// For the rows' links in order, as far as the server got.
    pub results: Vec<BulkResult>,
    /// The error of the rows past that.
    pub excuse: &'static str,
}

#[derive(Default)]
pub struct Tally {
    rows: u64,
    new: u64,
    reused: u64,
    /// Rows that lack a link, for whatever reason.
    pub failed: u64,
    pub unanswered: u64,
    pub first_unanswered: Option<u64>,
}

pub struct Results {
    sink: Sink,
    header: Vec<String>,
    tally: Tally,
    progress: Progress,
}

enum Sink {
    Delimited(Box<csv::Writer<Destination>>),
    /// With the columns whose cells are JSON text already.
    JsonLines(Destination, Vec<bool>),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Value<'a> {
    Text(&'a str),
    Literal(&'a RawValue),
}

impl Results {
    pub fn start(
        out: Destination,
        format: Format,
        columns: &Columns,
        literals: Option<Vec<bool>>,
        progress: Progress,
    ) -> Result<Self> {
        let mut header = columns.names.clone();
        header.push(unused("short_url", &header));
        // An object cannot hold one key twice.
        header.push(if format == Format::JsonLines { unused("error", &header) } else { "error".into() });
        let sink = match format {
            Format::JsonLines => {
                let mut literals = literals.unwrap_or_default();
                literals.truncate(columns.names.len());
                Sink::JsonLines(out, literals)
            }
            Format::Delimited(delimiter) => {
                let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(out);
                writer.write_record(&header)?;
                Sink::Delimited(Box::new(writer))
            }
        };
        Ok(Self { sink, header, tally: Tally::default(), progress })
    }

    pub fn write(&mut self, Answered { rows, results, excuse }: Answered) -> Result<()> {
        let mut rest = &results[..];
        let mut complaints = Vec::new();
        for (row, links) in &rows {
            let count = *links.as_ref().unwrap_or(&0);
            let own = rest.split_off(..count.min(rest.len())).unwrap_or_default();
            let (short_url, refusal) = self.tally.count(own);
            if let Some(refusal) = refusal.or(links.as_ref().err().map(Box::as_ref)) {
                complaints.push(complaint(row.record.line, refusal));
                self.row(row, "", &format!("{}: {}", refusal.error, refusal.message))?;
            } else if own.len() < count {
                self.tally.unanswered += 1;
                self.tally.first_unanswered.get_or_insert(row.record.line);
                self.row(row, "", excuse)?;
            } else {
                self.row(row, short_url, "")?;
            }
        }
        self.progress.notes(complaints);
        self.progress.advance(rows.len() as u64);
        Ok(())
    }

    fn row(&mut self, row: &Row, short_url: &str, error: &str) -> Result<()> {
        self.tally.rows += 1;
        self.tally.failed += u64::from(!error.is_empty());
        let cells = (0..self.header.len() - 2).map(|column| row.cell(column)).chain([short_url, error]);
        match &mut self.sink {
            Sink::Delimited(writer) => writer.write_record(cells)?,
            Sink::JsonLines(out, literals) => {
                let values = cells.enumerate().map(|(column, cell)| {
                    let is_literal = literals.get(column) == Some(&true) && row.extras.fault.is_none();
                    let literal = is_literal.then(|| serde_json::from_str(if cell.is_empty() { "null" } else { cell }));
                    literal.and_then(Result::ok).map_or(Value::Text(cell), Value::Literal)
                });
                let mut line = Vec::new();
                serde_json::Serializer::new(&mut line).collect_map(self.header.iter().zip(values))?;
                line.push(b'\n');
                out.write_all(&line)?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Tally> {
        match self.sink {
            Sink::Delimited(writer) => writer.into_inner().map_err(|error| error.into_error())?.finish()?,
            Sink::JsonLines(out, _) => out.finish()?,
        }
        Ok(self.tally)
    }
}

fn unused(name: &str, header: &[String]) -> String {
    let mut name = name.to_string();
    while header.iter().any(|taken| taken.trim().eq_ignore_ascii_case(&name)) {
        name.insert_str(0, "new_");
    }
    name
}

pub fn complaint(line: u64, error: &ApiError) -> String {
    format!("line {line}: {} ({})", error.message, error.error)
}

impl Tally {
    /// Counts one row's results, and gives its last short URL and its first refusal.
    fn count<'a>(&mut self, results: &'a [BulkResult]) -> (&'a str, Option<&'a ApiError>) {
        let (mut short_url, mut refusal) = ("", None);
        for result in results {
            match result {
                BulkResult::Created { link } => (self.new, short_url) = (self.new + 1, &link.short_url),
                BulkResult::Existing { link } => (self.reused, short_url) = (self.reused + 1, &link.short_url),
                BulkResult::Failed(error) => refusal = refusal.or(Some(error)),
            }
        }
        (short_url, refusal)
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { rows, new, reused, failed, .. } = self;
        let plural = if *rows == 1 { "" } else { "s" };
        write!(formatter, "{rows} row{plural}: {new} new, {reused} reused, {failed} failed.")
    }
}
