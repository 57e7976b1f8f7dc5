//! Finds the header among a table's first rows.

use super::Hints;
use super::names::{self, Role};
use super::records::{Record, trim};

/// How many rows, blank ones aside, are searched.
pub const SAMPLE_ROWS: usize = 100;
/// Details above a table may hold a URL or two. This many rows with one are the table itself.
const ROWS_OF_DATA: usize = 4;

pub const NOT_FOUND: &str = "found no column of destinations in the first 100 rows. Give it the header `url`, or \
    name it with `--url-column`. Each destination starts with http:// or https://";

#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    /// `None` for a table without a header.
    pub names: Option<Vec<String>>,
    /// Rows that start before this line are not data.
    pub data_line: u64,
    pub evidence: Evidence,
}

/// Ranks one reading of a file against another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Evidence {
    pub known_names: usize,
    pub cells: usize,
}

pub fn holds_url(cell: &str) -> bool {
    let start = trim(cell).as_bytes();
    [b"http://".as_slice(), b"https://"]
        .iter()
        .any(|scheme| start.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme)))
}

pub fn find(rows: &[Record], hints: &Hints) -> Option<Header> {
    match hints.header_line {
        Some(0) => rows.first().map(headerless),
        Some(line) => rows.iter().find(|row| row.line == line).map(|row| named(row, hints)),
        None => by_names(rows, hints).or_else(|| by_first_url(rows, hints)),
    }
}

fn named(row: &Record, hints: &Hints) -> Header {
    let known = |cell: &&str| Role::of(cell).is_some() || is_hinted(cell, hints);
    Header {
        names: Some(row.cells.iter().take(row.width()).map(String::from).collect()),
        data_line: row.line + 1,
        evidence: Evidence { known_names: row.cells.iter().filter(known).count(), cells: row.cells.len() },
    }
}

fn headerless(first: &Record) -> Header {
    let evidence = Evidence { known_names: 0, cells: first.cells.len() };
    Header { names: None, data_line: first.line, evidence }
}

fn is_hinted(cell: &str, hints: &Hints) -> bool {
    hints.columns.iter().any(|name| names::fold(name) == names::fold(cell))
}

/// The row that names a column of destinations, and the most other columns.
fn by_names(rows: &[Record], hints: &Hints) -> Option<Header> {
    let has_url = |row: &&Record| row.cells.iter().any(holds_url);
    let data = rows.iter().filter(has_url).nth(ROWS_OF_DATA - 1).map_or(u64::MAX, |row| row.line);
    let names_destination = |cell: &str| Role::of(cell) == Some(Role::Url) || is_hinted(cell, hints);
    let mut best: Option<(&Record, Header)> = None;
    for row in rows.iter().take_while(|row| row.line < data) {
        let is_data = |(names, _): &(&Record, _)| {
            names.cells.iter().zip(&row.cells).any(|(name, cell)| names_destination(name) && holds_url(cell))
        };
        // A later header, as in two files joined, must not turn these rows into title rows.
        if best.as_ref().is_some_and(is_data) {
            break;
        }
        if !has_url(&row) && row.cells.iter().any(names_destination) {
            let header = named(row, hints);
            if best.as_ref().is_none_or(|(_, best)| header.evidence > best.evidence) {
                best = Some((row, header));
            }
        }
    }
    best.map(|(_, header)| header)
}

/// With names that mean nothing to us, the header is the row above the first destination.
fn by_first_url(rows: &[Record], hints: &Hints) -> Option<Header> {
    let (mut first, column) =
        (rows.iter().enumerate()).find_map(|(index, row)| Some((index, row.cells.iter().position(holds_url)?)))?;
    let cell = |index: usize| rows[index].cells.get(column).unwrap_or_default().trim();
    // A mistyped destination is a bad row, to be reported. Taken for a header it would vanish.
    let mistyped = |cell: &str| cell.contains(":/") || (cell.trim_matches('.').contains('.') && !cell.contains(' '));
    while first > 0 && mistyped(cell(first - 1)) {
        first -= 1;
    }
    // So would first rows that lack one: of the rows that run on above, the highest of the fullest is the header.
    let runs_on = |&above: &usize| {
        above + 1 == first || (rows[above].width() > 1 && rows[above].line + 1 == rows[above + 1].line)
    };
    let could_name = |&above: &usize| {
        !cell(above).is_empty()
            && !cell(above).starts_with("sep=")
            && (rows[above].cells.len() > 1 || rows[first].cells.len() == 1)
    };
    let above = (0..first).rev().take_while(runs_on).filter(could_name).max_by_key(|&above| rows[above].width());
    Some(match above {
        Some(above) => named(&rows[above], hints),
        None => {
            let is_row = |row: &&Record| row.width() > 1 || row.cells.len() == rows[first].cells.len();
            let top = rows[..first].iter().rev().take_while(|row| rows[first].cells.len() > 1 && is_row(row));
            headerless(top.last().unwrap_or(&rows[first]))
        }
    })
}
