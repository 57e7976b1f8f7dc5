//! Lookups on the caller's own thread. Handing one to a worker costs several times what SQLite needs to answer it.

use std::path::Path;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Access, Sqlite};
use crate::connection::Connection;
use crate::{Result, Tx};

/// A lookup that takes longer has probably waited for the disk, which an async thread must not keep doing.
const QUICK: Duration = Duration::from_micros(100);
/// The shortcut then rests for this many times the wait, which bounds the share of time that a thread is blocked.
const REST_FACTOR: u32 = 10;

#[derive(Default)]
pub(crate) struct Shortcut(Mutex<Option<Open>>);

struct Open {
    connection: Connection,
    rests_until: Instant,
}

impl Shortcut {
    pub(crate) fn open(&self, path: &Path) -> Result<()> {
        let connection = Connection::Sqlite(Box::new(Sqlite::open(path, Access::Read)?));
        *self.0.lock() = Some(Open { connection, rests_until: Instant::now() });
        Ok(())
    }

    /// `None` if it is closed, in use or resting.
    pub(crate) fn run<T>(&self, lookup: impl FnOnce(&mut Tx<'_>) -> T) -> Option<T> {
        let (mut open, started) = (self.0.try_lock()?, Instant::now());
        let open = open.as_mut().filter(|open| open.rests_until <= started)?;
        let found = lookup(&mut Tx::new(&mut open.connection));
        let took = started.elapsed();
        if took > QUICK {
            open.rests_until = started + took * REST_FACTOR;
        }
        Some(found)
    }

    pub(crate) fn close(&self) {
        self.0.lock().take();
    }
}
