//! Passes one request through the pacer, and its response back.

use http::header::{CONNECTION, HOST, HeaderName, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderValue, Request, Response, Version};
use hyper::body::{Body as _, Incoming};
use reqwest::Body;
use reqwest_middleware::ClientWithMiddleware;

use super::body;
use super::failure::Failure;
use super::upstream::Upstream;

pub struct Forwarder {
    pub client: ClientWithMiddleware,
    pub upstream: Upstream,
    pub max_buffer: usize,
}

impl Forwarder {
    pub async fn answer(&self, request: Request<Incoming>) -> Response<Body> {
        let request = self.prepare(request).await;
        let is_read = request.as_ref().is_ok_and(|request| request.body().is_none_or(|body| body.as_bytes().is_some()));
        let mut response = match request {
            Ok(request) => self.send(request).await,
            Err(failure) => failure.into_response(),
        };
        if !is_read {
            // hyper may hang up on an unread body, and a caller who is not told would send its next request there.
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }

    async fn send(&self, request: reqwest::Request) -> Response<Body> {
        let response = match self.client.execute(request).await.map_err(Failure::from) {
            Ok(response) => response,
            Err(Failure::Pacer(paceline_pacer::Error::WaitTooLong { refusal: Some(refusal), .. })) => *refusal,
            Err(failure) => return failure.into_response(),
        };
        let mut response = Response::from(response);
        *response.version_mut() = Version::HTTP_11;
        remove_hop_by_hop(response.headers_mut());
        response
    }

    async fn prepare(&self, request: Request<Incoming>) -> Result<reqwest::Request, Failure> {
        let (mut head, body) = request.into_parts();
        let url = self.upstream.target(&head)?;
        remove_hop_by_hop(&mut head.headers);
        head.headers.remove(HOST);
        let mut request = reqwest::Request::new(head.method, url);
        if !body.is_end_stream() {
            let unknown_length = body.size_hint().exact().is_none();
            let body = body::buffer(body, self.max_buffer).await.map_err(Failure::RequestBody)?;
            if unknown_length && body.as_bytes().is_none() {
                // Otherwise hyper takes a GET of unknown length to have no body.
                head.headers.insert(TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
            }
            *request.body_mut() = Some(body);
        }
        *request.headers_mut() = head.headers;
        Ok(request)
    }
}

/// These describe one connection, as does any header that `Connection` names (RFC 9110, section 7.6.1).
fn remove_hop_by_hop(headers: &mut HeaderMap) {
    let named = headers.get_all(CONNECTION).iter().flat_map(|value| value.as_bytes().split(|&byte| byte == b','));
    let named = named.map(<[u8]>::trim_ascii).filter(|name| !name.eq_ignore_ascii_case(b"keep-alive"));
    let standard = headers.keys().filter(|name| {
        matches!(
            name.as_str(),
            "connection"
                | "keep-alive"
                | "proxy-authenticate"
                | "proxy-authorization"
                | "proxy-connection"
                | "te"
                | "transfer-encoding"
                | "upgrade"
        )
    });
    let doomed: Vec<_> = named.filter_map(|name| HeaderName::from_bytes(name).ok()).chain(standard.cloned()).collect();
    for name in doomed {
        headers.remove(name);
    }
}
