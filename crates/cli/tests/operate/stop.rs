use std::io::{Read, Write};
use std::net::TcpStream;

use paceline_testkit::eventually;

use crate::caller::{Caller, link};
use crate::node::Node;

/// A create that the server has begun, and whose body of this length is still to come.
pub fn begin_create(node: &Node, caller: &Caller, length: usize) -> TcpStream {
    let mut stream = TcpStream::connect(("127.0.0.1", node.port())).unwrap();
    let head = format!(
        "POST /api/v1/links HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n\
         Content-Type: application/json\r\nContent-Length: {length}\r\nExpect: 100-continue\r\n\r\n",
        caller.secret
    );
    stream.write_all(head.as_bytes()).unwrap();
    let mut go_on = [0; 25];
    stream.read_exact(&mut go_on).unwrap();
    assert_eq!(&go_on, b"HTTP/1.1 100 Continue\r\n\r\n");
    stream
}

fn stop_listening(node: &Node, signal: &str) {
    node.signal(signal);
    assert!(eventually(|| TcpStream::connect(("127.0.0.1", node.port())).is_err()));
}

#[test]
fn a_signal_lets_requests_finish_and_stores_every_click() {
    for signal in ["TERM", "INT"] {
        let mut node = Node::start();
        let caller = Caller::unlimited(&node);
        let visited = caller.make("visited");
        let body = link("late").to_string();
        let _idle = TcpStream::connect(("127.0.0.1", node.port())).unwrap();
        let mut under_way = begin_create(&node, &caller, body.len());
        (0..20).for_each(|_| drop(caller.get("/visited").expect(302)));

        stop_listening(&node, signal);
        under_way.write_all(body.as_bytes()).unwrap();
        assert!(std::io::read_to_string(under_way).unwrap().starts_with("HTTP/1.1 201"));
        assert!(node.ending().success() && !node.log().contains("unanswered"), "{}", node.log());
        assert!(!node.database().with_extension("db-wal").exists(), "the one file holds everything");

        node.restart();
        caller.get("/late").expect(302);
        assert_eq!(caller.get(&visited).expect(200)["clicks"], 20);
    }
}

#[test]
fn a_second_signal_does_not_wait() {
    let mut node = Node::start();
    let _stalled = begin_create(&node, &Caller::unlimited(&node), 100);
    stop_listening(&node, "INT");
    assert_eq!(node.stop("INT").code(), Some(1));
}
