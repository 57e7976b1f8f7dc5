//! A `postgres://` URL, read as libpq would read it.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::TargetSessionAttrs;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::driver::describe;
use super::tls;
use crate::{Error, Result};

/// For each host, so that a silent one leaves time for the next.
pub(super) const CONNECT_TIME: Duration = Duration::from_secs(3);
/// Load balancers and NAT forget a quiet connection after a few minutes, and tell neither end.
const KEEPALIVE_AFTER: Duration = Duration::from_secs(30);

pub(super) fn parse(url: &str) -> Result<(Config, MakeRustlsConnect)> {
    // The driver knows neither `sslrootcert` nor the verifying modes. A `?` in the password starts no query.
    let after_password = url.find('@').unwrap_or(0);
    let (base, query) = url.split_at(url[after_password..].find('?').map_or(url.len(), |at| after_password + at));
    let (mut mode, mut root_file, mut others) = ("prefer", None, Vec::new());
    for pair in query.trim_start_matches('?').split('&').filter(|pair| !pair.is_empty()) {
        match pair.split_once('=') {
            Some(("sslmode", value)) => mode = value,
            Some(("sslrootcert", value)) => root_file = Some(percent_decode_str(value).decode_utf8_lossy()),
            _ => others.push(pair),
        }
    }
    // The driver ends the password at the first `@`, and would look the rest of it up as a host.
    if base.matches('@').count() > 1 {
        return Err(Error::Fault("in the URL, write each @ of a user name or password as %40".to_owned()));
    }
    let mut config: Config =
        format!("{base}?{}", others.join("&")).parse().map_err(|error| Error::Fault(describe(&error)))?;
    let (ssl_mode, tls) = tls::connector(mode, root_file.as_deref())?;
    config.ssl_mode(ssl_mode);
    if config.get_application_name().is_none() {
        config.application_name("paceline");
    }
    if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
        config.password(password);
    }
    if config.get_hosts().len() > 1 {
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
    }
    config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(CONNECT_TIME));
    config.keepalives_idle(config.get_keepalives_idle().min(KEEPALIVE_AFTER));
    Ok((config, tls))
}

#[cfg(test)]
mod tests {
    use tokio_postgres::config::SslMode;

    use super::*;

    #[test]
    fn a_question_mark_in_the_password_does_not_hide_the_tls_mode() {
        let (config, _) = parse("postgres://app:wh?t&ever@db.test/links?sslmode=require").unwrap();
        assert_eq!((config.get_password(), config.get_ssl_mode()), (Some(&b"wh?t&ever"[..]), SslMode::Require));
    }

    #[test]
    fn an_at_sign_in_the_password_is_refused_without_quoting_it() {
        let error = parse("postgres://app:open@sesame@db.test/links").err().unwrap().to_string();
        assert!(error.contains("%40") && !error.contains("sesame"), "{error}");
    }
}
