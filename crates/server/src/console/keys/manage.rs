use askama::Template;
use axum::extract::State;
use axum::response::Response;
use paceline_api::{Key, MintedKey, NewKey, Rotation, Scope};
use paceline_core::{KeyId, KeyManager, Origin, WorkspaceId};

use super::Named;
use crate::app::{App, AppState};
use crate::console::confirm::Question;
use crate::console::done;
use crate::console::form::Form;
use crate::console::workspaces::Standing;
use crate::input::{Id, Segments};
use crate::pages::{Terms, show};
use crate::reply::Reply;

#[derive(Template)]
#[template(path = "console/keys/new.html")]
struct New<'a> {
    standing: Standing,
    form: &'a Form,
}

#[derive(Template)]
#[template(path = "console/keys/rotate.html")]
struct Rotate<'a> {
    key: Key,
    path: String,
    form: &'a Form,
}

/// The answer to the post itself, since a redirect would need the secret to be kept somewhere.
#[derive(Template)]
#[template(path = "console/keys/secret.html")]
struct Secret<'a> {
    standing: Standing,
    minted: MintedKey,
    origin: &'a Origin,
}

pub(crate) async fn mint(State(app): AppState, Id(workspace): Id<WorkspaceId>, mut form: Form) -> Reply<Response> {
    let standing = Standing::of(&app, workspace).await?;
    if form.is_posted() {
        match mint_from(&app, workspace, &form).await {
            Ok(minted) => return Ok(show(&Secret { standing, minted, origin: app.core.origin() })),
            Err(refusal) => form.refuse(refusal),
        }
    } else {
        form = Form::holding(Scope::ALL.map(|scope| ("scopes", scope.to_string())));
    }
    Ok(form.show(&New { standing, form: &form }))
}

async fn mint_from(app: &App, workspace: WorkspaceId, form: &Form) -> Reply<MintedKey> {
    let new = NewKey {
        name: form.text("name").to_owned(),
        scopes: Some(form.ticked("scopes", &Scope::ALL)),
        expires_at: form.time("expires_at")?,
    };
    Ok(app.core.mint_key(KeyManager::Operator, workspace, new).await?)
}

pub(crate) async fn rotate(
    State(app): AppState,
    Segments((workspace, key)): Segments<(String, String)>,
    mut form: Form,
) -> Reply<Response> {
    let Named { standing, id, key, path } = Named::find(&app, workspace.parse()?, &key).await?;
    if form.is_posted() {
        match rotate_from(&app, id, &form).await {
            Ok(minted) => return Ok(show(&Secret { standing, minted, origin: app.core.origin() })),
            Err(refusal) => form.refuse(refusal),
        }
    }
    Ok(form.show(&Rotate { key, path, form: &form }))
}

async fn rotate_from(app: &App, id: KeyId, form: &Form) -> Reply<MintedKey> {
    let rotation = Rotation { grace_seconds: form.number("grace_seconds")?.unwrap_or(0) };
    Ok(app.core.rotate_key(KeyManager::Operator, id, rotation).await?)
}

pub(crate) async fn revoke(
    State(app): AppState,
    Segments((workspace, key)): Segments<(String, String)>,
    form: Form,
) -> Reply<Response> {
    let Named { standing, id, key, path } = Named::find(&app, workspace.parse()?, &key).await?;
    let question = Question {
        title: format!("Revoke {}?", key.name),
        consequence: format!(
            "Whatever calls the API for {} with {}… is refused from its next request on. This cannot be undone.",
            standing.workspace.name, key.prefix
        ),
        verb: "Revoke key",
        back: path,
    };
    Ok(question.before(form, app.core.revoke_key(KeyManager::Operator, id), done(&standing.path, "revoked")).await)
}
