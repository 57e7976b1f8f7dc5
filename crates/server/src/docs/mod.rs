//! The public docs: the reference from the OpenAPI document, and the limits from the catalog in force.

mod reference;
mod schema;

use std::sync::{Arc, LazyLock};

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::{Redirect, Response};
use axum::routing::get;
use paceline_api::Plan;
use paceline_core::Origin;

use self::reference::Reference;
use crate::app::{App, AppState};
use crate::pages::{Terms, show};
use crate::reply::Reply;
use crate::routes::SPEC;

static REFERENCE: LazyLock<Reference> = LazyLock::new(|| Reference::of(&SPEC));

#[derive(Template)]
#[template(path = "docs/reference.html")]
struct ReferencePage<'a> {
    origin: &'a Origin,
    reference: &'a Reference,
}

#[derive(Template)]
#[template(path = "docs/limits.html")]
struct LimitsPage<'a> {
    origin: &'a Origin,
    reference: &'a Reference,
    plans: Vec<Plan>,
}

pub(crate) fn router() -> Router<Arc<App>> {
    Router::new()
        .route("/api/docs", get(reference))
        .route("/api/docs/", get(Redirect::to("/api/docs")))
        .route("/api/docs/limits", get(limits))
}

async fn reference(State(app): AppState) -> Response {
    show(&ReferencePage { origin: app.core.origin(), reference: &REFERENCE })
}

async fn limits(State(app): AppState) -> Reply<Response> {
    let plans = app.core.plans().await?;
    Ok(show(&LimitsPage { origin: app.core.origin(), reference: &REFERENCE, plans }))
}
