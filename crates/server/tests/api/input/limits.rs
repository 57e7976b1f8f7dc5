use http::Method;
use serde_json::json;

use crate::rig::{Backend, PAGE, Socket, TestApp, on_both, run, settles_at};

on_both!(
    a_body_over_its_limit_is_refused_before_it_is_sent,
    a_body_at_its_limit_is_taken,
    an_answer_says_so_if_an_unread_body_ends_the_connection,
    a_short_unread_body_keeps_the_connection,
    a_chunked_body_is_held_to_the_same_limit,
    a_body_that_ends_early_writes_nothing,
    a_short_bulk_cannot_name_more_than_fits_in_memory,
    headers_over_their_limit_are_a_431,
    connections_past_the_cap_get_a_503_until_one_ends,
);

const BODY_LIMITS: [(&str, usize); 2] = [("/api/v1/links", 256 << 10), ("/api/v1/links/bulk", 32 << 20)];

async fn a_body_over_its_limit_is_refused_before_it_is_sent(app: &TestApp) {
    for (path, limit) in BODY_LIMITS {
        let framing = format!("expect: 100-continue\r\ncontent-length: {}", limit + 1);
        let head = Socket::start_post(app, &app.first_key, path, &framing).await.head().await;
        assert!(head.starts_with("HTTP/1.1 413") && head.contains("x-ratelimit-remaining"), "{head}");
    }
    let sent_anyway = app.first_key.create(json!({"title": "x".repeat(256 << 10)})).await;
    assert_eq!(sent_anyway.refused(413, "too_large")["limit"], 256 << 10);
}

async fn an_answer_says_so_if_an_unread_body_ends_the_connection(app: &TestApp) {
    let asks_first = "expect: 100-continue\r\ncontent-length: 10";
    for path in ["/api/v1/check", "/api/v1/nothing", "/api/admin/workspaces", "/promo"] {
        for framing in ["content-length: 10", "content-length: 300000", "transfer-encoding: chunked", asks_first] {
            let head = Socket::start_post(app, &app.first_key, path, framing).await.head().await;
            assert!(head.contains("connection: close"), "{path}, {framing}: {head}");
        }
    }
}

async fn a_short_unread_body_keeps_the_connection(app: &TestApp) {
    // Longer than hyper's first read, so it would not be skipped unaided.
    let head = format!("host: x\r\nauthorization: Bearer {}\r\ncontent-length: 30000", app.first_key.secret);
    let request = format!("POST /api/v1/check HTTP/1.1\r\n{head}\r\n\r\n{}", " ".repeat(30_000));
    let mut socket = Socket::open(app).await;
    for _ in 0..3 {
        socket.send(&request).await;
        assert_eq!(socket.status().await, Some(204));
    }
}

async fn a_body_at_its_limit_is_taken(app: &TestApp) {
    let bodies = [(json!({"url": PAGE}), 201), (json!({"links": []}), 200)];
    for ((path, limit), (body, status)) in BODY_LIMITS.into_iter().zip(bodies) {
        let body = body.to_string();
        let padded = body.clone() + &" ".repeat(limit - body.len());
        app.first_key.call(Method::POST, path).body(padded).await.expect(status);
    }
}

async fn a_short_bulk_cannot_name_more_than_fits_in_memory(app: &TestApp) {
    let rows = |slugs: std::ops::Range<usize>, url: &str| {
        slugs.map(|number| json!({"slug": format!("large-{number}"), "url": url})).collect()
    };
    let long_url = format!("{PAGE}?{}", "x".repeat(32_000));
    for first in [0, 700, 1_400] {
        assert_eq!(app.first_key.bulk(rows(first..first + 700, &long_url)).await.status, 200);
    }
    assert_eq!(app.first_key.bulk(rows(0..2_101, PAGE)).await.refused(413, "too_large")["limit"], 64 << 20);
    assert_eq!(app.first_key.bulk(rows(2_099..2_101, PAGE)).await.outcomes(), ["slug_taken", "created"]);
}

async fn a_chunked_body_is_held_to_the_same_limit(app: &TestApp) {
    let body = json!({"url": PAGE}).to_string();
    for (padding, status) in [(1, 201), (256 << 10, 413)] {
        let mut socket = Socket::start_post(app, &app.first_key, "/api/v1/links", "transfer-encoding: chunked").await;
        for chunk in [&body, &" ".repeat(padding), ""] {
            socket.send(&format!("{:x}\r\n{chunk}\r\n", chunk.len())).await;
        }
        assert_eq!(socket.status().await, Some(status));
    }
}

async fn a_body_that_ends_early_writes_nothing(app: &TestApp) {
    let mut socket = Socket::start_post(app, &app.first_key, "/api/v1/links", "content-length: 500").await;
    socket.send(&json!({"url": PAGE}).to_string()).await;
    socket.stop_sending().await;
    assert_eq!(socket.status().await, Some(400));
    assert_eq!(app.first_key.allowance_used().await, 0);
}

async fn headers_over_their_limit_are_a_431(app: &TestApp) {
    let many = vec!["x-more: 1"; 100].join("\r\n");
    let cookie = |bytes| format!("cookie: {}", "x".repeat(bytes));
    for (headers, status) in [(cookie(60_000), 204), (cookie(70_000), 431), (many, 431)] {
        let mut socket = Socket::start_post(app, &app.first_key, "/api/v1/check", &headers).await;
        assert_eq!(socket.status().await, Some(status));
    }
}

async fn connections_past_the_cap_get_a_503_until_one_ends(app: &TestApp) {
    app.restart_with(|config| config.max_connections = 3).await;
    let connect = async || Socket::start_post(app, &app.first_key, "/api/v1/check", "content-length: 0").await;
    let mut held = Vec::new();
    for _ in 0..3 {
        held.push(connect().await);
        assert_eq!(held.last_mut().unwrap().status().await, Some(204));
    }
    let head = connect().await.head().await;
    assert!(head.starts_with("HTTP/1.1 503") && head.contains("retry-after") && !head.contains("ratelimit"), "{head}");
    held.pop();
    settles_at(json!(204), async || json!(connect().await.status().await)).await;
}

/// These deadlines are real time and never reach a back end, so they are waited out once.
#[test]
fn stalled_headers_are_cut_off_and_a_stalled_body_is_a_408() {
    async fn test(app: &TestApp) {
        let mut in_headers = Socket::open(app).await;
        in_headers.send("GET /promo HTTP/1.1\r\nhost:").await;
        let mut in_body = Socket::start_post(app, &app.first_key, "/api/v1/links", "content-length: 500").await;
        in_body.send("{").await;

        app.first_key.link(json!({})).await;
        let head = in_body.head().await;
        assert!(head.starts_with("HTTP/1.1 408") && head.contains("x-ratelimit-remaining"), "{head}");
        assert_eq!(in_headers.status().await, None);
    }
    run(Backend::Sqlite, |app| Box::pin(test(app)));
}
