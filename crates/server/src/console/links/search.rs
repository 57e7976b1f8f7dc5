use askama::Template;
use axum::extract::State;
use axum::response::Response;
use jiff::Timestamp;
use paceline_api::{Link, LinkQuery, limits};
use paceline_core::{Found, WorkspaceId};
use serde::Deserialize;

use crate::app::{App, AppState};
use crate::console::paging::address;
use crate::console::workspaces::Standing;
use crate::input::{Id, Query};
use crate::pages::{Count, Moment, Terms, show};
use crate::reply::Reply;

#[derive(Deserialize)]
pub(crate) struct Search {
    search: Option<String>,
    cursor: Option<String>,
}

struct Results {
    search: String,
    /// Each with its workspace's name, where there may be several.
    links: Vec<(Link, String)>,
    first: Option<String>,
    next: Option<String>,
    ran_out_of_time: bool,
    now: Timestamp,
}

#[derive(Template)]
#[template(path = "console/links/everywhere.html")]
struct Everywhere {
    results: Results,
}

#[derive(Template)]
#[template(path = "console/links/of_workspace.html")]
struct OfWorkspace {
    standing: Standing,
    results: Results,
}

pub(crate) async fn everywhere(State(app): AppState, Query(search): Query<Search>) -> Reply<Response> {
    let cursor = search.cursor.as_deref().map(str::parse).transpose()?;
    let found = match search.short_link(&app).await {
        Some((link, owner)) => Found { links: vec![(link, app.core.workspace(owner).await?.name)], next_cursor: None },
        None => app.core.links_everywhere(search.text(), cursor).await?,
    };
    Ok(show(&Everywhere { results: search.results(&app, "/console/links", found) }))
}

pub(crate) async fn of_workspace(
    State(app): AppState,
    Id(workspace): Id<WorkspaceId>,
    Query(search): Query<Search>,
) -> Reply<Response> {
    let standing = Standing::of(&app, workspace).await?;
    let (links, next_cursor) = match search.short_link(&app).await {
        Some((link, owner)) if owner == workspace => (vec![link], None),
        _ => {
            let query = LinkQuery { search: search.text(), cursor: search.cursor.clone(), ..LinkQuery::default() };
            let page = app.core.links_promptly(workspace, query).await?;
            (page.links, page.next_cursor)
        }
    };
    let found = Found { links: links.into_iter().map(|link| (link, String::new())).collect(), next_cursor };
    let results = search.results(&app, &format!("{}/links", standing.path), found);
    Ok(show(&OfWorkspace { standing, results }))
}

impl Search {
    fn text(&self) -> Option<String> {
        self.search.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)
    }

    /// The link whose short URL was pasted. Any host reaches a link without a domain, so `example.com/pricing` would
    /// find the slug `pricing` and hide the links that lead there: the host must be the link's own.
    async fn short_link(&self, app: &App) -> Option<(Link, WorkspaceId)> {
        let text = self.text()?;
        let owned = app.core.link_at(&text).await.ok()??;
        let (_, host) = owned.link.short_url.rsplit_once('/')?.0.split_once("://")?;
        let typed_host = text.split_once("://").map_or(&*text, |(_, rest)| rest).split('/').next()?;
        typed_host.eq_ignore_ascii_case(host).then_some(())?;
        Some((owned.link, owned.workspace_id.parse().ok()?))
    }

    fn results(&self, app: &App, path: &str, Found { links, next_cursor }: Found) -> Results {
        let search = self.text().unwrap_or_default();
        let from = |cursor: &str| address(path, &[("search", &search), ("cursor", cursor)]);
        Results {
            first: self.cursor.as_ref().map(|_| from("")),
            next: next_cursor.as_deref().map(from),
            ran_out_of_time: next_cursor.is_some() && links.len() < limits::DEFAULT_PAGE_SIZE as usize,
            now: app.core.clock().now(),
            search,
            links,
        }
    }
}
