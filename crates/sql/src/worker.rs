use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::connection::Connection;
use crate::db::{Listener, Notice};
use crate::job::Job;
use crate::queue::{Queue, Turn};
use crate::{Error, Result, Tx};

/// A transaction takes in waiting jobs for this long, which bounds what grouping adds to the first one's latency.
const GROUP_TIME: Duration = Duration::from_millis(10);
/// PostgreSQL slows down for everyone once a transaction has more than 64 savepoints.
const POSTGRES_GROUP_JOBS: usize = 60;
const ATTEMPTS: usize = 5;

pub(crate) type Connect = Arc<dyn Fn() -> Result<Connection> + Send + Sync>;

/// A thread's connection, opened on first use and replaced when it breaks.
pub(crate) struct Worker {
    connect: Connect,
    connection: Option<Connection>,
}

impl Worker {
    pub(crate) fn new(connect: Connect) -> Self {
        Self { connect, connection: None }
    }

    pub(crate) fn serve_reads(mut self, queue: &Queue) {
        while let Some((_turn, mut job)) = queue.next() {
            let connected = self.with_live_connection(|connection| job.run(&mut Tx::new(connection))).map(drop);
            job.answer(connected);
        }
    }

    pub(crate) fn serve_writes(mut self, queue: &Queue, listener: &Listener) {
        while let Some((turn, first)) = queue.next() {
            let mut group = Group { jobs: vec![first], changes: Vec::new() };
            let outcome = self.with_live_connection(Connection::begin).and_then(|(connection, begun)| {
                begun.and_then(|()| group.run(connection, &turn)).inspect_err(|_| connection.rollback())
            });
            if matches!(outcome, Ok(()) | Err(Error::Unconfirmed(_))) {
                group.changes.iter().for_each(|change| listener(Notice::Changed(change)));
            }
            group.jobs.into_iter().for_each(|job| job.answer(outcome.clone()));
        }
    }

    /// Runs `step`, and once more on a new connection if the one that had been lying idle turns out to be dead.
    fn with_live_connection<T>(&mut self, mut step: impl FnMut(&mut Connection) -> T) -> Result<(&mut Connection, T)> {
        if let Some(mut idle) = self.connection.take().filter(|connection| !connection.is_broken()) {
            let outcome = step(&mut idle);
            if !idle.is_broken() {
                return Ok((self.connection.insert(idle), outcome));
            }
        }
        let fresh = self.connection.insert((self.connect)()?);
        let outcome = step(fresh);
        Ok((fresh, outcome))
    }
}

/// Jobs that share one transaction, and so one wait for the disk.
struct Group {
    jobs: Vec<Box<dyn Job>>,
    changes: Vec<String>,
}

impl Group {
    fn run(&mut self, connection: &mut Connection, turn: &Turn<'_>) -> Result<()> {
        let started = Instant::now();
        // The first job needs no savepoint, which spares a large bulk a copy of every page that it touches.
        let start_over = |connection: &mut Connection| {
            connection.rollback();
            connection.begin()
        };
        self.run_last(connection, start_over)?;

        // On PostgreSQL, lanes have their own transactions so that one lane's locks never hold up another.
        let is_sqlite = matches!(connection, Connection::Sqlite(_));
        while started.elapsed() < GROUP_TIME && (is_sqlite || self.jobs.len() < POSTGRES_GROUP_JOBS) {
            let Some(job) = turn.companion(is_sqlite) else { break };
            self.jobs.push(job);
            connection.execute("SAVEPOINT job", &[])?;
            // SQLite ends the whole transaction on a full disk. The savepoint is then gone, and the group fails here.
            let undo = |connection: &mut Connection| {
                connection.batch("ROLLBACK TO job").map_err(|error| Error::Unavailable(error.to_string()))
            };
            self.run_last(connection, undo)?;
            // On PostgreSQL the commit releases them all, which spares a round trip each.
            if is_sqlite {
                connection.execute("RELEASE job", &[])?;
            }
        }
        connection.commit(&self.changes)
    }

    fn run_last(&mut self, connection: &mut Connection, undo: impl Fn(&mut Connection) -> Result<()>) -> Result<()> {
        let Some(job) = self.jobs.last_mut() else { return Ok(()) };
        for _ in 0..ATTEMPTS {
            let mut tx = Tx::new(connection);
            if job.run(&mut tx) {
                self.changes.append(&mut tx.changes);
                break;
            }
            let worth_another_try = tx.lost_race | connection.take_deadlock();
            undo(connection)?;
            if !worth_another_try {
                break;
            }
        }
        Ok(())
    }
}
