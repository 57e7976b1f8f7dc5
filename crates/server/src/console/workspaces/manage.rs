use askama::Template;
use axum::extract::State;
use axum::response::Response;
use paceline_api::{NewWorkspace, Plan, WorkspacePatch};
use paceline_core::WorkspaceId;

use super::{Standing, path};
use crate::app::{App, AppState};
use crate::console::confirm::Question;
use crate::console::done;
use crate::console::form::Form;
use crate::input::Id;
use crate::pages::{Count, Moment, Terms};
use crate::reply::Reply;

#[derive(Template)]
#[template(path = "console/workspaces/new.html")]
struct New<'a> {
    form: &'a Form,
    plans: Vec<Plan>,
}

#[derive(Template)]
#[template(path = "console/workspaces/settings.html")]
struct Settings<'a> {
    standing: Standing,
    form: &'a Form,
    plans: Vec<Plan>,
}

pub(crate) async fn create(State(app): AppState, mut form: Form) -> Reply<Response> {
    if form.is_posted() {
        let new = NewWorkspace { name: form.text("name").to_owned(), plan: form.text("plan").to_owned() };
        match app.core.create_workspace(new).await {
            Ok(workspace) => return Ok(done(&path(workspace.id), "created")),
            Err(error) => form.refuse(error),
        }
    }
    let plans = app.core.plans().await?;
    Ok(form.show(&New { form: &form, plans }))
}

pub(crate) async fn settings(State(app): AppState, Id(id): Id<WorkspaceId>, mut form: Form) -> Reply<Response> {
    let standing = Standing::of(&app, id).await?;
    if form.is_posted() {
        let patch =
            WorkspacePatch { name: Some(form.text("name").to_owned()), plan: form.filled("plan"), suspended: None };
        match app.core.edit_workspace(id, patch).await {
            Ok(_) => return Ok(done(&standing.path, "saved")),
            Err(error) => form.refuse(error),
        }
    } else {
        form = Form::holding([("name", standing.workspace.name.clone()), ("plan", standing.plan.name.clone())]);
    }
    let plans = app.core.plans().await?;
    Ok(form.show(&Settings { standing, form: &form, plans }))
}

pub(crate) async fn suspend(State(app): AppState, Id(id): Id<WorkspaceId>, form: Form) -> Reply<Response> {
    let Standing { workspace, live_keys, path, .. } = Standing::of(&app, id).await?;
    let question = Question {
        title: format!("Suspend {}?", workspace.name),
        consequence: format!(
            "Its links stop redirecting and the API refuses its {}, until you restore it. Nothing is deleted.",
            live_keys.of("live key")
        ),
        verb: "Suspend workspace",
        back: format!("{path}/settings"),
    };
    Ok(question.before(form, set_suspended(&app, id, true), done(&path, "saved")).await)
}

pub(crate) async fn restore(State(app): AppState, Id(id): Id<WorkspaceId>) -> Reply<Response> {
    set_suspended(&app, id, false).await?;
    Ok(done(&path(id), "saved"))
}

async fn set_suspended(app: &App, id: WorkspaceId, suspended: bool) -> paceline_core::Result<()> {
    app.core.edit_workspace(id, WorkspacePatch { suspended: Some(suspended), ..Default::default() }).await.map(drop)
}

pub(crate) async fn delete(State(app): AppState, Id(id): Id<WorkspaceId>, form: Form) -> Reply<Response> {
    let question = Question {
        title: format!("Delete {}?", app.core.workspace(id).await?.name),
        consequence: "Its keys, links, clicks and webhooks are erased for good. Its slugs stay taken.".to_owned(),
        verb: "Delete workspace",
        back: format!("{}/settings", path(id)),
    };
    Ok(question.before(form, app.core.delete_workspace(id), done("/console/workspaces", "deleted")).await)
}
