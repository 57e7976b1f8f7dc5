use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use paceline_limit::Algorithm::FixedWindow;
use paceline_testkit::{Redis, RedisCluster};

use super::{monthly, patient, race, remaining_after_one, strict, until_sharing};
use crate::{ALGORITHMS, MINUTE, quota};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs redis-server"]
async fn two_nodes_admit_exactly_the_limit_between_them_and_every_key_expires() {
    let redis = Redis::start();
    let stores = [strict(&redis.url()).await, strict(&redis.url()).await];
    for algorithm in ALGORITHMS {
        for limit in [1, 2, 40] {
            redis.command(&["FLUSHALL"]);
            assert_eq!(race(&stores, 10, monthly(algorithm, limit)).await, 10 * limit);
            assert!(redis.command(&["INFO", "keyspace"]).contains("keys=10,expires=10,"));
        }
    }
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn waiting_callers_go_together_and_each_gets_its_own_answer() {
    let redis = Redis::start();
    let store = &strict(&redis.url()).await;
    redis.command(&["CONFIG", "RESETSTAT"]);
    let ask = async |n: u32| store.check(&n.to_string(), &monthly(FixedWindow, n), 1).await;
    for (n, decision) in (1..).zip(join_all((1..=1_000).map(ask)).await) {
        assert_eq!(decision.unwrap().remaining(), n - 1);
    }
    let statistics = redis.command(&["INFO", "commandstats"]);
    let calls = statistics.split("evalsha:calls=").nth(1).unwrap().split(',').next().unwrap();
    assert!(calls.parse::<u32>().unwrap() < 50, "{calls} script calls");
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn callers_who_leave_block_nobody_and_spend_nothing_unless_already_sent() {
    let redis = Redis::start();
    let store = strict(&redis.url()).await;
    let mut leavers = ["sent", "key", "key"].map(|key| Box::pin(remaining_after_one(&store, key)));
    let mut stayer = Box::pin(remaining_after_one(&store, "key"));
    for caller in leavers.iter_mut().chain([&mut stayer]) {
        assert_eq!(caller.now_or_never(), None);
    }
    drop(leavers);
    assert_eq!(stayer.await, 9);
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_peek_writes_nothing_and_prefixes_keep_budgets_apart() {
    let redis = Redis::start();
    let store = strict(&redis.url()).await;
    let other = patient(&redis.url()).prefix("other:").connect().await.unwrap();
    assert_eq!(remaining_after_one(&store, "key").await, 9);
    assert_eq!(store.peek("key", &monthly(FixedWindow, 10)).await.unwrap().remaining(), 9);
    assert_eq!(other.peek("key", &monthly(FixedWindow, 10)).await.unwrap().remaining(), 10);
    assert_eq!(redis.command(&["KEYS", "*:key"]), "paceline:key");
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_key_that_lost_its_expiry_still_frees_up_and_regains_one() {
    let redis = Redis::start();
    let store = strict(&redis.url()).await;
    for algorithm in ALGORITHMS {
        let brief = quota(algorithm, 1, Duration::from_millis(150));
        let spent = store.check("key", &brief, 1).await.unwrap();
        redis.command(&["PERSIST", "paceline:key"]);
        tokio::time::sleep(spent.reset_after()).await;
        assert!(store.check("key", &brief, 1).await.unwrap().is_admitted());
        assert_ne!(redis.command(&["PTTL", "paceline:key"]), "-1");
    }
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_foreign_value_under_the_prefix_is_replaced() {
    let redis = Redis::start();
    let store = strict(&redis.url()).await;
    redis.command(&["SET", "paceline:text", "7"]);
    redis.command(&["LPUSH", "paceline:list", "7"]);
    for key in ["text", "list"] {
        assert_eq!(store.check(key, &quota(FixedWindow, 2, MINUTE), 1).await.unwrap().remaining(), 1);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs redis-server"]
async fn a_cluster_is_found_from_any_node_and_survives_losing_one() {
    let mut cluster = RedisCluster::start();
    let stores = [strict(&cluster.url()).await, strict(&cluster.nodes()[2].url()).await];
    for algorithm in ALGORITHMS {
        assert_eq!(race(&stores, 20, monthly(algorithm, 7)).await, 20 * 7);
    }
    for node in cluster.nodes() {
        assert!(node.command(&["KEYS", "paceline:*-*"]).lines().count() > 5);
        node.command(&["SCRIPT", "FLUSH"]);
    }
    for key in ["{a}b", "{}", "a}{"] {
        assert_eq!(remaining_after_one(&stores[0], key).await, 9);
        assert_eq!(remaining_after_one(&stores[1], key).await, 8);
    }

    cluster.nodes_mut()[0].kill();
    let quota = monthly(FixedWindow, 3);
    let keys: Vec<_> = (0..30).map(|key| key.to_string()).collect();
    let answers = join_all(keys.iter().map(|key| stores[0].peek(key, &quota))).await;
    assert!(answers.iter().any(Result::is_err));
    cluster.nodes_mut()[0].restart();
    until_sharing(&stores[0]).await;
    assert_eq!(race(&stores[..1], 20, crate::quota(FixedWindow, 3, MINUTE * 60)).await, 20 * 3);
    assert_eq!(stores[0].health().outages, 1);
}
