use std::time::Duration;

use http::Method;
use serde_json::{Value, json};

use crate::rig::{Call, Caller, TestApp, column, on_both, text};

on_both!(
    a_secret_is_shown_once,
    a_bad_key_is_refused,
    a_key_reaches_only_what_is_within_its_scopes,
    a_key_gets_no_secret_that_outlives_it,
    rotating_keeps_the_id_and_the_budget,
    an_old_secret_lasts_for_its_grace_period,
    revoking_ends_both_secrets_at_once,
);

const KEYS: &str = "/api/v1/keys";

fn rotate(caller: &Caller, key: &Caller, body: Value) -> Call {
    caller.post(&format!("{KEYS}/{}/rotate", key.key_id), body)
}

async fn a_secret_is_shown_once(app: &TestApp) {
    let key = app.key().await;
    app.advance(Duration::from_secs(1));
    let answer = key.post(KEYS, json!({"name": "second"})).await;
    assert_eq!(answer.header("cache-control"), Some("no-store"));
    let minted = answer.expect(201);
    let secret = text(&minted["secret"]);
    assert!(secret.starts_with("plk_") && secret.len() == 36 && secret.starts_with(text(&minted["prefix"])));

    let listed = key.read(KEYS).await;
    assert_eq!(column(&listed["keys"], "name"), json!(["main", "second"]));
    assert_eq!(app.admin.read(&format!("{}/keys", key.workspace_path())).await, listed);
    let me = key.with_secret(secret).read("/api/v1/me").await;
    assert_eq!(me["key"], listed["keys"][1]);
    assert!(!format!("{listed}{me}").contains(&secret[10..]));
}

async fn a_bad_key_is_refused(app: &TestApp) {
    let now = json!(app.time_in(Duration::ZERO));
    for (field, value) in
        [("name", json!(" ")), ("name", json!("\0")), ("scopes", json!(["admin"])), ("expires_at", now)]
    {
        let mut new = json!({"name": "x"});
        new[field] = value;
        app.first_key.post(KEYS, new).await.refused_in(422, "invalid_field", field);
    }
}

async fn a_key_reaches_only_what_is_within_its_scopes(app: &TestApp) {
    let full = app.key().await;
    let scopes = json!(["links:read", "keys:manage"]);
    let manager = app.key_beside(&full, json!({"name": "manager", "scopes": scopes})).await;
    manager.post(KEYS, json!({"name": "x", "scopes": ["links:write"]})).await.refused_in(403, "scope", "scopes");
    rotate(&manager, &full, json!({})).await.refused(403, "scope");
    manager.delete(&format!("{KEYS}/{}", full.key_id)).await.refused(403, "scope");
    full.check().await.expect(204);

    let minted = manager.post(KEYS, json!({"name": "x"})).await.expect(201);
    assert_eq!(minted["scopes"], scopes);
    rotate(&manager, &manager.with_key(&minted), json!({})).await.expect(201);
}

async fn a_key_gets_no_secret_that_outlives_it(app: &TestApp) {
    let lasting = app.key().await;
    let [soon, end, later] = [1, 2, 3].map(|hours| json!(app.time_in(Duration::from_hours(hours))));
    let brief = app.key_beside(&lasting, json!({"name": "brief", "expires_at": end})).await;
    for (asked, given) in [(&json!(null), &end), (&later, &end), (&soon, &soon)] {
        assert_eq!(brief.post(KEYS, json!({"name": "x", "expires_at": asked})).await.expect(201)["expires_at"], *given);
    }
    rotate(&brief, &lasting, json!({})).await.refused(403, "scope");
    let renewed = rotate(&brief, &brief, json!({"grace_seconds": 86_400})).await.expect(201);
    assert_eq!(renewed["expires_at"], end);

    app.advance(Duration::from_hours(2));
    brief.check().await.expect(401);
    rotate(&lasting, &brief, json!({})).await.refused(404, "not_found");
}

async fn rotating_keeps_the_id_and_the_budget(app: &TestApp) {
    let old = app.key_on("starter").await;
    let new = old.with_key(&old.call(Method::POST, &format!("{KEYS}/{}/rotate", old.key_id)).await.expect(201));
    assert_eq!(new.key_id, old.key_id);
    old.check().await.expect(401);
    assert_eq!(new.check().await.remaining(), Some(28));

    let by_operator = app.admin.post(&format!("/api/admin/keys/{}/rotate", old.key_id), json!({})).await.expect(201);
    new.check().await.expect(401);
    assert_eq!(old.with_key(&by_operator).check().await.remaining(), Some(27));
}

async fn an_old_secret_lasts_for_its_grace_period(app: &TestApp) {
    let old = app.key_on("starter").await;
    rotate(&old, &old, json!({"grace_seconds": 2_592_001})).await.refused_in(422, "invalid_field", "grace_seconds");
    let new = old.with_key(&rotate(&old, &old, json!({"grace_seconds": 10})).await.expect(201));
    app.advance(Duration::from_millis(9_999));
    assert_eq!((old.check().await.remaining(), new.check().await.remaining()), (Some(27), Some(26)));
    app.advance(Duration::from_millis(1));
    assert_eq!((old.check().await.status, new.check().await.status), (401, 204));
}

async fn revoking_ends_both_secrets_at_once(app: &TestApp) {
    let old = app.key().await;
    let new = old.with_key(&rotate(&old, &old, json!({"grace_seconds": 600})).await.expect(201));
    old.check().await.expect(204);
    new.delete(&format!("{KEYS}/{}", new.key_id)).await.expect(204);
    assert_eq!((old.check().await.status, new.check().await.status), (401, 401));

    let revoked_at = app.time_in(Duration::ZERO);
    app.advance(Duration::from_secs(1));
    app.admin.delete(&format!("/api/admin/keys/{}", new.key_id)).await.expect(204);
    assert_eq!(app.admin.read(&format!("{}/keys", new.workspace_path())).await["keys"][0]["revoked_at"], revoked_at);
}
