//! Deliveries from real nodes, to a receiver on loopback.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use paceline_testkit::eventually;
use serde_json::{Value, json};

use crate::caller::{BULK, Caller, bulk, text, together};
use crate::node::Node;
use crate::pair::Pair;

#[derive(Default)]
struct Heard {
    /// While set, deliveries are left unanswered and are not kept.
    is_stalling: bool,
    stalled: usize,
    under_way: usize,
    most_at_once: usize,
    links: Vec<String>,
}

struct Receiver {
    heard: Arc<Mutex<Heard>>,
    _runtime: tokio::runtime::Runtime,
}

impl Receiver {
    fn subscribe(caller: &Caller, is_stalling: bool) -> Self {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let heard = Arc::new(Mutex::new(Heard { is_stalling, ..Heard::default() }));
        let router = axum::Router::new().fallback(receive).with_state(heard.clone());
        runtime.spawn(axum::serve(listener, router).into_future());
        caller.post("/api/v1/webhooks", json!({"url": url, "events": ["link.created"]})).expect(201);
        Self { heard, _runtime: runtime }
    }

    fn expect_every_link_of(&self, caller: &Caller) {
        let made: HashSet<_> = caller.all_links().iter().map(|link| text(&link["id"]).to_owned()).collect();
        assert!(eventually(|| HashSet::from_iter(self.heard.lock().unwrap().links.clone()) == made));
    }
}

async fn receive(heard: axum::extract::State<Arc<Mutex<Heard>>>, body: String) {
    let is_stalling = {
        let mut heard = heard.lock().unwrap();
        heard.stalled += usize::from(heard.is_stalling);
        heard.under_way += 1;
        heard.most_at_once = heard.most_at_once.max(heard.under_way);
        heard.is_stalling
    };
    tokio::time::sleep(if is_stalling { Duration::from_hours(1) } else { Duration::from_millis(150) }).await;
    let delivery: Value = serde_json::from_str(&body).unwrap();
    let mut heard = heard.lock().unwrap();
    heard.links.extend(delivery["data"].as_array().unwrap().iter().map(|event| text(&event["link_id"]).to_owned()));
    heard.under_way -= 1;
}

#[test]
#[ignore = "needs postgresql and redis-server"]
fn one_node_at_a_time_sends_each_event_once() {
    let pair = Pair::start();
    let callers = pair.both(&Caller::unlimited(&pair.nodes[0]));
    let receiver = Receiver::subscribe(&callers[0], false);
    together(2, |side| {
        for number in 0..30 {
            callers[side].make(&format!("link-{side}-{number}"));
            std::thread::sleep(Duration::from_millis(50));
        }
    });
    receiver.expect_every_link_of(&callers[0]);
    let heard = receiver.heard.lock().unwrap();
    assert_eq!((heard.links.len(), heard.most_at_once), (60, 1));
}

/// Kills the node with one delivery in its hands and more events in the outbox.
fn kill_while_sending(node: &mut Node) -> (Caller, Receiver) {
    let caller = Caller::unlimited(node);
    let receiver = Receiver::subscribe(&caller, true);
    caller.make("in-flight");
    assert!(eventually(|| receiver.heard.lock().unwrap().stalled > 0));
    caller.post(BULK, bulk("waiting", 0..1_100)).expect(200);
    node.kill();
    receiver.heard.lock().unwrap().is_stalling = false;
    (caller, receiver)
}

pub fn a_restart_sends_what_a_killed_server_held() {
    let mut node = Node::start_with(&["--webhook-allow", "127.0.0.1"]);
    let (caller, receiver) = kill_while_sending(&mut node);
    node.restart();
    receiver.expect_every_link_of(&caller);
}

pub fn another_node_sends_what_a_killed_node_held() {
    let mut pair = Pair::start();
    pair.nodes[1].stop("TERM");
    let (caller, receiver) = kill_while_sending(&mut pair.nodes[0]);
    pair.nodes[1].restart();
    receiver.expect_every_link_of(&caller.at(&pair.nodes[1]));
}
