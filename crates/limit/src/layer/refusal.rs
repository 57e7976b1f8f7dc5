//! The answers that the layer gives in place of the service's.

use bytes::Bytes;
use http::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use http::request::Parts;
use http::{Response, StatusCode};

use super::ResponseBody;
use crate::{Quota, refusal_body};

const GRPC_RESOURCE_EXHAUSTED: u16 = 8;
const GRPC_UNAVAILABLE: u16 = 14;
const UNAVAILABLE: &str =
    r#"{"error": "unavailable", "message": "The rate limit cannot be checked just now. Try again shortly."}"#;

pub(super) enum Protocol {
    Http,
    /// With the request's content type, which tells gRPC from gRPC-Web.
    Grpc(HeaderValue),
}

impl Protocol {
    pub(super) fn of(request: &Parts) -> Self {
        match request.headers.get(CONTENT_TYPE) {
            Some(kind) if kind.as_bytes().starts_with(b"application/grpc") => Self::Grpc(kind.clone()),
            _ => Self::Http,
        }
    }

    pub(super) fn over_limit<B>(self, quota: &Quota) -> Response<ResponseBody<B>> {
        match self {
            Self::Http => json(StatusCode::TOO_MANY_REQUESTS, refusal_body(quota)),
            Self::Grpc(kind) => grpc(kind, GRPC_RESOURCE_EXHAUSTED, "rate_limit"),
        }
    }

    pub(super) fn unavailable<B>(self) -> Response<ResponseBody<B>> {
        let mut response = match self {
            Self::Http => json(StatusCode::SERVICE_UNAVAILABLE, UNAVAILABLE.into()),
            Self::Grpc(kind) => grpc(kind, GRPC_UNAVAILABLE, "unavailable"),
        };
        response.headers_mut().insert(RETRY_AFTER, 1.into());
        response
    }
}

fn json<B>(status: StatusCode, body: Bytes) -> Response<ResponseBody<B>> {
    let mut response = Response::new(ResponseBody::own(Some(body)));
    *response.status_mut() = status;
    let kind = HeaderValue::from_static("application/json; charset=utf-8");
    response.headers_mut().insert(CONTENT_TYPE, kind);
    response
}

/// gRPC reports every failure as a 200 with a status of its own.
fn grpc<B>(kind: HeaderValue, code: u16, message: &'static str) -> Response<ResponseBody<B>> {
    let mut response = Response::new(ResponseBody::own(None));
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, kind);
    headers.insert("grpc-status", code.into());
    headers.insert("grpc-message", HeaderValue::from_static(message));
    response
}
