use askama::Template;
use axum::extract::State;
use axum::response::Response;
use paceline_api::{ApiError, BulkResult, Domain, Link, LinkPatch, NewLink};
use paceline_core::{Batch, LinkId, Origin, WorkspaceId};

use super::{name, path};
use crate::app::{App, AppState};
use crate::console::confirm::Question;
use crate::console::done;
use crate::console::form::Form;
use crate::console::workspaces::{self, Standing};
use crate::input::Id;
use crate::reply::{Refusal, Reply};

#[derive(Template)]
#[template(path = "console/links/new.html")]
struct New<'a> {
    standing: Standing,
    origin: &'a Origin,
    domains: Vec<Domain>,
    form: &'a Form,
}

#[derive(Template)]
#[template(path = "console/links/edit.html")]
struct Edit<'a> {
    link: Link,
    form: &'a Form,
}

pub(crate) async fn create(State(app): AppState, Id(workspace): Id<WorkspaceId>, mut form: Form) -> Reply<Response> {
    let standing = Standing::of(&app, workspace).await?;
    if form.is_posted() {
        match create_from(&app, workspace, &standing, &form).await {
            Ok(response) => return Ok(response),
            Err(refusal) => form.refuse(refusal),
        }
    }
    let domains = app.core.domains(workspace).await?;
    Ok(form.show(&New { standing, origin: app.core.origin(), domains, form: &form }))
}

async fn create_from(app: &App, workspace: WorkspaceId, standing: &Standing, form: &Form) -> Reply<Response> {
    let batch = Batch::single(read(form)?, None, app.core.hosts().await?, app.core.clock().now());
    match app.core.create_links(workspace, &standing.plan, batch).await?.into_results().next() {
        Some(BulkResult::Created { link }) => Ok(done(&path(&link), "created")),
        Some(BulkResult::Existing { link }) => Ok(done(&path(&link), "existing")),
        Some(BulkResult::Failed(error)) => Err(error.into()),
        None => Err(Refusal::internal("a create gave no result")),
    }
}

pub(crate) async fn edit(State(app): AppState, Id(id): Id<LinkId>, mut form: Form) -> Reply<Response> {
    let link = app.core.link(id.workspace(), id).await?;
    if form.is_posted() {
        match edit_from(&app, id, &link, &form).await {
            Ok(link) => return Ok(done(&path(&link), "saved")),
            Err(refusal) => form.refuse(refusal),
        }
    } else {
        form = filled_from(&link);
    }
    Ok(form.show(&Edit { link, form: &form }))
}

/// Only what was changed is written, since a form cannot hold a title's line breaks or a fraction of a second.
async fn edit_from(app: &App, id: LinkId, link: &Link, form: &Form) -> Reply<Link> {
    fn changed<T: PartialEq>(shown: T, sent: T) -> Option<T> {
        (sent != shown).then_some(sent)
    }
    let (shown, sent) = (read(&filled_from(link))?, read(form)?);
    let patch = LinkPatch {
        url: changed(shown.url, sent.url),
        title: changed(shown.title, sent.title),
        tags: changed(shown.tags, sent.tags),
        expires_at: changed(shown.expires_at, sent.expires_at),
        external_id: changed(shown.external_id, sent.external_id),
        forward_query: sent.forward_query,
    };
    Ok(app.core.edit_link(id.workspace(), id, patch).await?)
}

fn read(form: &Form) -> Result<NewLink, ApiError> {
    let tags = form.text("tags").lines().map(str::trim).filter(|tag| !tag.is_empty());
    Ok(NewLink {
        slug: form.filled("slug"),
        domain: form.filled("domain"),
        title: form.filled("title"),
        tags: Some(tags.map(str::to_owned).collect()),
        expires_at: form.time("expires_at")?,
        external_id: form.filled("external_id"),
        forward_query: Some(form.has("forward_query", true)),
        ..NewLink::to(form.text("url"))
    })
}

fn filled_from(link: &Link) -> Form {
    Form::holding([
        ("url", link.url.clone()),
        ("title", link.title.as_deref().unwrap_or_default().replace(['\r', '\n'], " ")),
        ("tags", link.tags.join("\n")),
        ("expires_at", link.expires_at.map(|time| time.strftime("%Y-%m-%dT%H:%M").to_string()).unwrap_or_default()),
        ("external_id", link.external_id.clone().unwrap_or_default()),
        ("forward_query", link.forward_query.to_string()),
    ])
}

pub(crate) async fn take_down(State(app): AppState, Id(id): Id<LinkId>, form: Form) -> Reply<Response> {
    let link = app.core.link(id.workspace(), id).await?;
    let question = Question {
        title: format!("Take down {}?", name(&link)),
        consequence: "Visitors are told that it is gone, and nobody can use its slug again. This cannot be undone."
            .to_owned(),
        verb: "Take down link",
        back: path(&link),
    };
    let list = format!("{}/links", workspaces::path(id.workspace()));
    Ok(question.before(form, app.core.take_down_link(id), done(&list, "taken-down")).await)
}
