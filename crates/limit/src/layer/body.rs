//! A body that is either the service's or the layer's own.

use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use pin_project_lite::pin_project;

pin_project! {
    /// The body of an answer from [`RateLimit`](super::RateLimit).
    #[derive(Debug)]
    pub struct ResponseBody<B> {
        #[pin]
        passed: Option<B>,
        own: Option<Bytes>,
    }
}

impl<B> ResponseBody<B> {
    pub(super) fn passed(body: B) -> Self {
        Self { passed: Some(body), own: None }
    }

    pub(super) fn own(own: Option<Bytes>) -> Self {
        Self { passed: None, own }
    }
}

impl<B> Default for ResponseBody<B> {
    /// An empty body, which an outer CORS layer needs for its preflight answers.
    fn default() -> Self {
        Self::own(None)
    }
}

impl<B: Body<Data = Bytes>> Body for ResponseBody<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, B::Error>>> {
        let body = self.project();
        match body.passed.as_pin_mut() {
            Some(passed) => passed.poll_frame(context),
            None => Poll::Ready(body.own.take().map(|bytes| Ok(Frame::data(bytes)))),
        }
    }

    fn is_end_stream(&self) -> bool {
        self.passed.as_ref().map_or(self.own.is_none(), Body::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        let own = || SizeHint::with_exact(self.own.as_ref().map_or(0, |bytes| bytes.len() as u64));
        self.passed.as_ref().map_or_else(own, Body::size_hint)
    }
}
