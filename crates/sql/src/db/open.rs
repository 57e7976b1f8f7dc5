//! Claims a database and starts the threads that serve it.

use std::sync::atomic::AtomicU32;
use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::{Db, Options, blocking};
use crate::connection::Connection;
use crate::postgres::{Endpoint, Membership};
use crate::queue::Queue;
use crate::sqlite::{self, Access, Shortcut, Sqlite};
use crate::worker::{Connect, Worker};
use crate::{Error, Location, Result};

const READERS: usize = 4;
const SCANNERS: usize = 4;
const SCANNERS_PER_LANE: usize = 2;
const POSTGRES_WRITERS: usize = 6;

impl Db {
    /// Opens or creates the database, claims it for this node and brings its format up to date.
    pub async fn open(location: Location, options: Options) -> Result<Self> {
        blocking(move || Self::open_blocking(&location, options)).await
    }

    fn open_blocking(location: &Location, options: Options) -> Result<Self> {
        let (upkeep_runs, upkeep_stop) = mpsc::channel();
        let db = Self {
            shortcut: Shortcut::default(),
            reads: Arc::new(Queue::new(READERS)),
            scans: Arc::new(Queue::new(SCANNERS_PER_LANE)),
            writes: Arc::new(Queue::new(1)),
            upkeep_runs: Mutex::new(Some(upkeep_runs)),
            threads: Mutex::default(),
            live_nodes: Arc::new(AtomicU32::new(1)),
            displaced: watch::Sender::new(None),
        };
        let (reader, writer, writers): (Connect, Connect, usize) = match location {
            Location::Sqlite(path) => {
                let (claim, mut upkeep) = sqlite::claim(path, options.migrations)?;
                db.shortcut.open(path)?;
                db.spawn("db-checkpoint", move || {
                    upkeep.checkpoint_until(&upkeep_stop);
                    drop((upkeep, claim));
                })?;
                let connect = |access| -> Connect {
                    let path = path.clone();
                    Arc::new(move || Ok(Connection::Sqlite(Box::new(Sqlite::open(&path, access)?))))
                };
                (connect(Access::Read), connect(Access::Write), 1)
            }
            Location::Postgres(url) => {
                let endpoint = Arc::new(Endpoint::parse(url)?);
                let mut membership =
                    Membership::join(endpoint.clone(), options.shared, options.migrations, db.live_nodes.clone())?;
                let (listener, displaced) = (options.listener.clone(), db.displaced.clone());
                db.spawn("db-changes", move || {
                    drop(displaced.send_replace(membership.follow_until(&upkeep_stop, &listener).err()))
                })?;
                let connect: Connect = Arc::new(move || Ok(Connection::Postgres(Box::new(endpoint.connect()?))));
                (connect.clone(), connect, POSTGRES_WRITERS)
            }
        };
        for (name, queue, count) in [("db-read", &db.reads, READERS), ("db-scan", &db.scans, SCANNERS)] {
            for _ in 0..count {
                let (worker, queue) = (Worker::new(reader.clone()), queue.clone());
                db.spawn(name, move || worker.serve_reads(&queue))?;
            }
        }
        for _ in 0..writers {
            let (worker, queue, listener) = (Worker::new(writer.clone()), db.writes.clone(), options.listener.clone());
            db.spawn("db-write", move || worker.serve_writes(&queue, &listener))?;
        }
        Ok(db)
    }

    fn spawn(&self, name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
        let thread = std::thread::Builder::new().name(name.to_owned()).spawn(work);
        self.threads.lock().push(thread.map_err(|error| Error::Fault(format!("cannot start a thread: {error}")))?);
        Ok(())
    }
}
