mod detail;
mod manage;

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use futures_util::future::join_all;
use paceline_api::{ApiError, Key, Scope};
use paceline_core::{KeyId, WorkspaceId};
use serde::Deserialize;

pub(super) use self::detail::{detail, peak_percent};
pub(super) use self::manage::{mint, revoke, rotate};
use super::gauge::Gauge;
use super::paging::Paged;
use super::workspaces::Standing;
use crate::app::{App, AppState};
use crate::input::{Id, Query};
use crate::pages::{Count, Moment, Terms, show};
use crate::reply::Reply;

#[derive(Deserialize)]
pub(super) struct Place {
    page: Option<usize>,
}

#[derive(Template)]
#[template(path = "console/keys/list.html")]
struct List {
    standing: Standing,
    page: Paged<Key>,
    /// One for each row.
    gauges: Vec<Option<Gauge>>,
}

pub(super) async fn list(
    State(app): AppState,
    Id(workspace): Id<WorkspaceId>,
    Query(place): Query<Place>,
) -> Reply<Response> {
    let (standing, now) = (Standing::of(&app, workspace).await?, app.core.clock().now());
    let mut keys = app.core.keys(workspace).await?;
    keys.sort_by_key(|key| !key.is_live(now));
    let page = Paged::of(keys, place.page, &[]);
    let gauges = join_all(page.rows.iter().map(|key| gauge(&app, &standing, key))).await;
    Ok(show(&List { standing, page, gauges }))
}

/// A key that has ended has none.
async fn gauge(app: &App, standing: &Standing, key: &Key) -> Option<Gauge> {
    let id = key.id.parse().ok().filter(|_| key.is_live(app.core.clock().now()))?;
    Some(Gauge::of_budget(app, id, &standing.plan).await)
}

/// The key that a page's address names.
struct Named {
    standing: Standing,
    id: KeyId,
    key: Key,
    path: String,
}

impl Named {
    async fn find(app: &App, workspace: WorkspaceId, id: &str) -> Reply<Self> {
        let standing = Standing::of(app, workspace).await?;
        let key = app.core.keys(workspace).await?.into_iter().find(|key| key.id == id);
        let key = key.ok_or_else(|| ApiError::not_found("key"))?;
        Ok(Self { path: format!("{}/keys/{id}", standing.path), standing, id: id.parse()?, key })
    }
}
