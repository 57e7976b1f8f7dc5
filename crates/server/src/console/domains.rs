use askama::Template;
use axum::extract::State;
use axum::response::Response;
use paceline_api::{ApiError, Domain};
use paceline_core::WorkspaceId;

use super::confirm::Question;
use super::done;
use super::form::Form;
use super::workspaces::{self, Standing};
use crate::app::AppState;
use crate::input::{Id, Segments};
use crate::pages::{Count, Moment, Terms};
use crate::reply::Reply;

#[derive(Template)]
#[template(path = "console/domains.html")]
struct Domains<'a> {
    standing: Standing,
    domains: Vec<Domain>,
    form: &'a Form,
}

pub(super) async fn list_and_add(State(app): AppState, Id(id): Id<WorkspaceId>, mut form: Form) -> Reply<Response> {
    let standing = Standing::of(&app, id).await?;
    if form.is_posted() {
        match app.core.add_domain(id, form.text("host")).await {
            Ok(_) => return Ok(done(&format!("{}/domains", standing.path), "created")),
            Err(error) => form.refuse(error),
        }
    }
    let domains = app.core.domains(id).await?;
    Ok(form.show(&Domains { standing, domains, form: &form }))
}

pub(super) async fn remove(
    State(app): AppState,
    Segments((workspace, host)): Segments<(String, String)>,
    form: Form,
) -> Reply<Response> {
    let id = workspace.parse()?;
    if !app.core.domains(id).await?.iter().any(|domain| domain.host == host) {
        return Err(ApiError::not_found("domain").into());
    }
    let list = format!("{}/domains", workspaces::path(id));
    let question = Question {
        title: format!("Remove {host}?"),
        consequence: "The workspace can then make no links on it. A domain that still has links stays.".to_owned(),
        verb: "Remove domain",
        back: list.clone(),
    };
    Ok(question.before(form, app.core.remove_domain(id, &host), done(&list, "deleted")).await)
}
