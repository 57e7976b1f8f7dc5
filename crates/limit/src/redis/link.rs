//! A connection to one Redis or to a cluster, whichever the URL leads to.

use std::collections::HashMap;
use std::io;
use std::time::Duration;

use futures_util::future::try_join_all;
use parking_lot::Mutex;
use redis::aio::{ConnectionLike, MultiplexedConnection};
use redis::cluster::ClusterClient;
use redis::cluster_async::ClusterConnection;
use redis::cluster_routing::Slot;
use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, ErrorKind, RedisResult, ServerErrorKind,
    TlsCertificates,
};

use super::script::{self, Call};
use crate::Decision;

/// Lets a cluster be reached within the time for one attempt, even if one of its nodes is silent.
const NODE_CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

/// Where Redis is, and how to get in.
pub(super) struct Endpoint {
    client: Client,
    certificates: Option<TlsCertificates>,
    /// A cluster's nodes at the last connection, so that it can be found again without the one in the URL.
    cluster: Mutex<Vec<ConnectionInfo>>,
}

#[derive(Clone)]
pub(super) enum Link {
    Single(MultiplexedConnection),
    Cluster(ClusterConnection),
}

impl Endpoint {
    pub(super) fn new(url: &str, authority: Option<Vec<u8>>) -> RedisResult<Self> {
        let certificates = authority.map(|pem| TlsCertificates { client_tls: None, root_cert: Some(pem) });
        let client = match certificates.clone() {
            Some(certificates) => Client::build_with_tls(url, certificates)?,
            None => Client::open(url)?,
        };
        if matches!(client.get_connection_info().addr(), ConnectionAddr::TcpTls { .. }) {
            // Fails, as it should, if the program has already chosen a provider.
            #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but needs no CMake to build")]
            drop(rustls::crypto::ring::default_provider().install_default());
        }
        Ok(Self { client, certificates, cluster: Mutex::default() })
    }

    /// The caller sets the deadline.
    pub(super) async fn connect(&self) -> RedisResult<Link> {
        if self.cluster.lock().is_empty() {
            let untimed = AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
            let mut single = self.client.get_multiplexed_async_connection_with_config(&untimed).await?;
            match self.learn_cluster(&mut single).await {
                Ok(()) => {}
                // No cluster, or a user who may not ask about one.
                Err(error) if matches!(error.code(), Some("ERR" | "NOPERM")) => {
                    return Ok(Link::Single(single));
                }
                Err(error) => return Err(error),
            }
        }
        let seeds = self.cluster.lock().clone();
        let mut builder = ClusterClient::builder(seeds)
            .connection_timeout(NODE_CONNECT_TIMEOUT)
            .retries(3)
            .min_retry_wait(5)
            .max_retry_wait(20);
        if let Some(certificates) = self.certificates.clone() {
            builder = builder.certs(certificates);
        }
        let mut cluster = builder.build()?.get_async_connection().await?;
        self.learn_cluster(&mut cluster).await?;
        Ok(Link::Cluster(cluster))
    }

    async fn learn_cluster(&self, connection: &mut impl ConnectionLike) -> RedisResult<()> {
        let table: String = redis::cmd("CLUSTER").arg("NODES").query_async(connection).await?;
        let given = self.client.get_connection_info();
        let listed = table.lines().filter_map(|line| {
            // Each line begins `id host:port@bus`.
            let (name, number) = line.split([' ', '@']).nth(1)?.rsplit_once(':')?;
            let mut address = given.addr().clone();
            let (ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. }) = &mut address else {
                return None;
            };
            (*host, *port) = (name.to_owned(), number.parse().ok()?);
            (!name.is_empty() && address != *given.addr()).then(|| given.clone().set_addr(address))
        });
        *self.cluster.lock() = listed.chain([given.clone()]).collect();
        Ok(())
    }
}

impl Link {
    /// One decision for each call, in order.
    pub(super) async fn decide(&mut self, calls: &[Call]) -> RedisResult<Vec<Decision>> {
        match self {
            Self::Single(connection) => run_script(connection, calls).await,
            Self::Cluster(connection) => Box::pin(run_by_slot(connection, calls)).await,
        }
    }
}

/// In a cluster, one script may touch only one slot.
async fn run_by_slot(cluster: &ClusterConnection, calls: &[Call]) -> RedisResult<Vec<Decision>> {
    let mut slots: HashMap<Slot, Vec<usize>> = HashMap::new();
    for (place, call) in calls.iter().enumerate() {
        slots.entry(Slot::for_key(&call.key)).or_default().push(place);
    }
    let runs = slots.into_values().map(|places| async move {
        let group: Vec<_> = places.iter().map(|&place| calls[place].clone()).collect();
        let decisions = run_script(&mut cluster.clone(), &group).await?;
        RedisResult::Ok(places.into_iter().zip(decisions))
    });
    let mut placed: Vec<_> = try_join_all(runs).await?.into_iter().flatten().collect();
    placed.sort_unstable_by_key(|(place, _)| *place);
    Ok(placed.into_iter().map(|(_, decision)| decision).collect())
}

async fn run_script(connection: &mut impl ConnectionLike, calls: &[Call]) -> RedisResult<Vec<Decision>> {
    let reply: Vec<u8> = match script::command("EVALSHA", &script::HASH, calls).query_async(connection).await {
        Err(error) if error.kind() == ErrorKind::Server(ServerErrorKind::NoScript) => {
            script::command("EVAL", script::SOURCE, calls).query_async(connection).await?
        }
        reply => reply?,
    };
    Ok(script::decisions(calls, &reply).map_err(io::Error::from)?)
}
