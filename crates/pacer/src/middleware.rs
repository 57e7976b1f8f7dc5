//! The life of one request: take a turn, send, report the outcome, and perhaps go round again.

use std::time::{Duration, SystemTime};

use http::{Extensions, Method};
use reqwest::{Request, Response};
use reqwest_middleware::{Middleware, Next, Result};

use crate::ledger::{Answer, Outcome};
use crate::queue::Turn;
use crate::{Cause, Error, Event, Pacer, headers, retry};

#[async_trait::async_trait]
impl Middleware for Pacer {
    async fn handle(&self, mut request: Request, extensions: &mut Extensions, next: Next<'_>) -> Result<Response> {
        let settings = self.settings();
        let queue = self.queue(&request, extensions.get());
        let mut attempt = 1;
        loop {
            let turn = match queue.try_turn(settings) {
                Some(turn) => turn,
                // Boxed, so that a request that need not wait does not carry the state of one that does.
                None => Box::pin(queue.turn(attempt, settings)).await?,
            };
            // A streamed body cannot be cloned, so it is sent once.
            let spare = if attempt < settings.attempts { request.try_clone() } else { None };
            let result = next.clone().run(request, extensions).await;
            let Some(setback) = self.report(turn, &result, attempt) else { return result };
            let Some(spare) = spare.filter(|spare| is_safe_to_resend(spare, setback.cause, &result)) else {
                return result;
            };
            let may_have_arrived = setback.cause == Cause::Unreachable && settings.client_follows_redirects;
            if may_have_arrived && !retry::is_repeatable(&spare) && Box::pin(connects(&spare, next.clone())).await {
                return result;
            }
            let (Setback { cause, wait, holds_queue }, max_wait) = (setback, settings.max_wait());
            if wait > max_wait {
                return Err(Error::WaitTooLong { wait, max_wait, refusal: Some(Box::new(result?)) }.into());
            }
            drop(result);
            settings.emit(&Event::Retry { budget: queue.budget(), attempt, cause, wait });
            if holds_queue {
                queue.mark_announced(wait);
            } else {
                Box::pin(tokio::time::sleep(wait.saturating_add(retry::jitter(wait)))).await;
            }
            request = spare;
            attempt += 1;
        }
    }
}

struct Setback {
    cause: Cause,
    wait: Duration,
    /// The queue does the waiting, for this request and all others.
    holds_queue: bool,
}

impl Pacer {
    fn report(&self, turn: Turn, result: &Result<Response>, attempt: u32) -> Option<Setback> {
        let settings = self.settings();
        let (cause, told, hold) = match result {
            Ok(response) => {
                let status = response.status();
                let mut reading = headers::read(status, response.headers(), SystemTime::now());
                reading.prepare_for_pacing(status);
                let cause = Cause::of_response(status, &reading);
                let refused = matches!(cause, Some(Cause::Refused(_)));
                let answer = Answer { status, reading: &reading, refused, attempt };
                (cause, reading.retry_after, turn.finish(Outcome::Answered(answer), settings))
            }
            Err(error) => {
                let unsent = error.is_connect() || error.is_builder();
                turn.finish(if unsent { Outcome::Unsent } else { Outcome::Lost }, settings);
                (Cause::of_error(error), None, None)
            }
        };
        let cause = cause?;
        let wait = hold.or(told.filter(|told| !told.is_zero())).unwrap_or_else(|| retry::backoff(attempt));
        Some(Setback { cause, wait, holds_queue: hold.is_some() })
    }
}

fn is_safe_to_resend(request: &Request, cause: Cause, result: &Result<Response>) -> bool {
    // After a redirect it is the second request that was refused. The first may have done its work.
    let redirected = |response: &Response| {
        let (asked, answered) = (request.url(), response.url());
        response.remote_addr().is_some()
            && (asked.origin(), asked.path(), asked.query()) != (answered.origin(), answered.path(), answered.query())
    };
    retry::is_repeatable(request) || (cause.did_nothing() && !result.as_ref().is_ok_and(redirected))
}

/// reqwest does not say which hop of a redirect it could not connect to, so the first is asked, with no credential.
async fn connects(request: &Request, next: Next<'_>) -> bool {
    let mut probe = Request::new(Method::OPTIONS, request.url().clone());
    *probe.timeout_mut() = request.timeout().copied();
    !next.run(probe, &mut Extensions::new()).await.is_err_and(|error| error.is_connect())
}
