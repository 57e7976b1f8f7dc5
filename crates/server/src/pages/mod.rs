//! What the console and the docs share: one way to send a page, its assets, and figures in words.

mod assets;
mod words;

use askama::Template;
use axum::response::{Html, IntoResponse, Response};
use http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS};

pub(crate) use self::assets::{asset, assets};
pub(crate) use self::words::{Count, Moment, Terms, span};
use crate::reply::Refusal;

/// Nothing inline and nothing from another host, so markup that slipped into a page could neither run nor call out.
const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub(crate) fn show(page: &impl Template) -> Response {
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (CACHE_CONTROL, "no-store"),
        // Not `no-referrer`, under which a browser hides the origin of our own form posts.
        (REFERRER_POLICY, "same-origin"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, page.render().map(Html).map_err(Refusal::internal)).into_response()
}
