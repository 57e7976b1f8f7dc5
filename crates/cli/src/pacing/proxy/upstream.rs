//! The one place that the proxy talks to, and the checks that keep requests there.

use std::fmt;
use std::net::IpAddr;

use anyhow::ensure;
use http::uri::Authority;
use http::{Method, header::HOST, request::Parts};
use url::Url;

use super::failure::Failure;
use crate::pacing::options::http_url;

#[derive(Clone)]
pub struct Upstream {
    /// Without a final slash, so that a request's path can follow.
    base: String,
    host: String,
}

impl Upstream {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let url = http_url(text)?;
        ensure!(
            url.username().is_empty() && url.password().is_none(),
            "the proxy stores no credential; send it with each request"
        );
        ensure!(url.query().is_none() && url.fragment().is_none(), "it cannot have a query or a fragment");
        let host = url.host_str().unwrap_or_default().to_owned();
        Ok(Self { base: url.as_str().trim_end_matches('/').to_owned(), host })
    }

    /// Where a request goes.
    pub fn target(&self, request: &Parts) -> Result<Url, Failure> {
        if request.method == Method::CONNECT || request.uri.authority().is_some() {
            return Err(Failure::NotAForwardProxy);
        }
        // A web page that points its own name at 127.0.0.1 could otherwise read the upstream's answers.
        if let Some(host) = request.headers.get(HOST)
            && !Authority::try_from(host.as_bytes()).is_ok_and(|host| self.is_own_name(host.host()))
        {
            return Err(Failure::ForeignHost);
        }
        let path = request.uri.path_and_query().map_or("/", |path| path.as_str());
        let url = Url::parse(&[&self.base, path].concat()).map_err(|_| Failure::OutsideUpstream)?;
        // Parsing resolves `..`, which must not climb out of the base.
        let inside = url.as_str().strip_prefix(&self.base).is_some_and(|rest| rest.starts_with('/'));
        if inside { Ok(url) } else { Err(Failure::OutsideUpstream) }
    }

    fn is_own_name(&self, host: &str) -> bool {
        host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
            || host.eq_ignore_ascii_case("localhost")
            || host.eq_ignore_ascii_case(&self.host)
    }
}

impl fmt::Display for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.base)
    }
}
