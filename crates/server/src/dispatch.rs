//! Sends each request through its door. Redirects and admission come before any router, since they are the hot paths.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::response::Response;
use futures_util::FutureExt;
use http::StatusCode;
use hyper::body::Incoming;
use tower_service::Service;

use crate::app::App;
use crate::cors::Cors;
use crate::input::settle_body;
use crate::reply::Refusal;
use crate::routes::{self, Routers};
use crate::{admission, redirect};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Door {
    Redirect,
    Check,
    Keyed,
    Admin,
    Public,
    Console,
}

impl Door {
    fn of(path: &str) -> Self {
        let mut segments = path.split('/').skip(1);
        match (segments.next(), segments.next()) {
            (Some("api"), Some("v1")) if path == routes::CHECK_PATH => Self::Check,
            (Some("api"), Some("v1")) => Self::Keyed,
            (Some("api"), Some("admin" | "metrics")) => Self::Admin,
            (Some("api"), _) => Self::Public,
            (Some("console"), _) => Self::Console,
            _ => Self::Redirect,
        }
    }
}

pub(crate) struct Dispatcher {
    app: Arc<App>,
    routers: Routers,
    cors: Cors,
}

impl Dispatcher {
    pub(crate) fn new(app: Arc<App>, cors: Cors) -> Self {
        Self { routers: Routers::new(&app), app, cors }
    }

    pub(crate) async fn answer(&self, request: http::Request<Incoming>) -> Result<Response, Infallible> {
        Ok(if request.body().is_end_stream() {
            self.through_door(request.map(|_| Body::empty())).await
        } else {
            Box::pin(settle_body(request, |request| self.through_door(request))).await
        })
    }

    async fn through_door(&self, request: Request) -> Response {
        let (door, started) = (Door::of(request.uri().path()), Instant::now());
        let response = match door {
            Door::Redirect => redirect::answer(&self.app, request).await,
            Door::Check => match admission::admit(&self.app, request.headers()).await {
                Ok(admitted) => admitted.stamp(routes::check(&admitted.caller, request)),
                Err(refusal) => *refusal,
            },
            _ => Box::pin(self.route(door, request)).await,
        };
        self.app.metrics.observe(door, response.status(), started.elapsed());
        response
    }

    async fn route(&self, door: Door, request: Request) -> Response {
        match door {
            Door::Admin => match admission::operator(&self.app, request.headers()).await {
                Ok(()) => call(&self.routers.admin, request).await,
                Err(refusal) => refusal.response(),
            },
            Door::Keyed => self.cors.around(request, |request| self.metered(request)).await,
            Door::Console => self.console(request).await,
            _ => self.cors.around(request, |request| call(&self.routers.public, request)).await,
        }
    }

    /// A workspace can point its domain elsewhere at any time, so the operator must not sign in there.
    async fn console(&self, request: Request) -> Response {
        match self.app.core.hosts().await {
            Ok(hosts) if hosts.is_workspace_domain(redirect::host(request.uri(), request.headers())) => {
                redirect::notice(StatusCode::NOT_FOUND)
            }
            Ok(_) => call(&self.routers.public, request).await,
            Err(error) => redirect::notice(Refusal::from(error).status()),
        }
    }

    async fn metered(&self, mut request: Request) -> Response {
        match admission::admit(&self.app, request.headers()).await {
            Ok(admitted) => {
                request.extensions_mut().insert(admitted.caller.clone());
                admitted.stamp(call(&self.routers.keyed, request).await)
            }
            Err(refusal) => *refusal,
        }
    }
}

async fn call(router: &Router, request: Request) -> Response {
    match AssertUnwindSafe(router.clone().call(request)).catch_unwind().await {
        Ok(Ok(response)) => response,
        Err(_panic) => Refusal::internal("a handler panicked").response(),
    }
}
