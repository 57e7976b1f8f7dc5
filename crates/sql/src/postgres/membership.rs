//! A node's place among the others on one database: it holds an advisory lock, and follows their changes.
//!
//! The lock ends with its session, so a crashed node frees its place at once. Changes are polled by position rather than
//! pushed, so none can be lost unnoticed.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::Endpoint;
use crate::connection::Connection;
use crate::db::{Listener, Notice};
use crate::{Error, Result, Tx, params};

const POLL_INTERVAL: Duration = Duration::from_millis(200);
const ANSWER_TIME: Duration = Duration::from_secs(3);
/// A node whose machine vanished closes no socket, so the server ends a session that has stopped polling.
const SESSION_SETTINGS: &str = "SET idle_session_timeout = '3s'";
const WAIT_FOR_SILENT_NODE: Duration = Duration::from_millis(3_500);
/// With the schema's hash, the key of the lock.
const NODES_LOCK: i32 = 0x7061_6365;

pub(crate) struct Membership {
    endpoint: Arc<Endpoint>,
    shared: bool,
    live_nodes: Arc<AtomicU32>,
    session: Option<Connection>,
    position: i64,
}

impl Membership {
    pub(crate) fn new(endpoint: Arc<Endpoint>, shared: bool, live_nodes: Arc<AtomicU32>) -> Self {
        Self { endpoint, shared, live_nodes, session: None, position: 0 }
    }

    /// Takes a place, and only then lets `migrate` touch the schema.
    pub(crate) fn join(&mut self, migrate: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut session = self.take_place()?.ok_or_else(|| self.refusal())?;
        migrate()?;
        // A long migration outlasts the session. Following then starts by joining again.
        if self.start_following(&mut session).is_ok() {
            self.session = Some(session);
        }
        Ok(())
    }

    /// Passes on other nodes' changes. Fails only if this node has lost its place for good.
    pub(crate) fn follow_until(&mut self, stop: &Receiver<()>, listener: &Listener) -> Result<()> {
        while stop.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            if let Some(mut session) = self.session.take() {
                match self.poll(&mut session, listener) {
                    Ok(()) => self.session = Some(session),
                    Err(error) => tracing::warn!(%error, "lost touch with PostgreSQL"),
                }
            } else if let Ok(place) = self.take_place() {
                let mut session = place.ok_or_else(|| self.refusal())?;
                if self.start_following(&mut session).is_ok() {
                    tracing::info!("in touch with PostgreSQL again");
                    listener(Notice::Missed);
                    self.session = Some(session);
                }
            }
        }
        Ok(())
    }

    /// `None` when a live node stands in the way.
    fn take_place(&self) -> Result<Option<Connection>> {
        let mut session = Connection::Postgres(Box::new(self.endpoint.open(ANSWER_TIME, SESSION_SETTINGS)?));
        let mode = if self.shared { "_shared" } else { "" };
        let try_lock = format!("SELECT pg_try_advisory_lock{mode}($1, hashtext(current_schema()))");
        let started = Instant::now();
        while !Tx::new(&mut session).scalar::<bool>(&try_lock, &params![NODES_LOCK])? {
            if started.elapsed() > WAIT_FOR_SILENT_NODE {
                return Ok(None);
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(Some(session))
    }

    fn start_following(&mut self, session: &mut Connection) -> Result<()> {
        let mut tx = Tx::new(session);
        self.position = tx.scalar("SELECT COALESCE(MAX(position), 0) FROM change_log", &[])?;
        self.count_nodes(&mut tx)
    }

    fn poll(&mut self, session: &mut Connection, listener: &Listener) -> Result<()> {
        let mut tx = Tx::new(session);
        let since = self.position;
        tx.each(
            "SELECT position, changes FROM change_log WHERE position > $1 ORDER BY position",
            &params![since],
            |row| {
                let position = row.get(0)?;
                if position != self.position + 1 {
                    listener(Notice::Missed);
                }
                row.get::<&str>(1)?.lines().for_each(|change| listener(Notice::Changed(change)));
                self.position = position;
                Ok(())
            },
        )?;
        self.count_nodes(&mut tx)
    }

    fn count_nodes(&self, tx: &mut Tx<'_>) -> Result<()> {
        let holders = "SELECT COUNT(*) FROM pg_locks
            WHERE locktype = 'advisory' AND granted AND classid = $1::int::oid AND objid = hashtext(current_schema())::oid
              AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
        self.live_nodes.store(tx.scalar::<u32>(holders, &params![NODES_LOCK])?.max(1), Ordering::Relaxed);
        Ok(())
    }

    fn refusal(&self) -> Error {
        let other = if self.shared { "another node is using it without Redis" } else { "another node is using it" };
        Error::Fault(format!(
            "{other}, and each would grant every key its full budget; give every node the same --redis"
        ))
    }
}
