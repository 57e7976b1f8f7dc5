//! The four steps, in their order.

use std::time::Duration;

use http::Method;
use serde_json::json;

use crate::rig::{Socket, TestApp, on_both};

on_both!(
    a_key_that_is_not_live_is_a_401_without_a_budget,
    a_workspace_out_of_standing_is_a_403_that_spends_nothing,
    a_429_comes_before_everything_later_and_writes_nothing,
    every_later_refusal_spends_one_and_tells_the_budget,
    check_takes_any_method_and_names_the_caller,
    a_caller_who_is_still_uploading_hears_its_429,
);

async fn a_key_that_is_not_live_is_a_401_without_a_budget(app: &TestApp) {
    let key = app.key_on("starter").await;
    let expired =
        app.key_beside(&key, json!({"name": "brief", "expires_at": app.time_in(Duration::from_secs(1))})).await;
    let revoked = app.key_beside(&key, json!({"name": "revoked"})).await;
    expired.check().await.expect(204);
    revoked.check().await.expect(204);
    app.advance(Duration::from_secs(1));
    app.admin.delete(&format!("/api/admin/keys/{}", revoked.key_id)).await.expect(204);

    for path in ["/api/v1/me", "/api/v1/check", "/api/v1/nothing", "/api/v1"] {
        let callers = [&app.anyone, &app.admin, &expired, &revoked, &key.with_secret(&key.secret[..20])];
        let misspelled = ["Bearer", "Bearer é", &key.secret, &format!("Basic {}", key.secret)]
            .map(|value| app.anyone.get(path).header("authorization", value));
        for call in callers.map(|caller| caller.get(path)).into_iter().chain(misspelled) {
            let answer = call.await;
            answer.refused(401, "unauthorized");
            assert_eq!((answer.budget_headers(), answer.header("www-authenticate")), (vec![], Some("Bearer")));
        }
    }
    let any_case = app.anyone.check().header("authorization", &format!("bearer  {}", key.secret));
    assert_eq!(any_case.await.remaining(), Some(29));
}

async fn a_workspace_out_of_standing_is_a_403_that_spends_nothing(app: &TestApp) {
    let key = app.key_on("free").await;
    key.check().await.expect(204);
    for (plan, suspended, code) in
        [("free", true, "suspended"), ("basic", true, "suspended"), ("basic", false, "feature")]
    {
        app.edit_workspace(&key, json!({"plan": plan, "suspended": suspended})).await;
        for path in ["/api/v1/check", "/api/v1/nothing"] {
            let answer = key.get(path).await;
            assert_eq!(answer.refused(403, code)["feature"], json!((code == "feature").then_some("ApiAccess")));
            assert!(answer.budget_headers().is_empty());
        }
    }
    app.edit_workspace(&key, json!({"plan": "free"})).await;
    assert_eq!(key.check().await.remaining(), Some(1));
}

async fn a_429_comes_before_everything_later_and_writes_nothing(app: &TestApp) {
    let key = app.key_on("starter").await;
    assert_eq!(key.spend_all().await, 30);
    let create = key.create(json!({"slug": "refused"})).header("idempotency-key", "once");
    for call in [create, key.get("/api/v1/nothing"), key.delete("/api/v1/me"), key.create(json!([]))] {
        let answer = call.await;
        answer.expect(429);
        assert_eq!((&*answer.text, answer.remaining()), (r#"{"error": "rate_limit", "limit": 30}"#, Some(0)));
    }

    app.visit("/refused").await.expect(404);
    let other = app.key_beside(&key, json!({"name": "other"})).await;
    assert_eq!(other.allowance_used().await, 0);
    other.create(json!({"slug": "another-body"})).header("idempotency-key", "once").await.expect(201);
}

async fn every_later_refusal_spends_one_and_tells_the_budget(app: &TestApp) {
    let key = app.key_on("starter").await;
    let key = app.key_beside(&key, json!({"name": "writer", "scopes": ["links:write"]})).await;
    let calls = [
        (key.get("/api/v1/links"), 403),
        (key.get("/api/v1/nothing"), 404),
        (key.delete("/api/v1/me"), 405),
        (key.create(json!({"unknown": 1})), 400),
        (key.create(json!({"title": "x".repeat(300_000)})), 413),
        (key.create(json!({"url": "ftp://example.com"})), 422),
        (key.bulk_of(50), 200),
        (key.call(Method::HEAD, "/api/v1/me"), 200),
    ];
    for ((call, status), remaining) in calls.into_iter().zip((0..30).rev()) {
        let answer = call.await;
        answer.expect(status);
        assert_eq!((answer.remaining(), answer.budget_headers().len()), (Some(remaining), 5), "{answer:?}");
    }
    assert_eq!(key.put("/api/v1/keys/any", json!({})).await.header("allow"), Some("DELETE"));
}

async fn check_takes_any_method_and_names_the_caller(app: &TestApp) {
    let key = app.key_on("starter").await;
    let key = app.key_beside(&key, json!({"name": "no scope", "scopes": []})).await;
    for (method, remaining) in ["GET", "HEAD", "POST", "OPTIONS", "PROPFIND"].into_iter().zip((0..30).rev()) {
        let call = key.call(method.parse().unwrap(), "/api/v1/check?page=2").header("x-paceline-key", "forged");
        let answer = call.body("anything").await;
        answer.expect(204);
        assert_eq!(answer.header("x-paceline-workspace"), Some(&*key.workspace_id));
        assert_eq!(answer.header("x-paceline-key"), Some(&*key.key_id));
        assert_eq!((answer.remaining(), answer.header("authorization")), (Some(remaining), None));
    }
}

async fn a_caller_who_is_still_uploading_hears_its_429(app: &TestApp) {
    let key = app.key_on("free").await;
    key.spend_all().await;
    let body = " ".repeat(8_000_000);
    let mut socket = Socket::start_post(app, &key, "/api/v1/links/bulk", "content-length: 8000000").await;
    socket.send(&body).await;
    assert_eq!(socket.status().await, Some(429));
}
