//! Redis Cluster.

use crate::server::eventually;
use crate::{Redis, free_port};

const SLOT_RANGES: [[&str; 2]; 3] = [["0", "5460"], ["5461", "10922"], ["10923", "16383"]];

/// A private Redis Cluster of three primaries. A restarted node rejoins it.
pub struct RedisCluster {
    nodes: [Redis; 3],
}

impl RedisCluster {
    /// Starts the nodes, and waits until each knows the others and serves its slots.
    pub fn start() -> Self {
        let mut met: Vec<[String; 2]> = Vec::new();
        let nodes = SLOT_RANGES.map(|[first, last]| {
            let bus = free_port().to_string();
            let node = Redis::launch(None, false, &["--cluster-enabled", "yes", "--cluster-port", &bus]);
            node.command(&["CLUSTER", "ADDSLOTSRANGE", first, last]);
            for [port, bus] in &met {
                node.command(&["CLUSTER", "MEET", "127.0.0.1", port, bus]);
            }
            met.push([node.port().to_string(), bus]);
            node
        });
        let serves = |node: &Redis| node.command(&["CLUSTER", "INFO"]).contains("cluster_state:ok");
        assert!(eventually(|| nodes.iter().all(serves)), "the cluster did not form");
        Self { nodes }
    }

    /// The first node's URL.
    pub fn url(&self) -> String {
        self.nodes[0].url()
    }

    /// The nodes, in the order of their slots.
    pub fn nodes(&self) -> &[Redis] {
        &self.nodes
    }

    /// The nodes, to kill or restart.
    pub fn nodes_mut(&mut self) -> &mut [Redis] {
        &mut self.nodes
    }
}
