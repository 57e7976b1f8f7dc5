use std::time::{Duration, Instant};

use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::driver::describe;
use super::{Postgres, tls};
use crate::{Error, Result};

const CONNECT_TIME: Duration = Duration::from_secs(3);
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
}

impl Endpoint {
    pub(crate) fn parse(url: &str) -> Result<Self> {
        // The driver knows neither `sslrootcert` nor the verifying modes.
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let (mut mode, mut root_file, mut others) = ("prefer", None, Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", value)) => mode = value,
                Some(("sslrootcert", value)) => root_file = Some(percent_decode_str(value).decode_utf8_lossy()),
                _ => others.push(pair),
            }
        }
        let mut config: Config =
            format!("{base}?{}", others.join("&")).parse().map_err(|error| Error::Fault(describe(&error)))?;
        let (ssl_mode, tls) = tls::connector(mode, root_file.as_deref())?;
        config.ssl_mode(ssl_mode);
        if config.get_application_name().is_none() {
            config.application_name("paceline");
        }
        Ok(Self { config, tls, last_failure: Mutex::new(None) })
    }

    pub(crate) fn connect(&self) -> Result<Postgres> {
        if let Some((when, error)) = &*self.last_failure.lock()
            && when.elapsed() < PAUSE_AFTER_FAILURE
        {
            return Err(error.clone());
        }
        self.open(ANSWER_TIME, SESSION_SETTINGS)
            .inspect_err(|error| *self.last_failure.lock() = Some((Instant::now(), error.clone())))
    }

    /// For migrations and copies, which take as long as the data needs.
    pub(crate) fn connect_patiently(&self) -> Result<Postgres> {
        self.open(Duration::MAX, "SET statement_timeout = 0")
    }

    pub(super) fn open(&self, patience: Duration, settings: &str) -> Result<Postgres> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let time = self.config.get_connect_timeout().copied().unwrap_or(CONNECT_TIME)
            * self.config.get_hosts().len().max(1) as u32;
        let (client, connection) = runtime
            .block_on(async { tokio::time::timeout(time, self.config.connect(self.tls.clone())).await })
            .map_err(|_| Error::Unavailable("no answer to the connection in time".to_owned()))?
            .map_err(|error| Error::Unavailable(describe(&error)))?;
        runtime.spawn(connection);
        let mut postgres = Postgres::new(client, runtime, patience);
        postgres.batch(settings)?;
        Ok(postgres)
    }
}
