use askama::Template;
use axum::extract::State;
use axum::response::Response;
use paceline_api::Plan;
use serde::Deserialize;

use super::Standing;
use crate::app::AppState;
use crate::console::paging::Paged;
use crate::input::Query;
use crate::pages::{Count, Terms, show};
use crate::reply::Reply;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Filter {
    search: String,
    plan: String,
    /// `pressed` or `suspended`.
    state: String,
    page: Option<usize>,
}

#[derive(Template)]
#[template(path = "console/workspaces/list.html")]
struct List {
    filter: Filter,
    plans: Vec<Plan>,
    page: Paged<Standing>,
}

pub(crate) async fn list(State(app): AppState, Query(filter): Query<Filter>) -> Reply<Response> {
    let search = filter.search.trim().to_lowercase();
    let is_wanted = |standing: &Standing| {
        let workspace = &standing.workspace;
        let is_in_state = match filter.state.as_str() {
            "pressed" => standing.is_pressed(),
            "suspended" => workspace.suspended,
            _ => true,
        };
        is_in_state
            && (filter.plan.is_empty() || workspace.plan == filter.plan)
            && (workspace.id == search || workspace.name.to_lowercase().contains(&search))
    };
    let summaries = app.core.workspace_summaries().await?;
    let mut wanted: Vec<_> = summaries.into_iter().map(Standing::from).filter(is_wanted).collect();
    wanted.sort_by_cached_key(|standing| standing.workspace.name.to_lowercase());
    let kept = [("search", &*filter.search), ("plan", &filter.plan), ("state", &filter.state)];
    let page = Paged::of(wanted, filter.page, &kept);
    Ok(show(&List { filter, plans: app.core.plans().await?, page }))
}
