use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::connection::Connection;
use crate::postgres::{Endpoint, Membership};
use crate::queue::Queue;
use crate::sqlite::{self, Access, Shortcut, Sqlite};
use crate::worker::{Connect, Worker};
use crate::{Error, Lane, Location, Migration, Result, Tx, job};

const READERS: usize = 4;
const SCANNERS: usize = 4;
const SCANNERS_PER_LANE: usize = 2;
const POSTGRES_WRITERS: usize = 6;

/// What a node hears about committed writes, its own and other nodes'.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notice<'a> {
    /// A job called [`Tx::announce`] with this.
    Changed(&'a str),
    /// Announcements may have been missed, so anything may have changed.
    Missed,
}

pub(crate) type Listener = Arc<dyn Fn(Notice<'_>) + Send + Sync>;

pub struct Options {
    pub migrations: &'static [Migration],
    /// Whether other nodes may use the same PostgreSQL database. A SQLite file is always this node's alone.
    pub shared: bool,
    pub listener: Listener,
}

/// An open database with its worker threads.
pub struct Db {
    shortcut: Shortcut,
    reads: Arc<Queue>,
    scans: Arc<Queue>,
    writes: Arc<Queue>,
    /// Dropping it stops the upkeep thread.
    upkeep_runs: Mutex<Option<Sender<()>>>,
    threads: Mutex<Vec<JoinHandle<()>>>,
    live_nodes: Arc<AtomicU32>,
    displaced: watch::Sender<Option<Error>>,
}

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

    /// Runs a few indexed lookups. Each statement sees what is committed when it starts.
    pub async fn read<T, E>(
        &self,
        lane: Lane,
        use_case: impl FnMut(&mut Tx<'_>) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        submit(&self.reads, lane, use_case).await
    }

    /// Like [`read`](Self::read), for one indexed lookup on a hot path. It may run on the caller's thread.
    pub async fn glance<T: Send + 'static>(
        &self,
        lane: Lane,
        mut lookup: impl FnMut(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        match self.shortcut.run(&mut lookup) {
            Some(found) => found,
            None => self.read(lane, lookup).await,
        }
    }

    /// Like [`read`](Self::read), for work that may take a while. It has its own connections, so lookups never wait for it.
    pub async fn scan<T, E>(
        &self,
        lane: Lane,
        use_case: impl FnMut(&mut Tx<'_>) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        submit(&self.scans, lane, use_case).await
    }

    /// Runs `use_case` in a transaction, and returns once that is on disk. An error undoes everything that it wrote.
    /// It is run again after a lost race, so it should have no effect outside the database.
    pub async fn write<T, E>(
        &self,
        lane: Lane,
        use_case: impl FnMut(&mut Tx<'_>) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        submit(&self.writes, lane, use_case).await
    }

    /// The nodes that were using this database when it was last in reach, this one included.
    pub fn live_nodes(&self) -> u32 {
        self.live_nodes.load(Ordering::Relaxed)
    }

    pub fn waiting_jobs(&self) -> usize {
        self.reads.len() + self.scans.len() + self.writes.len()
    }

    /// Ends if this node lost touch with the database and a node that it cannot work beside took its place.
    pub async fn displaced(&self) -> Error {
        let mut displaced = self.displaced.subscribe();
        let reason = displaced.wait_for(Option::is_some).await.ok().and_then(|reason| reason.clone());
        reason.unwrap_or_else(closed)
    }

    /// Finishes the waiting jobs, closes every connection and gives up the claim on the database.
    pub async fn close(&self) {
        self.close_queues();
        let (upkeep_runs, mut workers) = (self.upkeep_runs.lock().take(), std::mem::take(&mut *self.threads.lock()));
        let join_all = move || {
            // The upkeep thread holds the claim, so it goes last.
            let upkeep = (!workers.is_empty()).then(|| workers.remove(0));
            workers.into_iter().for_each(|worker| drop(worker.join()));
            drop(upkeep_runs);
            drop(upkeep.map(JoinHandle::join));
        };
        let _ = tokio::task::spawn_blocking(join_all).await;
    }

    fn close_queues(&self) {
        self.shortcut.close();
        [&self.reads, &self.scans, &self.writes].into_iter().for_each(|queue| queue.close());
    }

    fn spawn(&self, name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
        let thread = std::thread::Builder::new().name(name.to_owned()).spawn(work);
        self.threads.lock().push(thread.map_err(|error| Error::Fault(format!("cannot start a thread: {error}")))?);
        Ok(())
    }
}

impl Drop for Db {
    fn drop(&mut self) {
        self.close_queues();
    }
}

async fn submit<T, E>(
    queue: &Queue,
    lane: Lane,
    use_case: impl FnMut(&mut Tx<'_>) -> Result<T, E> + Send + 'static,
) -> Result<T, E>
where
    T: Send + 'static,
    E: From<Error> + Send + 'static,
{
    let (job, answer) = job::new(use_case);
    queue.push(lane, job);
    answer.await.unwrap_or_else(|_| Err(closed().into()))
}

/// Runs blocking driver calls away from the caller's runtime.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| Err(Error::Fault(error.to_string())))
}

fn closed() -> Error {
    Error::Fault("the database is closed".to_owned())
}
