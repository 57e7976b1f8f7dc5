//! One link: its clicks and its QR code.

use askama::Template;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use http::header::CACHE_CONTROL;
use jiff::Timestamp;
use jiff::tz::Offset;
use paceline_api::{ClickQuery, ClickReport, DayClicks, Link, NamedClicks};
use paceline_core::LinkId;

use crate::app::AppState;
use crate::console::chart::{Bar, Chart, Chosen, Period, percent};
use crate::console::workspaces::Standing;
use crate::input::{Id, Query};
use crate::pages::{Count, Moment, show};
use crate::qr;
use crate::reply::{NO_STORE, Reply};

const NAMES_SHOWN: usize = 6;

#[derive(Template)]
#[template(path = "console/links/detail.html")]
struct Detail {
    standing: Standing,
    link: Link,
    now: Timestamp,
    days: i64,
    report: ClickReport,
    chart: Chart,
}

pub(crate) async fn detail(State(app): AppState, Id(id): Id<LinkId>, Query(chosen): Query<Chosen>) -> Reply<Response> {
    let (workspace, now) = (id.workspace(), app.core.clock().now());
    let (standing, link) = (Standing::of(&app, workspace).await?, app.core.link(workspace, id).await?);
    let period = Period::by_day(chosen.days.unwrap_or(30), now);
    let query = ClickQuery { from: Some(Offset::UTC.to_datetime(period.start).date()), to: None };
    let report = app.core.clicks(workspace, Some(id), query).await?;
    let days = report.by_day.iter().filter_map(|day| Some((Offset::UTC.to_timestamp(day.day.into()).ok()?, day)));
    let chart = Chart::of_counts("Clicks", &period, period.group(days).iter().map(|days| bar(days)).collect());
    Ok(show(&Detail { standing, link, now, days: period.days, report, chart }))
}

fn bar(days: &[&DayClicks]) -> Bar {
    let (people, bots) = days.iter().fold((0, 0), |(people, bots), day| (people + day.clicks, bots + day.bots));
    let words = format!("{} by people, {} by bots", people.grouped(), bots.grouped());
    Bar { parts: [(people, "calm"), (bots, "faint")], words }
}

impl Detail {
    fn breakdowns(&self) -> impl Iterator<Item = (&str, &[NamedClicks])> {
        let ClickReport { by_referrer, by_browser, by_device, by_country, .. } = &self.report;
        [("Referrers", by_referrer), ("Countries", by_country), ("Browsers", by_browser), ("Devices", by_device)]
            .into_iter()
            .map(|(title, names)| (title, &names[..names.len().min(NAMES_SHOWN)]))
    }

    fn share(&self, named: &NamedClicks) -> f64 {
        percent(named.clicks, self.report.total)
    }
}

pub(crate) async fn qr_code(State(app): AppState, Id(id): Id<LinkId>) -> Reply<Response> {
    let image = qr::image(&app.core.link(id.workspace(), id).await?.short_url)?;
    Ok(([(CACHE_CONTROL, NO_STORE)], image).into_response())
}
