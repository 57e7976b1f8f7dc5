use axum::extract::State;
use axum::response::IntoResponse;
use http::header::CONTENT_TYPE;

use crate::app::AppState;
use crate::reply::{Refusal, Reply};

/// Get this node's metrics
#[utoipa::path(get, path = "/api/metrics", tag = "Admin", responses(
    (status = 200, description = "For Prometheus.", body = String, content_type = "application/openmetrics-text"),
))]
pub(crate) async fn metrics(State(app): AppState) -> Reply<impl IntoResponse> {
    let page = crate::metrics::scrape(&app).await.map_err(Refusal::internal)?;
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], page))
}
