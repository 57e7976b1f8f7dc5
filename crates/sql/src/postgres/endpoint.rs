use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_postgres::Config;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::driver::describe;
use super::socket::Socket;
use super::{Postgres, url};
use crate::{Error, Result};

const OLDEST_VERSION: u32 = 14;
/// After a failed connection, jobs fail at once for this long instead of each waiting its turn to fail.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(250);
/// A little longer than the server's own limit below, so that a live server gives up first and the connection survives.
const ANSWER_TIME: Duration = Duration::from_secs(11);
/// The second setting frees the locks of a node that froze inside a transaction.
const SESSION_SETTINGS: &str =
    "SET statement_timeout = '10s'; SET idle_in_transaction_session_timeout = '15s'; SET jit = off";

/// How to reach one PostgreSQL database.
pub(crate) struct Endpoint {
    config: Config,
    tls: MakeRustlsConnect,
    last_failure: Mutex<Option<(Instant, Error)>>,
    /// Why this node is out of touch, while it is. Jobs then fail at once, those under way included.
    pub(super) outage: watch::Sender<Option<Error>>,
}

impl Endpoint {
    pub(crate) fn parse(url: &str) -> Result<Self> {
        let (config, tls) = url::parse(url)?;
        Ok(Self { config, tls, last_failure: Mutex::new(None), outage: watch::Sender::new(None) })
    }

    /// For jobs.
    pub(crate) fn connect(&self) -> Result<Postgres> {
        let recent_failure = self.last_failure.lock().clone().filter(|(when, _)| when.elapsed() < PAUSE_AFTER_FAILURE);
        if let Some(error) = self.outage.borrow().clone().or(recent_failure.map(|(_, error)| error)) {
            return Err(error);
        }
        self.open(ANSWER_TIME, SESSION_SETTINGS)
            .map(|postgres| postgres.giving_up_in(self.outage.subscribe()))
            .inspect_err(|error| *self.last_failure.lock() = Some((Instant::now(), error.clone())))
    }

    /// For migrations and copies, which take as long as the data needs.
    pub(crate) fn connect_patiently(&self) -> Result<Postgres> {
        self.open(Duration::MAX, "SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0")
    }

    pub(super) fn open(&self, patience: Duration, settings: &str) -> Result<Postgres> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        // The driver's own limit leaves out the handshake.
        let time = self.config.get_connect_timeout().copied().unwrap_or(url::CONNECT_TIME)
            * self.config.get_hosts().len().max(1) as u32;
        let connected =
            runtime.block_on(async { tokio::time::timeout(time, self.config.connect(self.tls.clone())).await });
        let Ok(connected) = connected else {
            // Dropping it would wait for a name lookup that hangs.
            runtime.shutdown_background();
            return Err(Error::Unavailable("no answer to the connection in time".to_owned()));
        };
        let (client, connection) = connected.map_err(|error| Error::Unavailable(describe(&error)))?;
        let parameter = |name| connection.parameter(name).unwrap_or_default();
        check_server(parameter("server_version"), parameter("server_encoding"))?;
        let mut postgres = Postgres::new(client, Socket::new(runtime, connection), patience);
        postgres.batch(settings)?;
        Ok(postgres)
    }
}

fn check_server(version: &str, encoding: &str) -> Result<()> {
    let major = version.split(|letter: char| !letter.is_ascii_digit()).next().and_then(|major| major.parse().ok());
    if major.is_some_and(|major: u32| major < OLDEST_VERSION) {
        return Err(Error::Fault(format!("it is version {version}, and paceline needs {OLDEST_VERSION} or later")));
    }
    // SQL_ASCII stores any bytes as they come. Every other encoding refuses some titles and slugs.
    if !matches!(encoding, "UTF8" | "SQL_ASCII") {
        return Err(Error::Fault(format!("its encoding is {encoding}; create the database with ENCODING 'UTF8'")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::check_server;

    #[test]
    fn an_old_server_is_refused_by_its_version() {
        assert!(check_server("13.16 (Debian 13.16-1)", "UTF8").unwrap_err().to_string().contains("14 or later"));
        assert!(["14.0", "18beta1"].iter().all(|version| check_server(version, "UTF8").is_ok()));
    }
}
