use std::time::Duration;

use crate::api::{Api, ok, refusal, response};
use crate::program::run;

#[test]
fn waits_as_told_and_resends_the_same_request() {
    let api = Api::scripted([refusal("1"), ok()]);
    let url = format!("{}/items?api_key=hunter2", api.url);
    let run = run(&["request", &url, "-H", "Authorization: Bearer hunter2", "-d", "a=1", "-d", "b=2"], "");

    assert!(run.success, "{}", run.stderr);
    assert_eq!(run.stdout, "done");
    assert!(run.stderr.contains("429 Too Many Requests on attempt 1") && !run.stderr.contains("hunter2"));
    let [first, second] = &api.requests()[..] else { panic!("expected two requests") };
    assert!(second.at - first.at >= Duration::from_secs(1));
    assert_eq!(second.first_line, "POST /items?api_key=hunter2 HTTP/1.1");
    assert_eq!((&first.headers, &second.body[..]), (&second.headers, &b"a=1&b=2"[..]));
}

#[test]
fn prints_the_last_response_and_fails_when_attempts_run_out() {
    let api = Api::scripted([refusal("0.01")]);
    let run = run(&["request", "-i", &api.url], "");
    assert!(!run.success);
    assert_eq!(run.stdout, "HTTP/1.1 429 Too Many Requests\r\nretry-after: 0.01\r\ncontent-length: 9\r\n\r\nslow down");
    assert_eq!(api.requests().len(), 5);
}

#[test]
fn a_wait_of_a_year_fails_at_once_and_names_it() {
    let api = Api::scripted([refusal("31536000")]);
    let run = run(&["request", &api.url], "");
    assert!(!run.success && run.stderr.contains("31536000 s"), "{}", run.stderr);
    assert_eq!((run.stdout.as_str(), api.requests().len()), ("slow down", 1));
}

#[test]
fn a_client_error_is_not_retried() {
    let api = Api::scripted([response("404 Not Found", &[], "nothing")]);
    let run = run(&["request", &api.url], "");
    assert_eq!((run.success, run.stdout.as_str(), api.requests().len()), (false, "nothing", 1));
}

#[test]
fn a_post_whose_connection_broke_is_resent_only_with_an_idempotency_key() {
    let api = Api::scripted([vec![], vec![], ok()]);
    let url = format!("{}/?api_key=hunter2", api.url);
    let plain = run(&["request", &url, "-d", "a=1"], "");
    assert_eq!((plain.success, plain.stderr.contains("hunter2"), api.requests().len()), (false, false, 1));
    let keyed = run(&["request", &url, "-d", "a=1", "-H", "Idempotency-Key: 7"], "");
    assert_eq!((keyed.success, api.requests().len()), (true, 3));
}

#[test]
fn only_the_hop_that_failed_is_retried() {
    for (status, method) in [("303 See Other", "GET"), ("307 Temporary Redirect", "POST")] {
        let api = Api::scripted([response(status, &["location: /receipt"], "moved"), refusal("0.01"), ok()]);
        assert_eq!(run(&["request", "-fsSL", &api.url, "-d", "a=1", "-u", "me:"], "").stdout, "done");
        let sent: Vec<_> = api.requests().into_iter().map(|request| request.first_line).collect();
        let hop = format!("{method} /receipt HTTP/1.1");
        assert_eq!(sent, ["POST / HTTP/1.1", &hop, &hop]);
        let last = &api.requests()[2];
        assert_eq!((last.header("authorization"), last.body.is_empty()), (Some("Basic bWU6"), method == "GET"));
    }
}

#[test]
fn no_credential_follows_a_redirect_to_another_origin() {
    let other = Api::scripted([ok()]);
    let api = Api::scripted([response("302 Found", &[&format!("location: {}/file", other.url)], "")]);
    let url = format!("{}/?api_key=hunter2", api.url);
    assert!(run(&["request", "-L", &url, "-H", "X-Api-Key: hunter2", "-H", "Cookie: hunter2"], "").success);
    let [request] = &other.requests()[..] else { panic!("expected one request") };
    assert!(!format!("{request:?}").contains("hunter2"), "{request:?}");
}

#[test]
fn a_loop_of_redirects_ends() {
    let api = Api::scripted([response("302 Found", &["location: /"], "")]);
    let run = run(&["request", "-L", &api.url], "");
    assert!(!run.success && run.stderr.contains("20 redirects"), "{}", run.stderr);
}

#[test]
fn only_a_form_loses_its_line_ends() {
    let api = Api::scripted([ok()]);
    run(&["request", &api.url, "-d", "@-"], "a=1\r\n");
    run(&["request", &api.url, "-X", "PUT", "-H", "Content-Type: text/csv", "-d", "@-"], "a\n1\n");
    let [form, table] = &api.requests()[..] else { panic!("expected two requests") };
    assert_eq!((&form.body[..], &table.body[..]), (&b"a=1"[..], &b"a\n1\n"[..]));
    assert_eq!(table.first_line, "PUT / HTTP/1.1");
}

#[test]
fn bad_arguments_are_named_and_nothing_is_sent() {
    let api = Api::scripted([ok()]);
    for (arguments, cause) in [
        (&["request", &api.url, "-H", "Bearer hunter2"][..], "header 1 is not"),
        (&["request", &api.url, "-H", "A: b\r\nC: d"], "header 1 is not"),
        (&["request", &api.url, "-d", "@missing.json"], "cannot read missing.json"),
        (&["request", &api.url, "--max-wait", "inf"], "a number of seconds"),
        (&["request", &api.url["http://".len()..]], "must start with http://"),
    ] {
        let run = run(arguments, "");
        assert!(!run.success && run.stderr.contains(cause) && !run.stderr.contains("hunter2"), "{}", run.stderr);
    }
    assert!(api.requests().is_empty());
}
