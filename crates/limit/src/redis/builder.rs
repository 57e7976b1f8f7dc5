//! Setting up a [`RedisStore`].

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use redis::{ErrorKind, RedisError};

use super::endpoint::Endpoint;
use super::session::Session;
use super::{Outage, RedisStore};

/// Options for a [`RedisStore`], from [`RedisStore::builder`].
#[derive(Clone)]
#[must_use]
pub struct RedisStoreBuilder {
    url: String,
    prefix: String,
    outage: Outage,
    timeout: Duration,
    authority: Option<Vec<u8>>,
}

/// A mistake in the settings, which waiting would not cure. Messages never hold the password.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// The URL or the certificate authority cannot be read.
    #[error(
        "the Redis URL must look like redis://[[user]:password@]host[:port][/database], or rediss:// for TLS ({0})"
    )]
    Settings(String),
    /// Redis refused the password, the user's rights or the database, or its certificate is not trusted.
    #[error("Redis cannot be used with these settings: {0}")]
    Rejected(String),
}

impl RedisStoreBuilder {
    pub(super) fn new(url: String) -> Self {
        let (prefix, timeout) = ("paceline:".into(), Duration::from_millis(250));
        Self { url, prefix, outage: Outage::default(), timeout, authority: None }
    }

    /// What to do while Redis is out of reach. The default is [`Outage::LocalShare`].
    pub fn outage(self, outage: Outage) -> Self {
        Self { outage, ..self }
    }

    /// What every Redis key begins with. The default is `paceline:`.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    /// The longest that a call waits for Redis before an outage begins. The default is 250 ms, and the most an hour.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.min(Duration::from_hours(1)), ..self }
    }

    /// For a `rediss://` URL, trusts the authorities in this PEM text in place of the system's.
    pub fn certificate_authority(self, pem: impl Into<Vec<u8>>) -> Self {
        Self { authority: Some(pem.into()), ..self }
    }

    /// Connects, on the current tokio runtime. If Redis is out of reach, the store starts in an outage within 3 s and
    /// keeps trying.
    ///
    /// A `rediss://` URL makes ring the process's rustls provider, unless one is installed already.
    ///
    /// # Errors
    /// If the URL is malformed, or Redis is there and the settings do not get in.
    pub async fn connect(self) -> Result<RedisStore, ConnectError> {
        let endpoint = Endpoint::new(self.url.trim(), self.authority)
            .map_err(|error| ConnectError::Settings(error.to_string()))?;
        let session = Session::new(endpoint, self.prefix, self.timeout);
        let anywhere = vec![Vec::new()];
        match session.open(&anywhere).await {
            Ok(()) => {}
            Err(error) if is_rejection(&error) => {
                return Err(ConnectError::Rejected(error.to_string()));
            }
            Err(error) => session.begin_outage(&error, anywhere),
        }
        Ok(RedisStore::new(session, self.outage))
    }
}

impl fmt::Debug for RedisStoreBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The URL may hold a password.
        f.debug_struct("RedisStoreBuilder").field("prefix", &self.prefix).finish_non_exhaustive()
    }
}

fn is_rejection(error: &RedisError) -> bool {
    let failed_handshake = error
        .source()
        .and_then(|source| source.downcast_ref::<Arc<dyn Error + Send + Sync>>())
        .and_then(|shared| shared.downcast_ref::<io::Error>())
        .is_some_and(|cause| cause.kind() == io::ErrorKind::InvalidData);
    // These pass, but come as ERR too: the first always, and the others from a script on Redis 6.
    let passing = ["max number of clients", "OOM", "READONLY"];
    let will_pass = error.detail().is_some_and(|detail| passing.iter().any(|sign| detail.contains(sign)));
    failed_handshake
        || matches!(error.kind(), ErrorKind::AuthenticationFailed | ErrorKind::InvalidClientConfig)
        || matches!(error.code(), Some("NOAUTH" | "WRONGPASS" | "NOPERM" | "ERR")) && !will_pass
}
