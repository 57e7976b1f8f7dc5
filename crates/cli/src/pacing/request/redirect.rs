//! Each hop of a redirect is a request of its own. Were the client to follow it inside one attempt, a failure at a
//! later hop would resend a `POST` that the first had carried out.

use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, LOCATION, USER_AGENT};
use http::{HeaderMap, Method};
use reqwest::{Request, Response};

/// Turns `request` into the next hop, if `response` names one.
pub fn follow(request: &mut Request, response: &Response) -> bool {
    let becomes_get = match response.status().as_u16() {
        301 | 302 => request.method() == Method::POST,
        303 => request.method() != Method::HEAD,
        307 | 308 => false,
        _ => return false,
    };
    let location = response.headers().get(LOCATION).and_then(|value| str::from_utf8(value.as_bytes()).ok());
    let Some(url) = location.and_then(|location| request.url().join(location).ok()) else { return false };
    if url.origin() != request.url().origin() {
        // Any other header may hold a credential.
        let harmless = request.headers().iter().filter(|(name, _)| [ACCEPT, CONTENT_TYPE, USER_AGENT].contains(name));
        *request.headers_mut() = harmless.map(|(name, value)| (name.clone(), value.clone())).collect::<HeaderMap>();
    }
    if becomes_get {
        (*request.method_mut(), *request.body_mut()) = (Method::GET, None);
        for name in [CONTENT_TYPE, CONTENT_LENGTH] {
            request.headers_mut().remove(name);
        }
    }
    *request.url_mut() = url;
    true
}
