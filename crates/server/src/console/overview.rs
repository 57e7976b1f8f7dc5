//! Who is nearing a limit.

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use futures_util::future::{join_all, try_join3};
use paceline_core::{Origin, RecentTotals, RecentUse};

use super::gauge::{Gauge, Level};
use super::workspaces::Standing;
use crate::app::AppState;
use crate::pages::{self, Count, Terms};
use crate::reply::Reply;

/// The keys with the highest recent peaks have their budgets read. No key can be fuller now than its peak.
const KEYS_READ: usize = 1_000;
const KEYS_SHOWN: usize = 12;
const WORKSPACES_SHOWN: usize = 8;

#[derive(Template)]
#[template(path = "console/overview.html")]
struct Overview<'a> {
    origin: &'a Origin,
    totals: RecentTotals,
    keys: Vec<(RecentUse, Gauge)>,
    near: usize,
    spent: usize,
    workspaces: Vec<Standing>,
    pressed_workspaces: usize,
}

pub(super) async fn show(State(app): AppState) -> Reply<Response> {
    let core = &app.core;
    let (recent, totals, summaries) =
        try_join3(core.recent_use(KEYS_READ), core.recent_totals(), core.workspace_summaries()).await?;
    let gauges = join_all(recent.iter().map(|key| Gauge::of_budget(&app, key.key_id, &key.plan))).await;
    let at = |level| gauges.iter().filter(|gauge| gauge.level() == level).count();
    let (near, spent) = (at(Level::Near), at(Level::Spent));
    let mut keys: Vec<_> = recent.into_iter().zip(gauges).collect();
    keys.sort_by(|(_, one), (_, other)| other.share().total_cmp(&one.share()));
    keys.truncate(KEYS_SHOWN);

    let mut workspaces: Vec<_> = summaries.into_iter().map(Standing::from).filter(Standing::is_pressed).collect();
    let pressed_workspaces = workspaces.len();
    workspaces.sort_by(|one, other| other.allowance.share().total_cmp(&one.allowance.share()));
    workspaces.truncate(WORKSPACES_SHOWN);
    Ok(pages::show(&Overview { origin: core.origin(), totals, keys, near, spent, workspaces, pressed_workspaces }))
}
