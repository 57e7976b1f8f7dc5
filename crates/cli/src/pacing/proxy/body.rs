//! A request's body, kept for retries when it is small enough.

use bytes::BytesMut;
use futures_util::{StreamExt, stream};
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};

/// The pacer resends a body that is in memory, and never one that is a stream.
pub async fn buffer(body: Incoming, most: usize) -> hyper::Result<reqwest::Body> {
    if body.size_hint().lower() > most as u64 {
        return Ok(reqwest::Body::wrap(body));
    }
    let mut kept = BytesMut::new();
    let mut chunks = body.into_data_stream();
    while let Some(chunk) = chunks.next().await {
        kept.extend_from_slice(&chunk?);
        if kept.len() > most {
            return Ok(reqwest::Body::wrap_stream(stream::iter([Ok(kept.freeze())]).chain(chunks)));
        }
    }
    Ok(kept.freeze().into())
}
