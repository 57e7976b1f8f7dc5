use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use paceline_limit::Algorithm::{FixedWindow, TokenBucket};
use paceline_limit::{Outcome, RedisStore, StoreError};
use paceline_testkit::{Redis, free_port};

use super::{monthly, patient, race, remaining_after_one, strict, until_sharing};
use crate::ALGORITHMS;

#[tokio::test]
#[ignore = "needs redis-server"]
async fn flushes_cut_connections_and_restarts_between_calls_go_unseen() {
    let mut redis = Redis::start();
    let store = strict(&redis.url()).await;
    assert_eq!(remaining_after_one(&store, "key").await, 9);
    redis.command(&["SCRIPT", "FLUSH"]);
    assert_eq!(remaining_after_one(&store, "key").await, 8);
    redis.command(&["CLIENT", "KILL", "TYPE", "normal"]);
    assert_eq!(remaining_after_one(&store, "key").await, 7);
    redis.command(&["FLUSHALL"]);
    assert_eq!(remaining_after_one(&store, "key").await, 9);
    redis.restart();
    assert_eq!(remaining_after_one(&store, "key").await, 9);
    assert_eq!(store.health().outages, 0);
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn without_redis_a_node_grants_its_share_then_shares_again() {
    let mut redis = Redis::start();
    let store = patient(&redis.url()).connect().await.unwrap();
    store.set_nodes(3);
    redis.kill();
    for algorithm in ALGORITHMS {
        assert_eq!(race(std::slice::from_ref(&store), 1, monthly(algorithm, 10)).await, 4);
    }
    let health = store.health();
    assert_eq!((health.sharing, health.outages, health.local_decisions), (false, 1, 3 * 64));
    redis.restart();
    until_sharing(&store).await;
    assert_eq!(remaining_after_one(&store, "key").await, 9);
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_frozen_redis_is_given_up_on_and_no_script_is_sent_twice() {
    let redis = Redis::start();
    let (store, observer) = (RedisStore::builder(redis.url()).connect().await.unwrap(), strict(&redis.url()).await);
    store.set_nodes(2);
    redis.freeze();
    assert_eq!(remaining_after_one(&store, "key").await, 4);
    assert_eq!(remaining_after_one(&store, "key").await, 3);
    assert!(!store.health().sharing);
    redis.thaw();
    until_sharing(&store).await;
    // The script that timed out may run on waking. The second call never went to Redis.
    assert!(remaining_after_one(&observer, "key").await >= 8);
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn callers_queued_behind_a_frozen_redis_all_get_an_answer() {
    let redis = Redis::start();
    let store = RedisStore::builder(redis.url()).connect().await.unwrap();
    redis.freeze();
    assert_eq!(race(std::slice::from_ref(&store), 2, monthly(FixedWindow, 5)).await, 10);
    assert_eq!(store.health().outages, 1);
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn an_outage_is_no_fresh_budget_for_what_this_node_admitted() {
    let mut redis = Redis::start();
    let (store, quota) = (patient(&redis.url()).connect().await.unwrap(), monthly(FixedWindow, 10));
    store.set_nodes(2);
    let spent_and_left = [(2, 3), (5, 0), (8, 0)];
    for (spent, _) in spent_and_left {
        assert!(store.check(&spent.to_string(), &quota, spent).await.unwrap().is_admitted());
    }
    redis.kill();
    for (spent, left) in spent_and_left {
        assert_eq!(store.peek(&spent.to_string(), &quota).await.unwrap().remaining(), left);
    }
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_redis_that_answers_but_cannot_write_is_one_outage() {
    let redis = Redis::start();
    let store = strict(&redis.url()).await;
    redis.command(&["CONFIG", "SET", "maxmemory", "1"]);
    assert!(!patient(&redis.url()).connect().await.unwrap().health().sharing);
    for _ in 0..4 {
        assert_eq!(store.check("key", &monthly(FixedWindow, 5), 1).await, Err(StoreError::Unavailable));
        tokio::time::sleep(Duration::from_millis(300)).await;
    }
    redis.command(&["CONFIG", "SET", "maxmemory", "0"]);
    until_sharing(&store).await;
    assert_eq!((store.health().outages, store.health().local_decisions), (1, 0));
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_stall_in_this_process_is_not_taken_for_an_outage() {
    let (redis, timeout) = (Redis::start(), Duration::from_secs(4));
    let store = RedisStore::builder(redis.url()).timeout(timeout).connect().await.unwrap();
    let mut callers = Box::pin(join_all([(); 3].map(|()| remaining_after_one(&store, "key"))));
    assert_eq!((&mut callers).now_or_never(), None);
    std::thread::sleep(timeout + Duration::from_millis(100));
    assert_eq!(callers.await, [9, 8, 7]);
    assert_eq!(store.health().outages, 0);
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_primary_that_becomes_a_replica_is_one_outage() {
    let (redis, successor) = (Redis::start(), Redis::start());
    let store = strict(&redis.url()).await;
    redis.command(&["REPLICAOF", "127.0.0.1", &successor.port().to_string()]);
    assert_eq!(store.check("key", &monthly(FixedWindow, 5), 1).await, Err(StoreError::Unavailable));
    redis.command(&["REPLICAOF", "NO", "ONE"]);
    until_sharing(&store).await;
    assert_eq!((remaining_after_one(&store, "key").await, store.health().outages), (9, 1));
}

#[tokio::test]
async fn an_unreachable_redis_starts_in_an_outage() {
    let store = RedisStore::builder(format!("redis://127.0.0.1:{}", free_port())).connect().await.unwrap();
    store.set_nodes(4);
    assert_eq!((store.health().sharing, store.health().outages), (false, 1));
    let quota = monthly(TokenBucket, 100).with_burst(10).unwrap();
    let decision = store.check("key", &quota, 1).await.unwrap();
    assert_eq!((decision.limit(), decision.remaining()), (100, 2));
    assert_eq!(store.peek("key", &quota).await.unwrap().remaining(), 2);
    assert_eq!(store.check("key", &quota, 4).await, Err(StoreError::Unavailable));
    assert_eq!(store.check("key", &quota, 11).await.unwrap().outcome(), Outcome::NeverFits);
}
