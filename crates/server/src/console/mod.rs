//! The operator's console: pages and forms over the same use cases as the admin API.

mod chart;
mod confirm;
mod domains;
mod failure;
mod form;
mod gauge;
mod keys;
mod links;
mod overview;
mod paging;
mod plans;
mod session;
mod webhooks;
mod workspaces;

use std::sync::Arc;

use axum::Router;
use axum::handler::Handler;
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, any, get, post};
use tower_http::csrf::CsrfLayer;

use crate::app::App;
use crate::routes::{no_route, wrong_method};

const HOME: &str = "/console";

pub(crate) fn router(app: &Arc<App>) -> Router<Arc<App>> {
    // The public origin is trusted by name, since a proxy may rewrite `Host`.
    let same_origin = CsrfLayer::new().add_trusted_origin(app.core.origin().to_string()).unwrap_or_default();
    signed_in()
        .route_layer(from_fn_with_state(app.clone(), session::require))
        .route(session::SIGN_IN, form(session::sign_in))
        .route("/console/sign-out", post(session::sign_out))
        .route("/console/", get(Redirect::to(HOME)))
        .method_not_allowed_fallback(wrong_method)
        .layer(map_response(failure::as_page))
        .layer(same_origin.with_rejection_response(|_| failure::cross_site()))
}

fn signed_in() -> Router<Arc<App>> {
    Router::new()
        .route(HOME, get(overview::show))
        .route("/console/workspaces", get(workspaces::list))
        .route("/console/workspaces/new", form(workspaces::create))
        .route("/console/workspaces/{id}", get(keys::list))
        .route("/console/workspaces/{id}/settings", form(workspaces::settings))
        .route("/console/workspaces/{id}/suspend", form(workspaces::suspend))
        .route("/console/workspaces/{id}/restore", post(workspaces::restore))
        .route("/console/workspaces/{id}/delete", form(workspaces::delete))
        .route("/console/workspaces/{id}/keys/new", form(keys::mint))
        .route("/console/workspaces/{id}/keys/{key}", get(keys::detail))
        .route("/console/workspaces/{id}/keys/{key}/rotate", form(keys::rotate))
        .route("/console/workspaces/{id}/keys/{key}/revoke", form(keys::revoke))
        .route("/console/workspaces/{id}/links", get(links::of_workspace))
        .route("/console/workspaces/{id}/links/new", form(links::create))
        .route("/console/workspaces/{id}/domains", form(domains::list_and_add))
        .route("/console/workspaces/{id}/domains/{host}/remove", form(domains::remove))
        .route("/console/workspaces/{id}/webhooks", form(webhooks::list_and_add))
        .route("/console/workspaces/{id}/webhooks/{webhook}", form(webhooks::deliveries))
        .route("/console/workspaces/{id}/webhooks/{webhook}/delete", form(webhooks::delete))
        .route("/console/links", get(links::everywhere))
        .route("/console/links/{id}", get(links::detail))
        .route("/console/links/{id}/qr.svg", get(links::qr_code))
        .route("/console/links/{id}/edit", form(links::edit))
        .route("/console/links/{id}/take-down", form(links::take_down))
        .route("/console/plans", get(plans::list))
        .route("/console/plans/new", form(plans::create))
        .route("/console/plans/{name}/edit", form(plans::edit))
        .route("/console/plans/{name}/delete", form(plans::delete))
        .route("/console/{*unknown}", any(no_route))
}

/// A form posts to its own address, so one handler shows it, takes it, and shows it again with what was wrong.
fn form<T: 'static>(handler: impl Handler<T, Arc<App>>) -> MethodRouter<Arc<App>> {
    get(handler.clone()).post(handler)
}

/// The end of a change. The fragment picks the notice that the next page shows.
fn done(page: &str, notice: &str) -> Response {
    Redirect::to(&format!("{page}#{notice}")).into_response()
}
