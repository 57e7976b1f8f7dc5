use http::Method;
use serde_json::json;

use crate::rig::{PAGE, TestApp, on_both, text};

on_both!(
    a_body_that_is_no_json_object_is_a_400,
    a_refusal_names_the_field,
    json_is_read_as_shells_and_editors_send_it,
    a_whole_number_may_be_written_with_a_point,
    times_are_kept_in_utc,
);

async fn a_body_that_is_no_json_object_is_a_400(app: &TestApp) {
    let deep = format!(r#"{{"links": {}"#, "[".repeat(200_000));
    let bodies: [&[u8]; 9] =
        [b"", b"null", b"[]", b"url=x", b"{", b"{}{}", b"{'url': 1}", b"{\"url\": \"\xff\"}", deep.as_bytes()];
    for path in ["/api/v1/links", "/api/v1/links/bulk", "/api/v1/keys", "/api/v1/webhooks"] {
        for body in bodies {
            app.first_key.call(Method::POST, path).body(body).await.refused(400, "invalid_request");
        }
    }
}

async fn a_refusal_names_the_field(app: &TestApp) {
    let key = &app.first_key;
    let mistyped = [("url", json!(null)), ("tags", json!("a")), ("tags", json!([1])), ("clicks", json!("7"))];
    for (field, value) in mistyped.into_iter().chain([("expires_at", json!(5)), ("long_url", json!(PAGE))]) {
        let refusal = key.create(json!({field: value})).await.refused_in(400, "invalid_request", field);
        assert!(text(&refusal["message"]).contains(field), "{refusal}");
    }
    key.post("/api/v1/links", json!({})).await.refused_in(400, "invalid_request", "url");
    let twice = key.call(Method::POST, "/api/v1/links").body(format!(r#"{{"url": "{PAGE}", "url": "{PAGE}"}}"#));
    twice.await.refused_in(400, "invalid_request", "url");
    key.get("/api/v1/links?limit=5").await.refused_in(400, "invalid_request", "limit");
    key.get("/api/v1/links?size=1&size=2").await.refused_in(400, "invalid_request", "size");

    let echo = key.create(json!({"x".repeat(100_000): 1})).await;
    assert!(echo.status == 400 && echo.text.len() < 2_000, "{echo:?}");
}

async fn json_is_read_as_shells_and_editors_send_it(app: &TestApp) {
    let body = format!("\u{feff}\r\n{{\"url\": \"{PAGE}\", \"slug\": null, \"tags\": null}}\r\n");
    let call = app.first_key.call(Method::POST, "/api/v1/links").body(body);
    call.header("content-type", "application/x-www-form-urlencoded").await.expect(201);
}

async fn a_whole_number_may_be_written_with_a_point(app: &TestApp) {
    let rate_limit = json!({"requests": 797.0, "window_seconds": 60.0, "algorithm": "token_bucket", "burst": 377.0});
    let key = app.key_with(json!({"max_keys": 1.0, "monthly_links": 1e6, "rate_limit": rate_limit})).await;
    let created = key.create(json!({"clicks": 42.0})).await;
    assert_eq!((created.remaining(), &created.json["clicks"]), (Some(376), &json!(42)));
    key.post(&format!("/api/v1/keys/{}/rotate", key.key_id), json!({"grace_seconds": 1782.0})).await.expect(201);
    for clicks in [1.5, -1.0, 1e300] {
        key.create(json!({"clicks": clicks})).await.refused_in(422, "invalid_field", "clicks");
    }
}

async fn times_are_kept_in_utc(app: &TestApp) {
    for (given, kept) in [
        ("2030-01-31T09:00:00+02:00", "2030-01-31T07:00:00Z"),
        ("2030-01-31t09:00:00.123456789z", "2030-01-31T09:00:00.123456Z"),
        ("0001-01-01T00:00:00Z", "0001-01-01T00:00:00Z"),
    ] {
        let link = app.first_key.link(json!({"created_at": given})).await;
        assert_eq!(link["created_at"], kept);
        assert_eq!(app.first_key.read(&crate::rig::link_path(&link)).await, link);
    }
    for given in ["2030-01-31", "2030-01-31T09:00:00", "2030-02-30T09:00:00Z", "-000001-01-01T00:00:00Z", "soon", ""] {
        app.first_key.create(json!({"expires_at": given})).await.refused_in(422, "invalid_field", "expires_at");
    }
    // Other systems write this for "never".
    let last = app.first_key.create(json!({"expires_at": "9999-12-31T23:59:59Z"})).await;
    assert!(text(&last.refused_in(422, "invalid_field", "expires_at")["message"]).contains("9999-12-30"));
}
