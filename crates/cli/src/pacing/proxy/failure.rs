//! The answers that the proxy gives itself, when it has none from the upstream.

use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, Response, StatusCode};
use paceline_pacer::Error as PacerError;

use crate::pacing::options::note;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("this is not a forward proxy: use its address as the API's base URL")]
    NotAForwardProxy,
    #[error("call the proxy as 127.0.0.1 or localhost")]
    ForeignHost,
    #[error("the path leads outside the upstream")]
    OutsideUpstream,
    #[error("cannot read the request's body")]
    RequestBody(#[source] hyper::Error),
    #[error(transparent)]
    Pacer(PacerError),
    #[error("no answer from the upstream")]
    Upstream(#[source] reqwest_middleware::Error),
}

impl From<reqwest_middleware::Error> for Failure {
    fn from(error: reqwest_middleware::Error) -> Self {
        // The URL may hold a key.
        PacerError::try_from(error).map_or_else(|error| Self::Upstream(error.without_url()), Self::Pacer)
    }
}

impl Failure {
    pub fn into_response(self) -> Response<reqwest::Body> {
        let (status, code) = match &self {
            Self::NotAForwardProxy | Self::OutsideUpstream | Self::RequestBody(_) => {
                (StatusCode::BAD_REQUEST, "invalid_request")
            }
            Self::ForeignHost => (StatusCode::FORBIDDEN, "foreign_host"),
            Self::Pacer(PacerError::WaitTooLong { .. }) => (StatusCode::TOO_MANY_REQUESTS, "wait_too_long"),
            Self::Pacer(_) => (StatusCode::SERVICE_UNAVAILABLE, "queue_full"),
            Self::Upstream(error) if error.is_timeout() => (StatusCode::GATEWAY_TIMEOUT, "upstream_timeout"),
            Self::Upstream(_) => (StatusCode::BAD_GATEWAY, "upstream_failed"),
        };
        let mut headers = http::HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json; charset=utf-8"));
        headers.insert("x-paceline-proxy-error", HeaderValue::from_static(code));
        if let Self::Pacer(PacerError::WaitTooLong { wait, .. }) = &self {
            headers.insert(RETRY_AFTER, (wait.as_secs_f64().ceil() as u64).into());
        }
        let message = format!("{:#}", anyhow::Error::from(self));
        note(format_args!("answered {status}: {message}"));
        let mut response = Response::new(serde_json::json!({"error": code, "message": message}).to_string().into());
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        response
    }
}
