//! The service that a [`RateLimitLayer`] makes.

use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::SystemTime;

use http::{Request, Response};
use tower_service::Service;

use super::refusal::Protocol;
use super::{Charge, RateLimitLayer, ResponseBody, Store};
use crate::write_headers;

/// Passes on the requests that fit their budget, and answers the rest itself.
#[derive(Clone, Debug)]
pub struct RateLimit<S, T: Store> {
    pub(super) inner: S,
    pub(super) limit: RateLimitLayer<T>,
}

impl<S, T, In, Out> Service<Request<In>> for RateLimit<S, T>
where
    S: Service<Request<In>, Response = Response<Out>, Future: Send> + Clone + Send + 'static,
    T: Store,
    In: Send + 'static,
{
    type Response = Response<ResponseBody<Out>>;
    type Error = S::Error;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, S::Error>> + Send>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<In>) -> Self::Future {
        // The service that was found ready must be the one that is called.
        let unready = self.inner.clone();
        let mut inner = mem::replace(&mut self.inner, unready);
        let (mut head, body) = request.into_parts();
        let (store, charge) = (self.limit.store.clone(), (self.limit.tariff)(&head));
        Box::pin(async move {
            let Some(Charge { key, quota, cost, style }) = charge else {
                let response = inner.call(Request::from_parts(head, body)).await?;
                return Ok(response.map(ResponseBody::passed));
            };
            let Some(decision) = store.charge(key, quota, cost).await else {
                return Ok(Protocol::of(&head).unavailable());
            };
            let decided_at = SystemTime::now();
            let mut response = if decision.is_admitted() {
                head.extensions.insert(decision);
                inner.call(Request::from_parts(head, body)).await?.map(ResponseBody::passed)
            } else {
                Protocol::of(&head).over_limit(&quota)
            };
            write_headers(response.headers_mut(), style, &quota, &decision, decided_at);
            Ok(response)
        })
    }
}
