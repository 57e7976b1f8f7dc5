use axum::body::Body;
use axum::extract::State;
use axum::response::Response;
use http::StatusCode;
use paceline_api::{ApiError, Link, LinkPage, LinkPatch, LinkQuery, limits};
use paceline_core::LinkId;

use super::Calling;
use crate::app::AppState;
use crate::input::{Id, Query, Upload, parse_object};
use crate::qr;
use crate::reply::{Json, Reply};

/// List links
///
/// Newest first. Paging neither skips nor repeats a link while others are being created or deleted.
#[utoipa::path(get, path = "/api/v1/links", tag = "Links", params(LinkQuery), responses((status = 200, description = "A page.", body = LinkPage)))]
pub(super) async fn list_links(
    State(app): AppState,
    caller: Calling,
    Query(query): Query<LinkQuery>,
) -> Reply<Json<LinkPage>> {
    Ok(Json(app.core.links(caller.access.workspace_id, query).await?))
}

/// Get a link
#[utoipa::path(get, path = "/api/v1/links/{id}", tag = "Links", responses((status = 200, description = "The link.", body = Link)))]
pub(super) async fn get_link(State(app): AppState, caller: Calling, Id(id): Id<LinkId>) -> Reply<Json<Link>> {
    Ok(Json(app.core.link(caller.access.workspace_id, id).await?))
}

/// Edit a link
///
/// Its `slug` and `domain` are permanent. The next visit gets the new destination.
#[utoipa::path(patch, path = "/api/v1/links/{id}", tag = "Links", request_body = LinkPatch, responses(
    (status = 200, description = "The link as it now is.", body = Link),
))]
pub(super) async fn edit_link(
    State(app): AppState,
    caller: Calling,
    Id(id): Id<LinkId>,
    body: Body,
) -> Reply<Json<Link>> {
    let patch = parse_object(&Upload::read(body, limits::BODY_BYTES).await?.bytes).map_err(|error: ApiError| {
        match error.field.as_deref() {
            Some(field @ ("slug" | "domain")) => {
                ApiError::invalid_field(field, "cannot change, since a short URL is permanent. Create a new link.")
            }
            _ => error,
        }
    })?;
    Ok(Json(app.core.edit_link(caller.access.workspace_id, id, patch).await?))
}

/// Delete a link
///
/// Visitors get a 410. The slug never goes to another workspace, and the allowance is not refunded.
#[utoipa::path(delete, path = "/api/v1/links/{id}", tag = "Links", responses((status = 204, description = "It is deleted.")))]
pub(super) async fn delete_link(State(app): AppState, caller: Calling, Id(id): Id<LinkId>) -> Reply<StatusCode> {
    app.core.delete_link(caller.access.workspace_id, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Get a link's QR code
#[utoipa::path(get, path = "/api/v1/links/{id}/qr.svg", tag = "Links", responses(
    (status = 200, description = "An image that holds the short URL.", body = String, content_type = "image/svg+xml"),
))]
pub(super) async fn link_qr_code(State(app): AppState, caller: Calling, Id(id): Id<LinkId>) -> Reply<Response> {
    qr::image(&app.core.link(caller.access.workspace_id, id).await?.short_url)
}
