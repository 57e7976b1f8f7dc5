//! Two nodes behave as one server.

use paceline_testkit::{RedisCluster, eventually};
use serde_json::{Value, json};

use crate::caller::{Answer, BULK, Caller, LINKS, bulk, text, together};
use crate::pair::Pair;

fn count(answers: &[Answer], status: u16) -> usize {
    answers.iter().filter(|answer| answer.status == status).count()
}

#[test]
#[ignore = "needs postgresql and redis-server"]
fn a_redis_cluster_holds_one_budget_for_both_nodes() {
    let cluster = RedisCluster::start();
    let pair = Pair::on(&cluster.url(), cluster);
    (0..4).for_each(|_| pair.expect_one_budget());
}

#[test]
#[ignore = "needs postgresql and redis-server"]
fn every_limit_is_exact_across_nodes() {
    let pair = Pair::start();
    pair.expect_one_budget();
    let callers = pair.both(&Caller::on_plan(&pair.nodes[0], json!({"monthly_links": 27, "max_keys": 5})));

    let keys = together(16, |thread| callers[thread % 2].post("/api/v1/keys", json!({"name": "more"})));
    assert_eq!((count(&keys, 201), count(&keys, 403)), (4, 12));

    let repeats = together(16, |thread| {
        let request = callers[thread % 2].request("POST", LINKS, json!({"url": "https://example.com/"}));
        Answer::to(request.header("Idempotency-Key", "once")).unwrap().expect(201)
    });
    assert!(repeats.iter().all(|link| *link == repeats[0]));

    let one_slug = together(16, |thread| {
        callers[thread % 2].post(LINKS, json!({"slug": "wanted", "url": format!("https://example.com/{thread}")}))
    });
    assert_eq!((count(&one_slug, 201), count(&one_slug, 409)), (1, 15));

    let bulks = together(16, |thread| callers[thread % 2].post(BULK, bulk(&format!("t{thread}"), 0..5)));
    assert_eq!((count(&bulks, 200), count(&bulks, 403)), (5, 11));
    assert_eq!((callers[1].all_links().len(), &callers[1].me()["allowance"]["used"]), (27, &json!(27)));
}

#[test]
#[ignore = "needs postgresql and redis-server"]
fn bulks_in_opposite_order_do_not_deadlock() {
    let pair = Pair::start();
    let rivals = pair.nodes.each_ref().map(Caller::unlimited);
    for round in 0..4 {
        let prefix = format!("round{round}");
        let bodies = [bulk(&prefix, 0..1_500), bulk(&prefix, (0..1_500).rev())];
        let created = together(2, |side| {
            let results = rivals[side].post(BULK, bodies[side].clone()).expect(200)["results"].take();
            results.as_array().unwrap().iter().filter(|result| result["status"] == "created").count()
        });
        assert_eq!(created.iter().sum::<usize>(), 1_500);
    }
    // The server would try a deadlock's loser again, so only the database can tell.
    assert!(!pair.postgres.log().contains("deadlock"));
}

#[test]
#[ignore = "needs postgresql and redis-server"]
fn a_change_on_one_node_reaches_the_caches_of_the_other() {
    let pair = Pair::start();
    let operator = Caller::operator(&pair.nodes[0]);
    let [here, there] = pair.both(&Caller::with_budget(&pair.nodes[0], 100_000));
    let (link, me) = (here.make("cached"), there.me());
    there.get("/cached").expect(302);

    here.call("PATCH", &link, json!({"url": "https://example.com/edited"})).expect(200);
    assert!(eventually(|| there.get("/cached").header("location") == Some("https://example.com/edited")));

    operator.put_plan(text(&me["plan"]["name"]), json!({"rate_limit": {"requests": 200_000}}));
    assert!(eventually(|| there.check().header("x-ratelimit-limit") == Some("200000")));

    let workspace = format!("/api/admin/workspaces/{}", text(&me["workspace"]["id"]));
    for (suspended, statuses) in [(true, (403, 410)), (false, (204, 302))] {
        operator.call("PATCH", &workspace, json!({"suspended": suspended})).expect(200);
        assert!(eventually(|| (there.check().status, there.get("/cached").status) == statuses));
    }

    operator.post(&format!("{workspace}/domains"), json!({"host": "go.example.com"})).expect(201);
    let on_domain = || Answer::to(there.request("GET", "/cached", Value::Null).header("Host", "go.example.com"));
    assert!(eventually(|| on_domain().unwrap().status == 404));

    here.call("DELETE", &link, Value::Null).expect(204);
    assert!(eventually(|| there.get("/cached").status == 410));

    operator.call("DELETE", &format!("/api/admin/keys/{}", text(&me["key"]["id"])), Value::Null).expect(204);
    assert!(eventually(|| there.check().status == 401));
}

#[test]
#[ignore = "needs postgresql and redis-server"]
fn clicks_and_usage_are_exact_across_nodes_and_restarts() {
    let mut pair = Pair::start();
    let callers = pair.both(&Caller::unlimited(&pair.nodes[0]));
    let links = ["first", "second"].map(|slug| callers[0].make(slug));
    together(8, |thread| {
        for path in ["/first", "/second", "/second", "/api/v1/check"].repeat(25) {
            assert!(matches!(callers[thread % 2].get(path).status, 302 | 204));
        }
    });
    pair.nodes.iter().for_each(|node| node.signal("TERM"));
    assert!(pair.nodes.iter_mut().all(|node| node.ending().success()));
    pair.nodes[0].restart();

    let usage = callers[0].get("/api/v1/usage").expect(200);
    let hours = usage["keys"][0]["hours"].as_array().unwrap();
    let requests: u64 = hours.iter().map(|hour| hour["requests"].as_u64().unwrap()).sum();
    assert!(matches!(requests, 202 | 203), "{requests}: two creates, the checks and perhaps this call");
    let clicks = links.map(|link| callers[0].get(&format!("{link}/clicks")).expect(200)["total"].take());
    assert_eq!(clicks, [200, 400]);
}
