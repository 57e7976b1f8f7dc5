//! One key: its budget now, and its use over time.

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use paceline_api::{HourUsage, Key, UsageQuery};

use super::{Named, gauge};
use crate::app::AppState;
use crate::console::chart::{Bar, Chart, Chosen, Period};
use crate::console::gauge::{Gauge, Level};
use crate::console::workspaces::Standing;
use crate::input::{Query, Segments};
use crate::pages::{Count, Moment, Terms, show};
use crate::reply::Reply;

#[derive(Template)]
#[template(path = "console/keys/detail.html")]
struct Detail {
    standing: Standing,
    key: Key,
    path: String,
    gauge: Option<Gauge>,
    days: i64,
    total: Use,
    peaks: Option<Chart>,
    requests: Chart,
}

#[derive(Default)]
struct Use {
    requests: u64,
    refusals: u64,
    peak_percent: u64,
}

pub(crate) async fn detail(
    State(app): AppState,
    Segments((workspace, key)): Segments<(String, String)>,
    Query(chosen): Query<Chosen>,
) -> Reply<Response> {
    let workspace = workspace.parse()?;
    let Named { standing, key, path, .. } = Named::find(&app, workspace, &key).await?;
    let period = Period::by_hour_if_short(chosen.days.unwrap_or(1), app.core.clock().now());
    let query = UsageQuery { from: Some(period.start), to: None, key: Some(key.id.clone()) };
    let hours = app.core.usage(workspace, query).await?.keys.pop().map(|usage| usage.hours).unwrap_or_default();
    let steps = period.group(hours.iter().map(|hour| (hour.hour, *hour)));
    let bars = |bar: fn(Use) -> Bar| steps.iter().map(|hours| bar(Use::over(hours))).collect();
    let peaks = standing.plan.rate_limit.map(|_| {
        let limit = format!("Limit: {}", standing.plan.budget());
        Chart::of_percents("Peak use of the budget", &period, bars(Use::peak_bar), limit)
    });
    let requests = Chart::of_counts("Requests", &period, bars(Use::request_bar));
    let gauge = gauge(&app, &standing, &key).await;
    Ok(show(&Detail { standing, key, path, gauge, days: period.days, total: Use::over(&hours), peaks, requests }))
}

impl Use {
    fn over(hours: &[HourUsage]) -> Self {
        hours.iter().fold(Self::default(), |sum, hour| Self {
            requests: sum.requests + hour.requests,
            refusals: sum.refusals + hour.refusals,
            peak_percent: sum.peak_percent.max(peak_percent(hour)),
        })
    }

    fn peak_bar(self) -> Bar {
        let class = Level::of(self.peak_percent, 100).class();
        Bar { parts: [(self.peak_percent, class), (0, "")], words: format!("{}% of the budget", self.peak_percent) }
    }

    fn request_bar(self) -> Bar {
        let words = format!("{} admitted, {} refused", self.requests.grouped(), self.refusals.grouped());
        Bar { parts: [(self.requests, "calm"), (self.refusals, "spent")], words }
    }
}

/// Only an unused budget reads 0, and only a spent one 100.
pub(crate) fn peak_percent(used: &HourUsage) -> u64 {
    let percent = (used.peak * 100.0).round() as u64;
    if 0.0 < used.peak && used.peak < 1.0 { percent.clamp(1, 99) } else { percent }
}
