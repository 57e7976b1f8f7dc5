//! Keeps webhooks from reaching into the operator's network. It is the sender's resolver, so the address that was
//! checked is the address that is dialled.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use ipnet::IpNet;
use paceline_api::{ApiError, ErrorCode};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

use super::address::may_receive;

const LOOKUP_TIME: Duration = Duration::from_secs(3);

type Lookup = fn(String) -> BoxFuture<'static, io::Result<Vec<IpAddr>>>;

#[derive(Clone)]
pub(crate) struct Guard {
    allowed: Arc<[IpNet]>,
    lookup: Lookup,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Barred {
    #[error("the receiver's address is private, loopback or link-local")]
    NotPublic,
    #[error("the receiver's host cannot be resolved")]
    Unresolved,
}

impl Guard {
    pub(crate) fn new(allowed: Vec<IpNet>) -> Self {
        let lookup: Lookup = |host| {
            async move { Ok(tokio::net::lookup_host((host, 0)).await?.map(|found| found.ip()).collect()) }.boxed()
        };
        Self { allowed: allowed.into(), lookup }
    }

    /// A name that does not resolve yet may be registered, since it is checked again at each delivery.
    pub(crate) async fn check_receiver(&self, url: &Url) -> Result<(), ApiError> {
        let verdict = match url.domain() {
            Some(name) => {
                tokio::time::timeout(LOOKUP_TIME, self.addresses(name)).await.map_or(Ok(()), |found| found.map(drop))
            }
            None => self.check_literal(url),
        };
        let Err(Barred::NotPublic) = verdict else { return Ok(()) };
        let message = "`url` is on a private, loopback or link-local address. Use a public one, or ask the operator \
            to cover it with --webhook-allow.";
        Err(ApiError::new(ErrorCode::InvalidUrl, message).in_field("url"))
    }

    /// The HTTP client dials a literal address without asking its resolver.
    pub(super) fn check_literal(&self, url: &Url) -> Result<(), Barred> {
        let address = match url.host() {
            Some(Host::Ipv4(address)) => address.into(),
            Some(Host::Ipv6(address)) => address.into(),
            _ => return Ok(()),
        };
        if may_receive(address, &self.allowed) { Ok(()) } else { Err(Barred::NotPublic) }
    }

    async fn addresses(&self, name: &str) -> Result<Vec<IpAddr>, Barred> {
        let mut found = (self.lookup)(name.to_owned()).await.map_err(|_| Barred::Unresolved)?;
        found.retain(|address| may_receive(*address, &self.allowed));
        if found.is_empty() { Err(Barred::NotPublic) } else { Ok(found) }
    }
}

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let addresses = guard.addresses(name.as_str()).await?;
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A name resolves to the addresses that it spells, as in `10-0-0-1.and.1-2-3-4.test`.
    fn guard() -> Guard {
        let lookup: Lookup = |name| {
            let spelled = name.trim_end_matches(".test").split(".and.").map(|part| part.replace('-', ".").parse());
            std::future::ready(spelled.collect::<Result<_, _>>().map_err(io::Error::other)).boxed()
        };
        Guard { allowed: [].into(), lookup }
    }

    #[tokio::test]
    async fn a_receiver_is_refused_however_its_private_address_is_spelled() {
        for host in ["127.0.0.1", "2130706433", "0x7f.1", "127.1", "[::1]", "[::ffff:7f00:1]", "10-0-0-1.test"] {
            let url = format!("https://{host}/hook").parse().unwrap();
            assert_eq!(guard().check_receiver(&url).await.unwrap_err().error, ErrorCode::InvalidUrl, "{host}");
        }
        for host in ["1.2.3.4", "1-2-3-4.test", "not.there.yet.test"] {
            assert_eq!(guard().check_receiver(&format!("https://{host}/").parse().unwrap()).await, Ok(()), "{host}");
        }
    }

    #[tokio::test]
    async fn the_sender_is_given_only_a_names_public_addresses() {
        let mixed = guard().resolve("10-0-0-1.and.1-2-3-4.test".parse().unwrap()).await.unwrap();
        assert_eq!(mixed.map(|address| address.ip().to_string()).collect::<Vec<_>>(), ["1.2.3.4"]);
        assert!(guard().resolve("127-0-0-1.test".parse().unwrap()).await.is_err());
    }
}
