use askama::Template;
use axum::extract::State;
use axum::response::Response;
use paceline_api::{ApiError, CreatedWebhook, Delivery, DeliveryStatus, EventType, NewWebhook, Webhook};
use paceline_core::WorkspaceId;

use super::confirm::Question;
use super::done;
use super::form::Form;
use super::workspaces::{self, Standing};
use crate::app::{App, AppState};
use crate::input::{Id, Segments};
use crate::pages::{Count, Moment, Terms, show};
use crate::reply::Reply;

const EVENTS: [EventType; 4] =
    [EventType::LinkCreated, EventType::LinkClicked, EventType::BudgetLow, EventType::AllowanceLow];

#[derive(Template)]
#[template(path = "console/webhooks/list.html")]
struct List<'a> {
    standing: Standing,
    webhooks: Vec<Webhook>,
    form: &'a Form,
}

#[derive(Template)]
#[template(path = "console/webhooks/secret.html")]
struct Secret {
    standing: Standing,
    created: CreatedWebhook,
}

#[derive(Template)]
#[template(path = "console/webhooks/deliveries.html")]
struct Deliveries {
    standing: Standing,
    webhook: Webhook,
    deliveries: Vec<Delivery>,
}

pub(super) async fn list_and_add(State(app): AppState, Id(id): Id<WorkspaceId>, mut form: Form) -> Reply<Response> {
    let standing = Standing::of(&app, id).await?;
    if form.is_posted() {
        let new = NewWebhook { url: form.text("url").to_owned(), events: form.ticked("events", &EVENTS) };
        let guard = app.guard.clone();
        match app.core.create_webhook(id, new, move |url| async move { guard.check_receiver(&url).await }).await {
            Ok(created) => return Ok(show(&Secret { standing, created })),
            Err(error) => form.refuse(error),
        }
    }
    let webhooks = app.core.webhooks(id).await?;
    Ok(form.show(&List { standing, webhooks, form: &form }))
}

/// A post sends one of them again.
pub(super) async fn deliveries(
    State(app): AppState,
    Segments((workspace, id)): Segments<(String, String)>,
    form: Form,
) -> Reply<Response> {
    let (workspace, id) = (workspace.parse()?, id.parse()?);
    let standing = Standing::of(&app, workspace).await?;
    if form.is_posted() {
        app.core.replay_delivery(workspace, id, form.text("replay").parse()?).await?;
        return Ok(done(&format!("{}/webhooks/{id}", standing.path), "queued"));
    }
    let (webhook, deliveries) =
        (find(&app, workspace, &id.to_string()).await?, app.core.deliveries(workspace, id).await?);
    Ok(show(&Deliveries { standing, webhook, deliveries }))
}

pub(super) async fn delete(
    State(app): AppState,
    Segments((workspace, id)): Segments<(String, String)>,
    form: Form,
) -> Reply<Response> {
    let workspace = workspace.parse()?;
    let (webhook, list) = (find(&app, workspace, &id).await?, format!("{}/webhooks", workspaces::path(workspace)));
    let question = Question {
        title: "Delete this webhook?".to_owned(),
        consequence: format!(
            "{} gets no more events. The delivery log and {} go with it.",
            webhook.url,
            webhook.backlog.of("waiting event")
        ),
        verb: "Delete webhook",
        back: format!("{list}/{id}"),
    };
    Ok(question.before(form, app.core.delete_webhook(workspace, id.parse()?), done(&list, "deleted")).await)
}

async fn find(app: &App, workspace: WorkspaceId, id: &str) -> Reply<Webhook> {
    let found = app.core.webhooks(workspace).await?.into_iter().find(|webhook| webhook.id == id);
    Ok(found.ok_or_else(|| ApiError::not_found("webhook"))?)
}
