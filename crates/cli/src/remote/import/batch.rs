//! Groups rows into what one request can carry.

use anyhow::Result;
use paceline_api::{ApiError, NewLink, limits};

use super::identity::Identities;
use super::mapping::Mapping;
use super::read::Row;

/// Half a request's bytes, which leaves room for JSON's names and escapes.
const CELL_BYTES: usize = limits::BULK_BYTES / 2;
/// Bad rows take no room in a request, but do in memory.
const ROWS: usize = 2 * limits::BULK_ROWS;

#[derive(Default)]
pub struct Batch {
    /// Each row, with how many of `links` are its own, or why it has none.
    pub rows: Vec<(Row, Result<usize, Box<ApiError>>)>,
    pub links: Vec<NewLink>,
}

/// How full the current batch is.
#[derive(Default)]
pub struct Fill {
    pub links: usize,
    rows: usize,
    bytes: usize,
}

impl Fill {
    /// Counts a row in, and says whether it starts a new batch.
    pub fn add(&mut self, row: &Row, links: usize) -> bool {
        let cells = &row.record.cells;
        let bytes = cells.as_slice().len() + cells.len() * size_of::<usize>();
        let full = self.links + links > limits::BULK_ROWS || self.rows == ROWS || self.bytes + bytes > CELL_BYTES;
        if full {
            *self = Self::default();
        }
        self.links += links;
        self.rows += 1;
        self.bytes += bytes;
        full
    }
}

/// Hands batches to `deliver`, until it answers false.
pub fn each_batch(
    rows: impl Iterator<Item = Result<Row>>,
    mapping: &Mapping,
    mut identities: Identities,
    mut deliver: impl FnMut(Batch) -> bool,
) -> Result<()> {
    let mut batch = Batch::default();
    let mut fill = Fill::default();
    for row in rows {
        let row = row?;
        let links = mapping.links(&row).map(|wanted| wanted.links).map_err(Box::new);
        if fill.add(&row, links.as_ref().map_or(0, Vec::len)) && !deliver(std::mem::take(&mut batch)) {
            return Ok(());
        }
        let count = links.map(|mut links| {
            // A slug is a name too: the server knows it again when it comes with the same destination.
            if let [link @ NewLink { slug: None, external_id: None, .. }] = &mut links[..] {
                link.external_id = Some(identities.next(&row, &link.url));
            }
            let count = links.len();
            batch.links.append(&mut links);
            count
        });
        batch.rows.push((row, count));
    }
    deliver(batch);
    Ok(())
}
