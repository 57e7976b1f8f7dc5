//! Two nodes on one PostgreSQL and one Redis.

use std::time::Duration;

use paceline_testkit::{Postgres, Redis, eventually};

use crate::caller::{Caller, metric, together};
use crate::node::Node;

pub struct Pair<R = Redis> {
    pub nodes: [Node; 2],
    pub postgres: Postgres,
    pub redis: R,
}

impl Pair {
    pub fn start() -> Self {
        let redis = Redis::start();
        Self::on(&redis.url(), redis)
    }
}

impl<R> Pair<R> {
    pub fn on(redis_url: &str, redis: R) -> Self {
        let postgres = Postgres::start();
        let options = ["--database", &postgres.url(), "--redis", redis_url, "--webhook-allow", "127.0.0.1"];
        let nodes =
            [(); 2].map(|()| Node::start_with(&[&options[..], &["--public-url=https://short.example"]].concat()));
        assert!(eventually(|| nodes.iter().all(|node| metric(node, "nodes") == 2)));
        Self { nodes, postgres, redis }
    }

    /// The same key, at each node.
    pub fn both(&self, caller: &Caller) -> [Caller; 2] {
        self.nodes.each_ref().map(|node| caller.at(node))
    }

    /// Races a new key on both nodes, and expects exactly its limit to pass, each with a different count left.
    pub fn expect_one_budget(&self) {
        let outages = || self.nodes.each_ref().map(|node| metric(node, "redis_outages_total"));
        // On a busy machine Redis can miss its deadline, and the nodes then rightly stop sharing for a moment.
        for _ in 0..10 {
            assert!(eventually(|| self.nodes.iter().all(|node| metric(node, "redis_up") == 1)));
            let (callers, outages_before) = (self.both(&Caller::with_budget(&self.nodes[0], 51)), outages());
            let answers = together(8, |thread| (0..15).map(|_| callers[thread % 2].check()).collect::<Vec<_>>());
            if outages() == outages_before {
                let (passed, refused): (Vec<_>, Vec<_>) = answers.iter().flatten().partition(|it| it.status == 204);
                let mut left: Vec<u32> =
                    passed.iter().map(|it| it.header("x-ratelimit-remaining").unwrap().parse().unwrap()).collect();
                left.sort_unstable();
                assert_eq!(left, Vec::from_iter(0..51));
                return assert!(refused.iter().all(|answer| answer.status == 429));
            }
            std::thread::sleep(Duration::from_millis(500));
        }
        panic!("Redis never stayed in reach");
    }
}
