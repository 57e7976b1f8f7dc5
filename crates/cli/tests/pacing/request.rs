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
fn a_post_is_not_resent_when_the_page_it_redirects_to_is_refused() {
    let api = Api::scripted([response("303 See Other", &["location: /receipt"], ""), refusal("0.01")]);
    assert!(!run(&["request", "-L", &api.url, "-d", "a=1"], "").success);
    let sent: Vec<_> = api.requests().into_iter().map(|request| request.first_line).collect();
    assert_eq!(sent, ["POST / HTTP/1.1", "GET /receipt HTTP/1.1"]);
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
