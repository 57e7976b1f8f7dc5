//! Reaching one Redis or a cluster, whichever the URL leads to.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use redis::aio::{ConnectionLike, MultiplexedConnection};
use redis::cluster::ClusterClient;
use redis::io::tcp::TcpSettings;
use redis::io::tcp::socket2::TcpKeepalive;
use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, IntoConnectionInfo, RedisResult, TlsCertificates,
    Value,
};

use super::link::Link;

/// Lets a cluster be reached within the time for one attempt, even if one of its nodes is silent.
const NODE_CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
/// Firewalls forget an idle connection without a word, and the next call on it would begin an outage.
const KEEPALIVE: Duration = Duration::from_secs(60);

/// Where Redis is, and how to get in.
pub(super) struct Endpoint {
    client: Client,
    certificates: Option<TlsCertificates>,
    /// A cluster's nodes at the last connection, so that it can be found again without the one in the URL.
    cluster: Mutex<Vec<ConnectionInfo>>,
}

impl Endpoint {
    pub(super) fn new(url: &str, authority: Option<Vec<u8>>) -> RedisResult<Self> {
        let certificates = authority.map(|pem| TlsCertificates { client_tls: None, root_cert: Some(pem) });
        // Nagle's algorithm would hold the second batch in flight until the first was acknowledged.
        let tcp = TcpSettings::default().set_nodelay(true).set_keepalive(TcpKeepalive::new().with_time(KEEPALIVE));
        let target = url.into_connection_info()?.set_tcp_settings(tcp);
        let client = match certificates.clone() {
            Some(certificates) => Client::build_with_tls(target, certificates)?,
            None => Client::open(target)?,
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
            if !is_cluster(&mut single).await? {
                return Ok(Link::Single(single));
            }
            self.learn_cluster(&mut single).await?;
        }
        let seeds = self.cluster.lock().clone();
        let mut builder = ClusterClient::builder(seeds)
            .tcp_settings(self.client.get_connection_info().tcp_settings().clone())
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

/// Every user may say `HELLO`, so a cluster is known for one even by a user who lacks the rights to work with it.
async fn is_cluster(connection: &mut MultiplexedConnection) -> RedisResult<bool> {
    let about: HashMap<String, Value> = redis::cmd("HELLO").query_async(connection).await?;
    Ok(about.get("mode") == Some(&Value::BulkString(b"cluster".into())))
}
