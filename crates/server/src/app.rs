use std::sync::Arc;

use http::HeaderName;
use paceline_core::Core;

use crate::admission::{Budgets, Callers};
use crate::input::BulkTurns;
use crate::metrics::Metrics;
use crate::webhooks::Guard;

/// What every request and background job shares.
pub(crate) struct App {
    pub(crate) core: Core,
    pub(crate) callers: Callers,
    pub(crate) budgets: Budgets,
    pub(crate) bulk_turns: BulkTurns,
    pub(crate) guard: Guard,
    pub(crate) metrics: Metrics,
    pub(crate) country_header: Option<HeaderName>,
}

pub(crate) type AppState = axum::extract::State<Arc<App>>;
