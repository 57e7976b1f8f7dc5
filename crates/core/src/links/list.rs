//! Finding links: by id, by short URL, and in pages.

use std::time::{Duration, Instant};

use paceline_api::{ApiError, ErrorCode, Link, LinkPage, LinkQuery, OwnedLink, limits};
use paceline_sql::{Tx, params};
use url::Url;

use super::queries::{self, COLUMNS};
use super::record::{Record, State};
use super::slug;
use crate::{Core, LinkId, Result, WorkspaceId, lanes, workspaces};

/// A search that has not filled its page by then returns what it has, with a cursor.
const SEARCH_TIME: Duration = Duration::from_secs(2);
/// How many links one statement looks at, and so how often the time is checked.
const LINKS_PER_STEP: i64 = 50_000;

impl Core {
    pub async fn link(&self, workspace: WorkspaceId, id: LinkId) -> Result<Link> {
        let id = id.within(workspace)?;
        Ok(self.db.read(workspace.lane(), move |tx| queries::live(tx, id)).await?.into_link(&self.origin))
    }

    /// The live link, in any workspace, that a visit to `short_url` would find.
    pub async fn link_at(&self, short_url: &str) -> Result<Option<OwnedLink>> {
        let short_url = short_url.trim();
        let has_scheme = short_url.split_once("://").is_some_and(|(start, _)| !start.contains('/'));
        let url = Url::parse(&if has_scheme { short_url.to_owned() } else { format!("http://{short_url}") })
            .map_err(|_| bad_parameter("short_url", "must be a URL, such as https://go.example.com/promo."))?;
        let domain = self.hosts().await?.domain_of(url.host_str().unwrap_or_default()).to_owned();
        let slugs = slug::meanings(url.path().trim_start_matches('/'));
        let found = self.db.read(lanes::OPERATOR, move |tx| match queries::first_at(tx, &domain, &slugs)? {
            // A deleted workspace's links stay as they were until they are erased.
            Some(link) if link.state == State::Live && workspaces::exists(tx, link.id.workspace())? => Ok(Some(link)),
            _ => Result::<_>::Ok(None),
        });
        let owned = |record: Record| OwnedLink {
            workspace_id: record.id.workspace().to_string(),
            link: record.into_link(&self.origin),
        };
        Ok(found.await?.map(owned))
    }

    /// A page, newest first. Ids rise in commit order, so writes between two pages cause no gap and no repeat.
    pub async fn links(&self, workspace: WorkspaceId, query: LinkQuery) -> Result<LinkPage> {
        let filter = Filter::new(workspace, query)?;
        let (records, next) = self.db.scan(workspace.lane(), move |tx| filter.page(tx)).await?;
        let links = records.into_iter().map(|record| record.into_link(&self.origin)).collect();
        Ok(LinkPage { links, next_cursor: next.map(|id| id.to_string()) })
    }
}

struct Filter {
    workspace: WorkspaceId,
    size: usize,
    before: LinkId,
    tag: Option<String>,
    /// In lower case. Empty matches every link.
    search: String,
    external_id: Option<String>,
}

impl Filter {
    fn new(workspace: WorkspaceId, query: LinkQuery) -> Result<Self, ApiError> {
        let size = query.size.unwrap_or(limits::DEFAULT_PAGE_SIZE);
        if !(1..=limits::PAGE_SIZE).contains(&size) {
            return Err(bad_parameter("size", &format!("must be from 1 to {}.", limits::PAGE_SIZE))
                .with_limit(limits::PAGE_SIZE.into()));
        }
        let before = match query.cursor.as_deref() {
            None | Some("") => workspace.link_bounds().1,
            Some(cursor) => cursor.parse().and_then(|id: LinkId| id.within(workspace)).map_err(|_| {
                bad_parameter("cursor", "is not one of this workspace's. Pass a page's `next_cursor` unchanged.")
            })?,
        };
        for (name, text) in [("tag", &query.tag), ("search", &query.search), ("external_id", &query.external_id)] {
            if text.as_ref().is_some_and(|text| text.contains('\0') || text.chars().nth(limits::SEARCH_CHARS).is_some())
            {
                return Err(bad_parameter(
                    name,
                    &format!("must be at most {} characters, and none of them NUL.", limits::SEARCH_CHARS),
                ));
            }
        }
        let search = query.search.unwrap_or_default().to_lowercase().replace('ς', "σ");
        Ok(Self { workspace, size: size as usize, before, tag: query.tag, search, external_id: query.external_id })
    }

    /// The page's links, and the id that the next page starts below.
    fn page(&self, tx: &mut Tx<'_>) -> Result<(Vec<Record>, Option<LinkId>)> {
        let (mut found, started) = (Vec::new(), Instant::now());
        // Each span is `(after, before)`, without its ends.
        let (mut before, floor) = match &self.external_id {
            None => (workspaces::last_link(tx, self.workspace)?.0 + 1, self.workspace.link(0).0),
            Some(wanted) => {
                let holders = queries::by_external_ids(tx, self.workspace, [wanted.as_str()].into_iter())?;
                let holder = holders.iter().find(|record| record.external_id.as_ref() == Some(wanted));
                holder.map_or((0, 0), |record| (record.id.0 + 1, record.id.0 - 1))
            }
        };
        before = before.min(self.before.0);
        while before - 1 > floor {
            if started.elapsed() > SEARCH_TIME {
                return Ok((found, Some(LinkId(before))));
            }
            let after = (before - 1 - LINKS_PER_STEP).max(floor);
            found.extend(self.between(tx, after, before, self.size + 1 - found.len())?);
            if found.len() > self.size {
                found.truncate(self.size);
                let last = found.last().map(|record| record.id);
                return Ok((found, last));
            }
            before = after + 1;
        }
        Ok((found, None))
    }

    fn between(&self, tx: &mut Tx<'_>, after: i64, before: i64, most: usize) -> Result<Vec<Record>> {
        let (source, order) = match self.tag {
            None => ("links WHERE $4 = ''", "id"),
            Some(_) => (
                "link_tags CROSS JOIN links WHERE id = link_id AND tag = $4 AND link_id > $1 AND link_id < $2",
                "link_id",
            ),
        };
        let sql = format!(
            "SELECT {COLUMNS} FROM {source} AND id > $1 AND id < $2 AND state = 0
                AND ($5 = '' OR contains_folded(slug, $5) OR contains_folded(url, $5) OR contains_folded(title, $5))
            ORDER BY {order} DESC LIMIT $3"
        );
        let tag = self.tag.as_deref().unwrap_or_default();
        Ok(tx.all(&sql, &params![after, before, most, tag, self.search], queries::read)?)
    }
}

fn bad_parameter(name: &str, rule: &str) -> ApiError {
    ApiError::new(ErrorCode::InvalidRequest, format!("`{name}` {rule}")).in_field(name)
}
