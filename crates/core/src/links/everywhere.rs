//! The operator's search, over every workspace.

use std::time::{Duration, Instant};

use paceline_api::{Link, LinkQuery, limits};
use paceline_sql::params;

use crate::{Core, LinkId, Result, WorkspaceId, lanes};

/// No further workspace is begun after this. Each one's own search has a deadline too.
const SEARCH_TIME: Duration = Duration::from_secs(1);

/// A page of links, each with its workspace's name.
#[derive(Default)]
pub struct Found {
    pub links: Vec<(Link, String)>,
    /// A search that runs out of time gives a short page, and goes on from here.
    pub next_cursor: Option<String>,
}

impl Core {
    /// The newest workspace first, and its newest links first. Without `search`, every link matches.
    pub async fn links_everywhere(&self, search: Option<String>, cursor: Option<LinkId>) -> Result<Found> {
        let (mut found, started) = (Found::default(), Instant::now());
        let first = cursor.map_or(WorkspaceId::LAST, LinkId::workspace);
        let sql = "SELECT id, name FROM workspaces WHERE links_ever > 0 AND id <= $1 ORDER BY id DESC";
        let workspaces = self.db.scan(lanes::OPERATOR, move |tx| {
            tx.all(sql, &params![first], |row| Ok((row.get::<WorkspaceId>(0)?, row.get::<String>(1)?)))
        });
        for (index, (workspace, name)) in workspaces.await?.into_iter().enumerate() {
            let before = cursor.filter(|_| workspace == first).unwrap_or(workspace.link_bounds().1);
            let (cursor, room) = (Some(before.to_string()), limits::DEFAULT_PAGE_SIZE - found.links.len() as u32);
            if room == 0 || (index > 0 && started.elapsed() > SEARCH_TIME) {
                return Ok(Found { next_cursor: cursor, ..found });
            }
            let query = LinkQuery { size: Some(room), cursor, search: search.clone(), ..LinkQuery::default() };
            let page = self.links(workspace, query).await?;
            found.links.extend(page.links.into_iter().map(|link| (link, name.clone())));
            if page.next_cursor.is_some() {
                return Ok(Found { next_cursor: page.next_cursor, ..found });
            }
        }
        Ok(found)
    }
}
