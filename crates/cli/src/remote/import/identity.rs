//! Names a row that has no name of its own, so that a second run finds the link that the first one made.
//!
//! Links already made are found by these names: changing how they are derived would make every job start afresh.

use std::collections::HashMap;

use jiff::tz::TimeZone;
use sha2::{Digest, Sha256};

use super::cells::count;
use super::cells::date::{DateOrder, Written};
use super::columns::Columns;
use super::layout::names::{Role, fold};
use super::layout::records::trim;
use super::read::Row;

pub struct Identities {
    job: String,
    date_order: Option<DateOrder>,
    /// Each column's name and meaning, sorted by name so that the columns' order plays no part. They come from the
    /// header alone, so that other options on a second run do not make other links.
    columns: Vec<(String, Option<Role>, usize)>,
    seen: HashMap<[u8; 12], u32>,
}

impl Identities {
    pub fn new(job: &str, columns: &Columns, date_order: Option<DateOrder>, rows: u64) -> Self {
        let describe = |(column, name): (usize, &String)| (fold(name), Role::of(name), column);
        let mut columns: Vec<_> = columns.names[..columns.own].iter().enumerate().map(describe).collect();
        columns.sort_by(|a, b| a.0.cmp(&b.0));
        // Growing would hold the old table and the new at once.
        Self { job: job.into(), date_order, columns, seen: HashMap::with_capacity(rows as usize) }
    }

    /// The `external_id` of the next row.
    pub fn next(&mut self, row: &Row, url: &str) -> String {
        let mut hash = Sha256::new();
        let mut add = |text: &str| {
            hash.update((text.len() as u32).to_le_bytes());
            hash.update(text);
        };
        add(&self.job);
        // In a sheet, the destination need not be any cell's text.
        add(url);
        for (name, role, column) in &self.columns {
            let text = trim(row.cell(*column));
            if !text.is_empty() && text != url {
                add(name);
                add(self.respelled(*role, text).as_deref().unwrap_or(text));
            }
        }
        let mut digest = [0; 16];
        digest[4..].copy_from_slice(&hash.finalize()[..12]);
        let [_, _, _, _, key @ ..] = digest;
        let count = self.seen.entry(key).or_default();
        *count += 1;
        format!("import-{:024x}-{count}", u128::from_be_bytes(digest))
    }

    /// A spreadsheet saves dates and numbers in its own spelling, and drops the seconds.
    fn respelled(&self, role: Option<Role>, text: &str) -> Option<String> {
        match role? {
            Role::Clicks => Some(count::parse(text)?.to_string()),
            Role::CreatedAt | Role::ExpiresAt => {
                let time = Written::parse(text)?.resolve(self.date_order, &TimeZone::UTC)?;
                Some((time.as_second() / 60).to_string())
            }
            _ => None,
        }
    }
}
