//! Prometheus metrics. No label names a key, a workspace or a slug, so their number stays small.

use std::time::Duration;

use http::StatusCode;
use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::app::App;
use crate::dispatch::Door;

const LATENCY_BUCKETS: [f64; 12] = [0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0];
/// A scrape must still answer while the database hangs.
const DATABASE_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct AnswerLabels {
    route: &'static str,
    status: u16,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct DecisionLabels {
    plan: String,
    outcome: &'static str,
}

pub(crate) struct Metrics {
    latency: Family<AnswerLabels, Histogram, fn() -> Histogram>,
    decisions: Family<DecisionLabels, Counter>,
    pub(crate) webhook_attempts: Family<[(&'static str, &'static str); 1], Counter>,
}

/// One plan's counters, which a key holds to skip the lookup.
pub(crate) struct PlanDecisions {
    admitted: Counter,
    refused: Counter,
}

impl PlanDecisions {
    pub(crate) fn count(&self, is_admitted: bool) {
        if is_admitted { &self.admitted } else { &self.refused }.inc();
    }
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            latency: Family::new_with_constructor(|| Histogram::new(LATENCY_BUCKETS)),
            decisions: Family::default(),
            webhook_attempts: Family::default(),
        }
    }
}

impl Metrics {
    pub(crate) fn observe(&self, door: Door, status: StatusCode, took: Duration) {
        let route = match door {
            Door::Redirect => "redirect",
            Door::Check => "check",
            Door::Keyed => "api",
            Door::Admin => "admin",
            Door::Public => "public",
            Door::Console => "console",
        };
        self.latency.get_or_create(&AnswerLabels { route, status: status.as_u16() }).observe(took.as_secs_f64());
    }

    pub(crate) fn decisions_on(&self, plan: &str) -> PlanDecisions {
        let counter = |outcome| self.decisions.get_or_create_owned(&DecisionLabels { plan: plan.to_owned(), outcome });
        PlanDecisions { admitted: counter("admitted"), refused: counter("refused") }
    }
}

pub(crate) async fn scrape(app: &App) -> Result<String, std::fmt::Error> {
    let (App { core, metrics, .. }, mut registry) = (app, Registry::with_prefix("paceline"));
    let backlog = tokio::time::timeout(DATABASE_TIME, core.webhook_backlog()).await.ok().and_then(Result::ok);
    let redis = app.budgets.redis().map(|store| store.health());

    registry.register("decisions", "Budget decisions by plan and outcome", metrics.decisions.clone());
    registry.register("request_duration_seconds", "Time to answer, by route group and status", metrics.latency.clone());
    registry.register("webhook_attempts", "Webhook deliveries tried, by outcome", metrics.webhook_attempts.clone());
    let counters = [
        ("clicks_dropped", "Visits that lost their count or event to a database outage", Some(core.dropped_visits())),
        ("redis_outages", "Times that Redis went out of reach", redis.map(|redis| redis.outages)),
        ("redis_local_decisions", "Decisions made from this node's share", redis.map(|redis| redis.local_decisions)),
    ];
    for (name, help, count) in counters {
        count.into_iter().for_each(|count| registry.register(name, help, ConstCounter::new(count)));
    }
    let gauges = [
        ("database_up", "Whether the database answers", Some(backlog.is_some().into())),
        ("database_waiting_jobs", "Reads and writes that wait for their turn", Some(core.waiting_jobs() as u64)),
        ("redis_up", "Whether budgets are shared through Redis now", redis.map(|redis| redis.sharing.into())),
        ("nodes", "Live nodes on this database", Some(core.live_nodes().into())),
        ("click_backlog", "Visits that are counted and not yet stored", Some(core.waiting_visits())),
        ("webhook_backlog", "Events that wait for delivery, on all nodes", backlog.map(|(waiting, _)| waiting)),
        (
            "webhook_events_dropped",
            "Events that today's webhooks lost to a full backlog",
            backlog.map(|(_, lost)| lost),
        ),
        ("cached_keys", "API keys in this node's cache", Some(app.callers.cached() as u64)),
        ("cached_links", "Links in this node's cache", Some(core.cached_links() as u64)),
    ];
    for (name, help, value) in gauges {
        value.into_iter().for_each(|value: u64| registry.register(name, help, ConstGauge::new(value.cast_signed())));
    }
    let mut page = String::new();
    text::encode(&mut page, &registry)?;
    Ok(page)
}
