//! Who may come in: a live key, of a workspace in good standing, with room in its budget; or the operator.

mod budgets;
mod callers;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::response::Response;
use http::header::AUTHORIZATION;
use http::{HeaderMap, StatusCode};
use paceline_api::ErrorCode;
use paceline_core::SecretHash;
use paceline_limit::Decision;

pub(crate) use self::budgets::Budgets;
pub(crate) use self::callers::{Caller, Callers};
use crate::app::App;
use crate::reply::{self, Refusal, Reply};

/// It slows guessing, and unlike a lock-out it cannot be turned against the operator.
const WRONG_TOKEN_PAUSE: Duration = Duration::from_millis(500);

/// A request that has spent its part of the budget.
pub(crate) struct Admitted {
    pub(crate) caller: Arc<Caller>,
    /// `None` on a plan without a rate limit.
    decision: Option<Decision>,
    decided_at: SystemTime,
}

impl Admitted {
    /// Adds the budget headers.
    pub(crate) fn stamp(&self, mut response: Response) -> Response {
        if let (Some(budget), Some(decision)) = (&self.caller.budget, &self.decision) {
            paceline_limit::write_headers(
                response.headers_mut(),
                budget.style,
                &budget.quota,
                decision,
                self.decided_at,
            );
        }
        response
    }
}

pub(crate) async fn admit(app: &App, headers: &HeaderMap) -> Result<Admitted, Box<Response>> {
    let refuse = |refusal: Refusal| Box::new(refusal.response());
    let now = app.core.clock().now();
    let caller = match bearer(headers) {
        Some(secret) => app.callers.find(app, SecretHash::of(secret)).await.map_err(refuse)?,
        None => None,
    };
    let Some(caller) = caller.filter(|caller| caller.access.is_live(now)) else {
        let message =
            "The API key is missing, unknown, revoked or expired. Send a live one as `Authorization: Bearer KEY`.";
        return Err(refuse(Refusal::new(ErrorCode::Unauthorized, message)));
    };
    caller.access.check_standing().map_err(|error| refuse(error.into()))?;

    let decision = match &caller.budget {
        Some(budget) => Some(budget.spend().await.map_err(refuse)?),
        None => None,
    };
    let has_room = decision.is_none_or(|decision| decision.is_admitted());
    caller.meter.count(has_room, decision.map_or(0, |decision| decision.remaining()), now);
    caller.decisions.count(has_room);
    let request = Admitted { caller, decision, decided_at: app.core.clock().exact() };
    match request.caller.budget.as_ref().filter(|_| !has_room) {
        Some(budget) => {
            Err(Box::new(request.stamp(reply::json_text(StatusCode::TOO_MANY_REQUESTS, budget.refusal.clone()))))
        }
        None => Ok(request),
    }
}

pub(crate) async fn operator(app: &App, headers: &HeaderMap) -> Reply<()> {
    if let Some(token) = bearer(headers)
        && is_admin_token(app, token).await
    {
        return Ok(());
    }
    let message = "This route needs the admin token, not an API key. Send it as `Authorization: Bearer TOKEN`.";
    Err(Refusal::new(ErrorCode::Unauthorized, message))
}

pub(crate) async fn is_admin_token(app: &App, token: &[u8]) -> bool {
    let is_right = app.core.is_admin_token(token);
    if !is_right {
        tokio::time::sleep(WRONG_TOKEN_PAUSE).await;
    }
    is_right
}

fn bearer(headers: &HeaderMap) -> Option<&[u8]> {
    let (scheme, secret) = headers.get(AUTHORIZATION)?.as_bytes().split_at_checked("Bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then(|| secret.trim_ascii())
}
