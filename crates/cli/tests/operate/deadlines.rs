//! Callers who never finish. [`slow`](crate::slow) runs these.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use crate::caller::Caller;
use crate::node::Node;
use crate::stop::begin_create;

/// Sends `bytes` every second until the server has its say, and returns that.
fn drip(mut stream: TcpStream, bytes: &[u8]) -> String {
    stream.set_read_timeout(Some(Duration::from_secs(1))).unwrap();
    let mut answer = Vec::new();
    for _ in 0..45 {
        let outcome = stream.write_all(bytes).and_then(|()| stream.read_to_end(&mut answer));
        if !outcome.is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
            return String::from_utf8(answer).unwrap();
        }
    }
    panic!("the connection is still open");
}

pub fn headers_that_never_end_are_cut_off() {
    let node = Node::start();
    let starts: [(&[u8], &[u8]); 2] = [(b"", b""), (b"GET /api/health HTTP/1.1\r\nX-Slow: ", b"a")];
    crate::caller::together(starts.len(), |case| {
        let mut stream = TcpStream::connect(("127.0.0.1", node.port())).unwrap();
        stream.write_all(starts[case].0).unwrap();
        assert_eq!(drip(stream, starts[case].1), "");
    });
}

pub fn a_body_that_stalls_or_drips_gets_408() {
    let node = Node::start();
    let caller = Caller::unlimited(&node);
    crate::caller::together(2, |bytes| {
        let answer = drip(begin_create(&node, &caller, 1_000), &b" "[..bytes]);
        assert!(answer.starts_with("HTTP/1.1 408"), "{answer}");
    });
}

pub fn a_stalled_request_does_not_hold_up_a_stop_for_good() {
    let mut node = Node::start();
    let _stalled = begin_create(&node, &Caller::unlimited(&node), 100);
    assert!(node.stop("TERM").success());
    assert!(node.log().contains("stopping with requests unanswered"));
}
