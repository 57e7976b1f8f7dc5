//! Too little disk, too many callers and too much work.

use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering};

use paceline_testkit::{Postgres, eventually};
use serde_json::Value;

use crate::caller::{Answer, BULK, Caller, bulk, together};
use crate::node::Node;

/// A limit on the size of the node's files stands in for a full disk, since a small file system takes root to mount.
#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs prlimit"]
fn a_full_disk_gives_503_keeps_redirects_going_and_recovers() {
    let mut node = Node::start();
    let limit_files = |bytes: &str| {
        let arguments = [format!("--pid={}", node.pid()), format!("--fsize={bytes}:")];
        assert!(std::process::Command::new("prlimit").args(arguments).status().unwrap().success());
    };
    let caller = Caller::unlimited(&node);
    let visited = caller.make("visited");

    limit_files("600000");
    let post = |number: usize| caller.post(BULK, bulk(&format!("bulk{number}"), 0..200));
    let accepted = (0..500).position(|number| post(number).status != 200).unwrap();
    limit_files("8192");
    post(accepted).expect_unavailable();
    together(8, |_| caller.create("refused").expect_unavailable());
    caller.get("/visited").expect(302);
    caller.get("/bulk0-0").expect(302);
    caller.get("/api/ready").expect(200);
    assert!(eventually(|| node.log().contains("wait in memory")));

    limit_files("unlimited");
    caller.make("refused");
    assert!(eventually(|| caller.get(&visited).expect(200)["clicks"] == 1));
    node.kill();
    node.restart();
    assert_eq!(caller.all_links().len(), 200 * accepted + 2);
    assert_eq!(caller.me()["allowance"]["used"], 200 * accepted + 2);
}

#[test]
fn connections_past_the_cap_get_503() {
    let node = Node::start_with(&["--max-connections", "4"]);
    let visitor = Caller::operator(&node);
    let held: Vec<_> = (0..4).map(|_| TcpStream::connect(("127.0.0.1", node.port())).unwrap()).collect();
    visitor.get("/api/health").expect_unavailable();
    drop(held);
    assert!(eventually(|| visitor.get("/api/health").status == 200));
}

pub fn writes_that_cannot_get_their_turn_are_shed() {
    let node = Node::start();
    let caller = Caller::unlimited(&node);
    caller.make("visited");
    let other_program = rusqlite::Connection::open(node.database()).unwrap();
    other_program.execute_batch("BEGIN IMMEDIATE").unwrap();
    // If each waited its turn to fail, the last would outlast the caller's patience.
    together(40, |_| caller.create("refused").expect_unavailable());
    caller.get("/visited").expect(302);
    drop(other_program);
    caller.make("refused");
}

fn bulks_leave_room_for_others(node: &Node) {
    const BULKS: usize = 20;
    let (importer, neighbour, answered) = (Caller::unlimited(node), Caller::unlimited(node), AtomicUsize::new(0));
    let bodies: Vec<_> = (0..BULKS).map(|number| bulk(&format!("bulk{number}"), 0..2_000)).collect();
    together(BULKS + 1, |thread| {
        if let Some(body) = bodies.get(thread) {
            assert!(matches!(importer.post(BULK, body.clone()).status, 200 | 503));
            answered.fetch_add(1, Ordering::Relaxed);
        } else {
            assert!(eventually(|| answered.load(Ordering::Relaxed) > 0));
            neighbour.make("single");
            neighbour.post(BULK, bulk("small", 0..10)).expect(200);
            neighbour.get("/single").expect(302);
            assert!(answered.load(Ordering::Relaxed) < BULKS, "it was served only after every bulk");
        }
    });
}

#[test]
fn on_sqlite_one_workspaces_bulks_do_not_starve_another() {
    bulks_leave_room_for_others(&Node::start());
}

#[test]
#[ignore = "needs postgresql"]
fn on_postgres_one_workspaces_bulks_do_not_starve_another() {
    let postgres = Postgres::start();
    bulks_leave_room_for_others(&Node::start_with(&["--database", &postgres.url()]));
}

#[cfg(target_os = "linux")]
#[test]
fn eight_parallel_bulks_of_ten_million_empty_rows_stay_under_400_mib() {
    let node = Node::start();
    let body = bytes::Bytes::from(format!(r#"{{"links":[{}{{}}]}}"#, "{},".repeat(10_000_000)));
    together(8, |_| {
        let request = Caller::unlimited(&node).request("POST", BULK, Value::Null);
        let answer = Answer::to(request.header("Content-Type", "application/json").body(body.clone())).unwrap();
        assert_eq!(answer.expect(413)["limit"], 10_000);
    });
    let status = std::fs::read_to_string(format!("/proc/{}/status", node.pid())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap();
    assert!(peak.trim().parse::<u64>().unwrap() < 400 << 10, "{peak} KiB");
}
