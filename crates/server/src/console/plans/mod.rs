//! The plan catalog.

mod fields;

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use paceline_api::{ApiError, Plan};

use super::confirm::Question;
use super::done;
use super::form::Form;
use crate::app::{App, AppState};
use crate::input::Segments;
use crate::pages::{Count, Terms, show};
use crate::reply::Reply;

const CATALOG: &str = "/console/plans";

#[derive(Template)]
#[template(path = "console/plans/list.html")]
struct List {
    /// Each with the number of its workspaces.
    plans: Vec<(Plan, usize)>,
}

#[derive(Template)]
#[template(path = "console/plans/form.html")]
struct Editor<'a> {
    /// `None` for a new plan.
    stored: Option<(Plan, usize)>,
    form: &'a Form,
}

/// What a change does and whom it touches, before it is made.
#[derive(Template)]
#[template(path = "console/plans/review.html")]
struct Review<'a> {
    before: &'a Plan,
    after: Plan,
    workspaces: usize,
    over_key_cap: usize,
    out_of_links: usize,
    form: &'a Form,
}

pub(super) async fn list(State(app): AppState) -> Reply<Response> {
    Ok(show(&List { plans: catalog(&app).await? }))
}

async fn catalog(app: &App) -> Reply<Vec<(Plan, usize)>> {
    let workspaces = app.core.workspaces().await?;
    let counted = |plan: Plan| {
        let count = workspaces.iter().filter(|workspace| workspace.plan == plan.name).count();
        (plan, count)
    };
    Ok(app.core.plans().await?.into_iter().map(counted).collect())
}

async fn find(app: &App, name: &str) -> Reply<(Plan, usize)> {
    let found = catalog(app).await?.into_iter().find(|(plan, _)| plan.name == name);
    Ok(found.ok_or_else(|| ApiError::not_found("plan"))?)
}

pub(super) async fn create(State(app): AppState, mut form: Form) -> Response {
    if form.is_posted() {
        match add(&app, &form).await {
            Ok(_) => return done(CATALOG, "created"),
            Err(refusal) => form.refuse(refusal),
        }
    } else {
        form = fields::for_new_plan();
    }
    form.show(&Editor { stored: None, form: &form })
}

async fn add(app: &App, form: &Form) -> Reply<Plan> {
    let name = form.text("name");
    if app.core.plans().await?.iter().any(|plan| plan.name == name) {
        return Err(
            ApiError::invalid_field("name", "belongs to another plan. Edit that one, or choose another.").into()
        );
    }
    Ok(app.core.put_plan(name, fields::read(name, form)?).await?)
}

pub(super) async fn edit(State(app): AppState, Segments(name): Segments<String>, mut form: Form) -> Reply<Response> {
    let stored = find(&app, &name).await?;
    if !form.is_posted() {
        form = fields::filled_from(&stored.0);
    } else if !form.has("step", "revise") {
        match review_or_apply(&app, &stored.0, &form).await {
            Ok(response) => return Ok(response),
            Err(refusal) => form.refuse(refusal),
        }
    }
    Ok(form.show(&Editor { stored: Some(stored), form: &form }))
}

async fn review_or_apply(app: &App, before: &Plan, form: &Form) -> Reply<Response> {
    let after = fields::read(&before.name, form)?;
    let mut touched = app.core.workspace_summaries().await?;
    touched.retain(|summary| summary.plan.name == before.name);
    if touched.is_empty() || after == *before || form.has("step", "apply") {
        app.core.put_plan(&before.name, after).await?;
        return Ok(done(CATALOG, "saved"));
    }
    let over_key_cap = touched.iter().filter(|summary| after.max_keys.is_some_and(|cap| summary.live_keys > cap));
    let out_of_links =
        touched.iter().filter(|summary| after.monthly_links.is_some_and(|cap| summary.allowance.used >= cap));
    let (over_key_cap, out_of_links) = (over_key_cap.count(), out_of_links.count());
    Ok(show(&Review { before, after, workspaces: touched.len(), over_key_cap, out_of_links, form }))
}

pub(super) async fn delete(State(app): AppState, Segments(name): Segments<String>, form: Form) -> Reply<Response> {
    find(&app, &name).await?;
    let question = Question {
        title: format!("Delete the {name} plan?"),
        consequence: "It leaves the catalog and the public limits page. A plan that has workspaces stays.".to_owned(),
        verb: "Delete plan",
        back: format!("{CATALOG}/{name}/edit"),
    };
    Ok(question.before(form, app.core.delete_plan(name), done(CATALOG, "deleted")).await)
}
