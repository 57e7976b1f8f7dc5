//! Keys in use, each with all that a request needs, so that admission makes no query.

use std::sync::Arc;

use http::HeaderValue;
use paceline_core::{Access, Change, FreshCache, Meter, SecretHash};

use super::budgets::Budget;
use crate::app::App;
use crate::metrics::PlanDecisions;
use crate::reply::{Refusal, Reply};

const CACHED_KEYS: usize = 100_000;

pub(crate) struct Caller {
    pub(crate) access: Access,
    pub(crate) workspace_id: HeaderValue,
    pub(crate) key_id: HeaderValue,
    pub(super) budget: Option<Budget>,
    pub(super) meter: Meter,
    pub(super) decisions: PlanDecisions,
}

pub(crate) struct Callers(Arc<FreshCache<SecretHash, Arc<Caller>>>);

impl Default for Callers {
    fn default() -> Self {
        Self(Arc::new(FreshCache::new(CACHED_KEYS, CACHED_KEYS as u64, |_, _| 1)))
    }
}

impl Callers {
    /// Forgets the keys that a change makes stale. What they have spent lives in the limiter, and stays.
    pub(crate) fn listener(&self) -> impl Fn(Change<'_>) + Send + Sync + 'static {
        let cache = self.0.clone();
        move |change| match change {
            Change::Access(workspace) | Change::Standing(workspace) => {
                cache.forget_where(|caller| caller.access.workspace_id == workspace);
            }
            Change::Plans | Change::Everything => cache.forget_where(|_| true),
            Change::Domains | Change::Link(_) => {}
        }
    }

    pub(super) async fn find(&self, app: &App, secret: SecretHash) -> Reply<Option<Arc<Caller>>> {
        match self.0.get(&secret) {
            Some(caller) => Ok(Some(caller)),
            None => Box::pin(self.0.fill(secret, load(app, secret))).await,
        }
    }

    pub(crate) fn cached(&self) -> usize {
        self.0.entries()
    }
}

async fn load(app: &App, secret: SecretHash) -> Reply<Option<Arc<Caller>>> {
    let found = app.core.authenticate(secret).await.map_err(|error| match Refusal::from(error) {
        refusal if refusal.status() == http::StatusCode::SERVICE_UNAVAILABLE => refusal,
        _ => Refusal::new(paceline_api::ErrorCode::Unavailable, "The key cannot be looked up. Try again shortly."),
    })?;
    let Some(access) = found else { return Ok(None) };
    let header = |id: &str| HeaderValue::from_str(id).map_err(Refusal::internal);
    Ok(Some(Arc::new(Caller {
        workspace_id: header(&access.workspace.id)?,
        key_id: header(&access.key.id)?,
        budget: access.plan.rate_limit.map(|limit| app.budgets.of(access.key_id, &limit)).transpose()?,
        meter: app.core.meter(&access),
        decisions: app.metrics.decisions_on(&access.plan.name),
        access,
    })))
}
