//! Staying connected: the deadline, noticing an outage, and ending it.

use std::io;
use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use redis::{ErrorKind, RedisError, RedisResult, ServerErrorKind};
use tokio::time::error::Elapsed;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::endpoint::Endpoint;
use super::link::Link;
use super::script::Call;
use crate::algorithm::Ask;
use crate::{Algorithm, Decision, Quota};

/// With the pause, this keeps recovery within 5 s of Redis's return.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(3);
const ATTEMPT_PAUSE: Duration = Duration::from_millis(500);
/// A timer that fires this late shows that the process was not running.
const STALL: Duration = Duration::from_millis(10);

pub(super) struct Session {
    endpoint: Endpoint,
    prefix: String,
    timeout: Duration,
    /// `None` during an outage.
    link: Mutex<Option<Link>>,
    outages: AtomicU64,
}

impl Session {
    pub(super) fn new(endpoint: Endpoint, prefix: String, timeout: Duration) -> Arc<Self> {
        Arc::new(Self { endpoint, prefix, timeout, link: Mutex::new(None), outages: AtomicU64::new(0) })
    }

    pub(super) fn is_connected(&self) -> bool {
        self.link.lock().is_some()
    }

    pub(super) fn outages(&self) -> u64 {
        self.outages.load(Ordering::Relaxed)
    }

    /// When a call that is made now stops waiting.
    pub(super) fn deadline(&self) -> Instant {
        Instant::now() + self.timeout
    }

    pub(super) fn key(&self, name: &[u8]) -> Vec<u8> {
        [self.prefix.as_bytes(), name].concat()
    }

    /// Connects, and proves that a budget can be written in the cluster slot of each key in `near`. An answer to `PING`
    /// would not: a replica gives one, and so does a Redis that is out of memory.
    pub(super) async fn open(&self, near: &[Vec<u8>]) -> RedisResult<()> {
        let quota = Quota::new(Algorithm::FixedWindow, Quota::MAX_LIMIT, Duration::from_secs(1));
        let quota = quota.expect("a valid quota");
        // No caller's key is one of these, which are not UTF-8.
        let keys = near.iter().map(|key| self.key(&[b"\xffprobe{", &key[..], b"}"].concat()));
        // Twice, because a window's first write and its later ones take different commands.
        let twice = keys.flat_map(|key| [key.clone(), key]);
        let probe: Vec<_> = twice.map(|key| Call { key, quota, ask: Ask::Spend(1) }).collect();
        timeout(ATTEMPT_TIMEOUT, async {
            let mut link = self.endpoint.connect().await?;
            link.decide(&probe).await?;
            *self.link.lock() = Some(link);
            Ok(())
        })
        .await
        .unwrap_or_else(timed_out)
    }

    /// `None` means an outage, which this call may have begun.
    pub(super) async fn decide(self: &Arc<Self>, calls: &[Call], deadline: Instant) -> Option<Vec<Decision>> {
        let mut link = self.link.lock().clone()?;
        let mut attempt = pin!(async {
            match link.decide(calls).await {
                Err(error) if calls_for_a_new_link(&error) => Box::pin(self.resend(calls)).await,
                answer => answer,
            }
        });
        let mut answer = timeout_at(deadline, &mut attempt).await;
        // The time went to a stall here, not to Redis, and an outage would grant each key a share for nothing.
        if answer.is_err() && deadline.elapsed() > STALL {
            answer = timeout(self.timeout / 4, attempt).await;
        }
        let error = match answer.unwrap_or_else(timed_out) {
            Ok(decisions) => return Some(decisions),
            Err(error) => error,
        };
        if self.link.lock().take().is_some() {
            self.begin_outage(&error, calls.iter().map(|call| call.key.clone()).collect());
        }
        None
    }

    async fn resend(&self, calls: &[Call]) -> RedisResult<Vec<Decision>> {
        let mut link = self.endpoint.connect().await?;
        let decisions = link.decide(calls).await?;
        // Only the recovery task ends an outage, so that there is never more than one of it.
        if let Some(current) = self.link.lock().as_mut() {
            *current = link;
        }
        Ok(decisions)
    }

    pub(super) fn begin_outage(self: &Arc<Self>, cause: &RedisError, near: Vec<Vec<u8>>) {
        self.outages.fetch_add(1, Ordering::Relaxed);
        tracing::warn!(%cause, "Redis is out of reach, so budgets follow the outage policy");
        tokio::spawn(recover(Arc::downgrade(self), near));
    }
}

async fn recover(session: Weak<Session>, near: Vec<Vec<u8>>) {
    loop {
        sleep(ATTEMPT_PAUSE).await;
        let Some(session) = session.upgrade() else { return };
        match session.open(&near).await {
            Ok(()) => return tracing::info!("Redis is back, and budgets are shared again"),
            Err(cause) => tracing::debug!(%cause, "Redis is still out of reach"),
        }
    }
}

/// A restart or a failover leaves the old connection closed, or leading to a replica.
fn calls_for_a_new_link(error: &RedisError) -> bool {
    error.is_connection_dropped() || error.kind() == ErrorKind::Server(ServerErrorKind::ReadOnly)
}

fn timed_out<T>(elapsed: Elapsed) -> RedisResult<T> {
    Err(io::Error::from(elapsed).into())
}
