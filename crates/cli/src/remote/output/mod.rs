//! What the commands write: tables, JSON, files and progress.

mod destination;
mod progress;
mod records;

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Result;
use comfy_table::{Table, presets};
use serde::Serialize;

pub use destination::{Destination, Format};
pub use progress::Progress;
pub use records::{Record, or_no_limit, time};

/// A longer cell is cut in a list, where it would pad every other row. One record alone is shown whole.
const CELL_CHARS: usize = 100;

#[derive(Clone, Copy, clap::Args)]
pub struct Printer {
    /// Print JSON in place of a table
    #[arg(long, global = true)]
    pub json: bool,
}

impl Printer {
    /// Prints `value` as JSON, or else what `text` makes.
    pub fn either(self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        print(&if self.json { serde_json::to_string_pretty(value)? } else { text() })
    }

    pub fn one(self, record: &impl Record) -> Result<()> {
        self.either(record, || fields(record.fields()))
    }

    pub fn list<R: Record>(self, records: &[R]) -> Result<()> {
        if records.is_empty() && !self.json {
            note("There are none.");
            return Ok(());
        }
        let listed = |record: &R| record.fields().into_iter().filter(|(name, _)| !R::DETAILS.contains(name));
        self.either(&records, || {
            let header: Vec<_> = listed(&records[0]).map(|(name, _)| name).collect();
            table(&header, records.iter().map(|record| listed(record).map(|(_, value)| value)))
        })
    }
}

pub fn table(header: &[&str], rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>) -> String {
    let cut = |cell: String| match cell.chars().nth(CELL_CHARS) {
        Some(_) => format!("{cell:.CELL_CHARS$}…"),
        None => cell,
    };
    let header = header.iter().map(|name| name.to_uppercase()).collect();
    let rows = rows.into_iter().map(|row| row.into_iter().map(cut).collect());
    align(std::iter::once(header).chain(rows))
}

/// Names and values, one pair a line.
pub fn fields(fields: impl IntoIterator<Item = (&'static str, String)>) -> String {
    align(fields.into_iter().map(|(name, value)| vec![name.into(), value]))
}

fn align(rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.add_rows(rows.map(|row| row.iter().map(|cell| printable(cell)).collect::<Vec<_>>()));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

/// Spells out what would steer a terminal or reorder the text around it.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_control() || matches!(letter, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}') {
            safe.extend(letter.escape_default());
        } else {
            safe.push(letter);
        }
    }
    safe
}

/// A line of data. Unlike `println!`, it does not panic when the reader has left.
pub fn print(text: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{text}")?)
}

/// A line for the person, on standard error. Nobody can be told if that fails.
pub fn note(message: impl Display) {
    let _ = io::stderr().write_all((printable(&message.to_string()) + "\n").as_bytes());
}

/// Whether our own output's reader has left, as `head` does. A connection that breaks is the client's error.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let from_csv = error.downcast_ref().and_then(|error: &csv::Error| match error.kind() {
        csv::ErrorKind::Io(error) => Some(error),
        _ => None,
    });
    from_csv.or(error.downcast_ref()).is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
