use axum::body::Body;
use axum::extract::State;
use http::StatusCode;
use paceline_api::{KeyList, MintedKey, NewKey, Rotation};
use paceline_core::{KeyId, KeyManager, WorkspaceId};

use crate::app::AppState;
use crate::input::{Id, JsonBody};
use crate::reply::{Json, Reply, created};
use crate::routes::keys::{Minted, rotate};

/// List a workspace's keys
#[utoipa::path(get, path = "/api/admin/workspaces/{id}/keys", tag = "Admin", responses(
    (status = 200, description = "Oldest first, with revoked and expired ones.", body = KeyList),
))]
pub(crate) async fn list_workspace_keys(State(app): AppState, Id(workspace): Id<WorkspaceId>) -> Reply<Json<KeyList>> {
    Ok(Json(KeyList { keys: app.core.keys(workspace).await? }))
}

/// Mint a key for a workspace
#[utoipa::path(post, path = "/api/admin/workspaces/{id}/keys", tag = "Admin", request_body = NewKey, responses(
    (status = 201, description = "The key, with its secret.", body = MintedKey),
))]
pub(crate) async fn mint_workspace_key(
    State(app): AppState,
    Id(workspace): Id<WorkspaceId>,
    JsonBody(new): JsonBody<NewKey>,
) -> Minted {
    Ok(created(app.core.mint_key(KeyManager::Operator, workspace, new).await?))
}

/// Give any key a new secret
#[utoipa::path(post, path = "/api/admin/keys/{id}/rotate", tag = "Admin", request_body = Option<Rotation>, responses(
    (status = 201, description = "The key, with its new secret.", body = MintedKey),
))]
pub(crate) async fn rotate_any_key(State(app): AppState, Id(id): Id<KeyId>, body: Body) -> Minted {
    rotate(&app, KeyManager::Operator, id, body).await
}

/// Revoke any key
#[utoipa::path(delete, path = "/api/admin/keys/{id}", tag = "Admin", responses((status = 204, description = "It is revoked.")))]
pub(crate) async fn revoke_any_key(State(app): AppState, Id(id): Id<KeyId>) -> Reply<StatusCode> {
    app.core.revoke_key(KeyManager::Operator, id).await?;
    Ok(StatusCode::NO_CONTENT)
}
