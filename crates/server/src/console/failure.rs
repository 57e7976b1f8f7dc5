//! Refusals as pages.

use askama::Template;
use axum::body::to_bytes;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use paceline_api::{ApiError, ErrorCode, limits};

use crate::pages::show;

#[derive(Template)]
#[template(path = "console/failure.html")]
struct Failure<'a> {
    title: &'a str,
    advice: &'a str,
}

/// Handlers and extractors refuse as the API does, in JSON. This gives the same refusal to a person.
pub(super) async fn as_page(response: Response) -> Response {
    if !response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/json")) {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let body = to_bytes(body, limits::BODY_BYTES).await.unwrap_or_default();
    let error = serde_json::from_slice(&body).unwrap_or_else(|_| ApiError::new(ErrorCode::Internal, ""));
    let title = match error.error {
        ErrorCode::NotFound => "There is nothing here",
        ErrorCode::Unavailable => "The server cannot do this just now",
        ErrorCode::Internal => "Something went wrong",
        _ => "That cannot be done",
    };
    head.headers.remove(CONTENT_TYPE);
    head.headers.remove(CONTENT_LENGTH);
    (head.status, head.headers, show(&Failure { title, advice: advice(&error) })).into_response()
}

/// The API's message, unless that speaks of things that only a program has.
pub(super) fn advice(error: &ApiError) -> &str {
    match error.error {
        ErrorCode::NotFound => "It may have been deleted, or the address may be mistyped.",
        ErrorCode::Internal => {
            "The server's log has the cause. Check whether your change was made before you repeat it."
        }
        _ => &error.message,
    }
}

pub(super) fn cross_site() -> Response {
    let advice = "The form was sent from another site, so nothing was changed. Open the console and do it there.";
    (StatusCode::FORBIDDEN, show(&Failure { title: "That did not come from the console", advice })).into_response()
}
