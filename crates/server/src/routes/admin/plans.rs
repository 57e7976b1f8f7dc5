use axum::extract::State;
use http::StatusCode;
use paceline_api::Plan;

use crate::app::AppState;
use crate::input::{JsonBody, Segments};
use crate::reply::{Json, Reply};

/// Create or replace a plan
///
/// It applies from the next request. A changed limit keeps what each key has spent. A changed algorithm or window starts afresh.
#[utoipa::path(put, path = "/api/admin/plans/{name}", tag = "Admin", request_body = Plan, responses((status = 200, description = "The plan.", body = Plan)))]
pub(crate) async fn put_plan(
    State(app): AppState,
    Segments(name): Segments<String>,
    JsonBody(plan): JsonBody<Plan>,
) -> Reply<Json<Plan>> {
    Ok(Json(app.core.put_plan(&name, plan).await?))
}

/// Delete a plan that no workspace is on
#[utoipa::path(delete, path = "/api/admin/plans/{name}", tag = "Admin", responses((status = 204, description = "It is deleted.")))]
pub(crate) async fn delete_plan(State(app): AppState, Segments(name): Segments<String>) -> Reply<StatusCode> {
    app.core.delete_plan(name).await?;
    Ok(StatusCode::NO_CONTENT)
}
