//! The routes that need no credential, and the first start.

use serde_json::{Value, json};

use crate::rig::{Backend, PAGE, TestApp, column, fields, items, on_both, run, text};

on_both!(
    a_first_start_gives_a_key_that_makes_a_link_that_redirects,
    a_later_start_makes_no_secret_and_keeps_everything,
    a_given_admin_token_takes_the_place_of_the_stored_one,
    the_default_catalog_is_published,
    probes_answer_without_a_credential,
    the_spec_is_its_snapshot,
);

async fn a_first_start_gives_a_key_that_makes_a_link_that_redirects(app: &TestApp) {
    let me = app.first_key.read("/api/v1/me").await;
    assert_eq!(fields(&me["workspace"], &["name", "plan", "suspended"]), json!(["default", "owner", false]));
    assert_eq!(me["plan"]["rate_limit"]["requests"], 600);
    assert_eq!(me["allowance"], json!({"limit": null, "used": 0, "resets_at": "2027-04-01T00:00:00Z"}));
    assert_eq!(items(&me["key"]["scopes"]).len(), 5);

    let created = app.first_key.create(json!({})).await;
    assert_eq!(created.remaining(), Some(598));
    assert_eq!(app.visit(&format!("/{}", text(&created.expect(201)["slug"]))).await.location(), PAGE);
}

async fn a_later_start_makes_no_secret_and_keeps_everything(app: &TestApp) {
    let link = app.first_key.link(json!({"slug": "kept"})).await;
    app.admin.delete("/api/admin/plans/basic").await.expect(204);

    let secrets = app.restart_with(|_| ()).await;
    assert_eq!((secrets.key, secrets.admin_token), (None, None));
    assert_eq!(app.first_key.read("/api/v1/links").await["links"], json!([link]));
    assert_eq!(column(&app.admin.read("/api/admin/workspaces").await["workspaces"], "name"), json!(["default"]));
    assert_eq!(app.anyone.read("/api/plans").await["plans"][0]["name"], "free");
}

async fn a_given_admin_token_takes_the_place_of_the_stored_one(app: &TestApp) {
    app.restart_with(|config| config.admin_token = Some("a token that the operator chose".into())).await;
    app.anyone.with_secret("a token that the operator chose").read("/api/admin/workspaces").await;
    app.admin.get("/api/admin/workspaces").await.refused(401, "unauthorized");
}

async fn the_default_catalog_is_published(app: &TestApp) {
    let plans = app.anyone.read("/api/plans").await["plans"].take();
    assert_eq!(column(&plans, "name"), json!(["basic", "free", "starter", "ultimate", "owner", "unlimited"]));
    assert_eq!(column(&plans, "max_keys"), json!([1, 1, 3, 50, 100, null]));
    assert_eq!(column(&plans, "monthly_links"), json!([25, 100, 25_000, 1_000_000, null, null]));
    assert_eq!(column(&column(&plans, "rate_limit"), "requests"), json!([null, 3, 30, 360, 600, null]));
    assert_eq!(plans[0]["features"], json!([]));
    let rate_limit = json!({"requests": 30, "window_seconds": 60, "algorithm": "fixed_window", "headers": "full"});
    assert_eq!(fields(&plans[2], &["features", "rate_limit"]), json!([["ApiAccess"], rate_limit]));
}

async fn probes_answer_without_a_credential(app: &TestApp) {
    for path in ["/api/health", "/api/ready"] {
        let answer = app.anyone.get(path).await;
        assert_eq!(answer.expect(200), json!({"status": "ok"}));
        assert!(answer.budget_headers().is_empty());
        app.anyone.delete(path).await.refused(405, "method_not_allowed");
    }
    app.anyone.get("/api/nothing").await.refused(404, "not_found");
}

/// `UPDATE_EXPECT=1` rewrites the snapshot. `scripts/test` runs a validator over it.
async fn the_spec_is_its_snapshot(app: &TestApp) {
    let spec = app.anyone.read("/api/openapi.json").await;
    expect_test::expect_file!["openapi.json"].assert_eq(&format!("{spec:#}\n"));
}

#[test]
fn the_spec_describes_every_object_and_field() {
    fn forms(schema: &Value) -> impl Iterator<Item = &Value> {
        ["allOf", "oneOf"].into_iter().filter_map(|kind| schema[kind].as_array()).flatten()
    }
    fn is_described(schema: &Value) -> bool {
        schema["description"].is_string() || forms(schema).any(is_described)
    }
    fn check_fields(object: &str, schema: &Value) {
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let is_constant = field["enum"].as_array().is_some_and(|choices| choices.len() == 1);
            assert!(is_constant || is_described(field), "{object}.{name}");
        }
        forms(schema).for_each(|form| check_fields(object, form));
    }
    let spec: Value = serde_json::from_str(include_str!("openapi.json")).unwrap();
    for (object, schema) in spec["components"]["schemas"].as_object().unwrap() {
        assert!(is_described(schema), "{object}");
        check_fields(object, schema);
    }
}

#[test]
fn no_secret_and_no_visitors_address_is_stored() {
    async fn test(app: &TestApp) {
        app.first_key.link(json!({"slug": "promo"})).await;
        app.visit("/promo").header("x-forwarded-for", "192.0.2.1").header("referer", "https://news.example/").await;
        let stored = app.stored_text().await;
        assert!(stored.contains("news.example"));
        for private in [&app.first_key.secret[10..], &app.admin.secret[4..], "127.0.0.1", "192.0.2.1"] {
            assert!(!stored.contains(private), "{private}");
        }
    }
    run(Backend::Sqlite, |app| Box::pin(test(app)));
}
