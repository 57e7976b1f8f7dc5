//! Every route, as tables that yield both the routers and the OpenAPI spec.
#![expect(unused_qualifications, reason = "utoipa's macro writes them")]

mod admin;
mod check;
mod create;
mod keys;
mod links;
mod public;
mod reports;
mod spec;
mod table;
mod webhooks;

use std::sync::Arc;

use axum::{Extension, Router};
use paceline_api::ErrorCode::{
    ExternalIdConflict, IdempotencyMismatch, InUse, InvalidSlug, InvalidUrl, KeyLimit, LinkAllowance, MethodNotAllowed,
    NotFound, SlugTaken, TooLarge, Unavailable,
};
use paceline_api::Scope::{AnalyticsRead, KeysManage, LinksRead, LinksWrite, WebhooksManage};
use utoipa_axum::routes;

pub(crate) use self::check::{CHECK_PATH, check};
pub(crate) use self::create::REPLAYED;
pub(crate) use self::spec::SPEC;
use self::table::Table;
use crate::admission::Caller;
use crate::app::App;
use crate::reply::Refusal;
use crate::{console, docs, pages};

/// The admitted key.
type Calling = Extension<Arc<Caller>>;

fn public() -> Table {
    Table::default()
        .add(routes!(public::health), &[])
        .add(routes!(public::ready), &[Unavailable])
        .add(routes!(public::list_plans), &[Unavailable])
        .add(routes!(public::openapi), &[])
}

fn keyed() -> Table {
    let create = [LinkAllowance, SlugTaken, ExternalIdConflict, InvalidUrl, InvalidSlug, IdempotencyMismatch];
    Table::default()
        .add(routes!(reports::me), &[])
        .scoped(LinksWrite, routes!(create::create_link), &create)
        .scoped(LinksWrite, routes!(create::create_links), &[LinkAllowance, IdempotencyMismatch])
        .scoped(LinksRead, routes!(links::list_links), &[])
        .scoped(LinksRead, routes!(links::get_link), &[])
        .scoped(LinksWrite, routes!(links::edit_link), &[ExternalIdConflict, InvalidUrl])
        .scoped(LinksWrite, routes!(links::delete_link), &[])
        .scoped(LinksRead, routes!(links::link_qr_code), &[])
        .scoped(AnalyticsRead, routes!(reports::link_clicks), &[])
        .scoped(AnalyticsRead, routes!(reports::workspace_clicks), &[])
        .scoped(AnalyticsRead, routes!(reports::usage), &[NotFound, TooLarge])
        .scoped(KeysManage, routes!(keys::list_keys), &[])
        .scoped(KeysManage, routes!(keys::mint_key), &[KeyLimit])
        .scoped(KeysManage, routes!(keys::rotate_key), &[])
        .scoped(KeysManage, routes!(keys::revoke_key), &[])
        .scoped(WebhooksManage, routes!(webhooks::list_webhooks), &[])
        .scoped(WebhooksManage, routes!(webhooks::create_webhook), &[InvalidUrl])
        .scoped(WebhooksManage, routes!(webhooks::delete_webhook), &[])
        .scoped(WebhooksManage, routes!(webhooks::list_deliveries), &[])
        .scoped(WebhooksManage, routes!(webhooks::replay_delivery), &[])
}

fn admin() -> Table {
    use admin::{domains, keys, links, metrics, plans, workspaces};
    Table::default()
        .add(routes!(plans::put_plan), &[])
        .add(routes!(plans::delete_plan), &[InUse])
        .add(routes!(workspaces::list_workspaces), &[])
        .add(routes!(workspaces::create_workspace), &[])
        .add(routes!(workspaces::get_workspace), &[])
        .add(routes!(workspaces::edit_workspace), &[])
        .add(routes!(workspaces::delete_workspace), &[InUse])
        .add(routes!(keys::list_workspace_keys), &[])
        .add(routes!(keys::mint_workspace_key), &[KeyLimit])
        .add(routes!(keys::rotate_any_key), &[])
        .add(routes!(keys::revoke_any_key), &[])
        .add(routes!(domains::list_domains), &[])
        .add(routes!(domains::add_domain), &[InUse])
        .add(routes!(domains::remove_domain), &[InUse])
        .add(routes!(links::find_link), &[])
        .add(routes!(links::take_down_link), &[])
        .add(routes!(metrics::metrics), &[])
}

/// One router a door, so that no spelling of a path reaches a route through another's door.
pub(crate) struct Routers {
    pub(crate) public: Router,
    pub(crate) keyed: Router,
    pub(crate) admin: Router,
}

impl Routers {
    pub(crate) fn new(app: &Arc<App>) -> Self {
        let finish = |router: Router<Arc<App>>| {
            router.fallback(no_route).method_not_allowed_fallback(wrong_method).with_state(app.clone())
        };
        let public = public().router.merge(console::router(app)).merge(docs::router()).merge(pages::assets());
        Self { public: finish(public), keyed: finish(keyed().router), admin: finish(admin().router) }
    }
}

pub(crate) async fn no_route() -> Refusal {
    Refusal::new(NotFound, "There is no such route. See /api/docs for those that there are.")
}

pub(crate) async fn wrong_method() -> Refusal {
    Refusal::new(MethodNotAllowed, "This route does not take that method. Use one that the `Allow` header names.")
}
