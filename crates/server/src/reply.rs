//! JSON answers, and the one place where an error becomes HTTP.

use std::fmt::Display;
use std::sync::LazyLock;
use std::time::Duration;

use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use paceline_api::{ApiError, ErrorCode};
use paceline_core::StorageError;
use paceline_limit::{Algorithm, MemoryStore, Quota};
use serde::Serialize;

pub(crate) const NO_STORE: HeaderValue = HeaderValue::from_static("no-store");
pub(crate) const RETRY_SOON: HeaderValue = HeaderValue::from_static("2");

pub(crate) type Reply<T> = Result<T, Refusal>;

pub(crate) struct Json<T>(pub(crate) T);

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        match serde_json::to_vec(&self.0) {
            Ok(body) => json_text(StatusCode::OK, body.into()),
            Err(error) => Refusal::internal(error).response(),
        }
    }
}

pub(crate) fn created<T>(made: T) -> (StatusCode, Json<T>) {
    (StatusCode::CREATED, Json(made))
}

pub(crate) fn json_text(status: StatusCode, body: Bytes) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.reserve(8);
    headers.insert(CONTENT_TYPE, const { HeaderValue::from_static("application/json; charset=utf-8") });
    headers.insert(CACHE_CONTROL, NO_STORE);
    response
}

#[derive(Debug)]
pub(crate) struct Refusal(pub(crate) ApiError);

impl Refusal {
    pub(crate) fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self(ApiError::new(code, message))
    }

    pub(crate) fn busy(with: &str) -> Self {
        let message = format!("The server has too many {with} just now. Nothing was written. Try again shortly.");
        Self::new(ErrorCode::Unavailable, message)
    }

    /// The cause goes to the log alone, since it may tell of the server's insides.
    pub(crate) fn internal(cause: impl Display) -> Self {
        if may_log() {
            tracing::error!(%cause, "a request failed");
        }
        let message = "The server failed, and a write may or may not have been made. Check before you repeat it, \
            or repeat it with the same `Idempotency-Key`.";
        Self::new(ErrorCode::Internal, message)
    }

    pub(crate) fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.0.error.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }

    pub(crate) fn response(self) -> Response {
        let mut response = (self.status(), Json(&self.0)).into_response();
        match self.0.error {
            ErrorCode::Unavailable => response.headers_mut().insert(RETRY_AFTER, RETRY_SOON),
            ErrorCode::Unauthorized => {
                response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))
            }
            _ => None,
        };
        response
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        self.response()
    }
}

impl From<ApiError> for Refusal {
    fn from(error: ApiError) -> Self {
        Self(error)
    }
}

impl From<paceline_core::Error> for Refusal {
    fn from(error: paceline_core::Error) -> Self {
        match error {
            paceline_core::Error::Refused(error) => Self(error),
            paceline_core::Error::Storage(StorageError::Unavailable(cause)) => {
                if may_log() {
                    tracing::warn!(%cause, "the database is unavailable");
                }
                let message = "The database is out of reach, full or busy. Nothing was written. Try again shortly.";
                Self::new(ErrorCode::Unavailable, message)
            }
            paceline_core::Error::Storage(cause) => Self::internal(cause),
        }
    }
}

/// In an outage every request fails alike, and the log must not fill the disk with it.
fn may_log() -> bool {
    static LINES: LazyLock<MemoryStore<()>> = LazyLock::new(MemoryStore::new);
    Quota::new(Algorithm::TokenBucket, 30, Duration::from_mins(1))
        .is_ok_and(|quota| LINES.check(&(), &quota, 1).is_admitted())
}
