//! Running the script over an open connection.

use std::collections::HashMap;
use std::io;

use futures_util::future::try_join_all;
use redis::aio::{ConnectionLike, MultiplexedConnection};
use redis::cluster_async::ClusterConnection;
use redis::cluster_routing::Slot;
use redis::{ErrorKind, RedisResult, ServerErrorKind};

use super::script::{self, Call};
use crate::Decision;

#[derive(Clone)]
pub(super) enum Link {
    Single(MultiplexedConnection),
    Cluster(ClusterConnection),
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
