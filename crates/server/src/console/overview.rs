//! Who is nearing a limit.

use std::collections::HashSet;

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use futures_util::TryFutureExt;
use futures_util::future::{join_all, try_join, try_join3};
use paceline_core::{Origin, RecentTotals, RecentUse};

use super::gauge::{Gauge, Level};
use super::workspaces::Standing;
use crate::app::{App, AppState};
use crate::pages::{self, Count, Terms};
use crate::reply::Reply;

/// The keys with the highest recent peaks have their budgets read. No key can be fuller now than its peak.
const RECENT_KEYS: usize = 1_000;
/// So do keys whose budgets come back slowly, which can be nearly spent after hours of quiet.
const SLOW_KEYS: usize = 5_000;
const KEYS_SHOWN: usize = 12;
const WORKSPACES_SHOWN: usize = 8;

#[derive(Template)]
#[template(path = "console/overview.html")]
struct Overview<'a> {
    origin: &'a Origin,
    totals: RecentTotals,
    keys: Vec<(RecentUse, Gauge)>,
    is_blind: bool,
    near: usize,
    spent: usize,
    workspaces: Vec<Standing>,
    pressed_workspaces: usize,
}

pub(super) async fn show(State(app): AppState) -> Reply<Response> {
    let core = &app.core;
    let (mut keys, totals, summaries) =
        try_join3(gauges(&app), core.recent_totals().err_into(), core.workspace_summaries().err_into()).await?;
    let at = |level| keys.iter().filter(|(_, gauge)| gauge.level() == level).count();
    let (near, spent) = (at(Level::Near), at(Level::Spent));
    let is_blind = app.budgets.redis().is_some_and(|store| !store.health().sharing);
    keys.truncate(KEYS_SHOWN);

    let mut workspaces: Vec<_> = summaries.into_iter().map(Standing::from).filter(Standing::is_pressed).collect();
    let pressed_workspaces = workspaces.len();
    workspaces.sort_by(|one, other| other.allowance.share().total_cmp(&one.allowance.share()));
    workspaces.truncate(WORKSPACES_SHOWN);
    Ok(pages::show(&Overview {
        origin: core.origin(),
        totals,
        keys,
        is_blind,
        near,
        spent,
        workspaces,
        pressed_workspaces,
    }))
}

/// The keys that are in use or still have spent budget, fullest first.
async fn gauges(app: &App) -> Reply<Vec<(RecentUse, Gauge)>> {
    let (mut keys, slow) =
        try_join(app.core.recent_use(RECENT_KEYS), app.core.keys_with_slow_budgets(SLOW_KEYS)).await?;
    let recent: HashSet<_> = keys.iter().map(|key| key.key_id).collect();
    keys.extend(slow.into_iter().filter(|key| !recent.contains(&key.key_id)));
    let gauges = join_all(keys.iter().map(|key| Gauge::of_budget(app, key.key_id, &key.plan))).await;
    let mut keys: Vec<_> = keys.into_iter().zip(gauges).collect();
    keys.retain(|(key, gauge)| recent.contains(&key.key_id) || gauge.share() > 0.0);
    keys.sort_by(|(_, one), (_, other)| other.share().total_cmp(&one.share()));
    Ok(keys)
}
