use serde_json::json;

use crate::rig::{TestApp, fields, items, on_both};

on_both!(
    a_plan_gets_its_defaults_and_is_published_at_once,
    a_bad_plan_is_refused_by_its_field_and_changes_nothing,
    the_largest_plans_can_be_enforced,
    only_a_plan_that_nobody_is_on_can_be_deleted,
);

const PATH: &str = "/api/admin/plans/team";

async fn a_plan_gets_its_defaults_and_is_published_at_once(app: &TestApp) {
    let plan = app.admin.put(PATH, json!({"features": ["ApiAccess"], "rate_limit": {"requests": 5}})).await.expect(200);
    let rate_limit = json!({"requests": 5, "window_seconds": 60, "algorithm": "fixed_window", "headers": "full"});
    assert_eq!(
        fields(&plan, &["name", "max_keys", "monthly_links", "rate_limit"]),
        json!(["team", null, null, rate_limit])
    );
    assert_eq!(app.anyone.read("/api/plans").await["plans"][6], plan);
    assert_eq!(app.admin.put(PATH, plan.clone()).await.expect(200), plan);

    let key = app.key_on("team").await;
    assert_eq!(key.read("/api/v1/me").await["plan"], plan);
    app.admin.put(PATH, json!({})).await.expect(200);
    key.check().await.refused(403, "feature");
}

async fn a_bad_plan_is_refused_by_its_field_and_changes_nothing(app: &TestApp) {
    let rate_limits = [
        (json!({}), 400, "requests"),
        (json!({"requests": "30"}), 400, "requests"),
        (json!({"requests": 1, "window": 60}), 400, "window"),
        (json!({"requests": 0}), 422, "requests"),
        (json!({"requests": -1}), 422, "requests"),
        (json!({"requests": 1_u64 << 32}), 422, "requests"),
        (json!({"requests": 100_000_001}), 422, "requests"),
        (json!({"requests": 1, "window_seconds": 0}), 422, "window_seconds"),
        (json!({"requests": 1, "window_seconds": 2_678_401}), 422, "window_seconds"),
        (json!({"requests": 1, "window_seconds": 61, "headers": "minimal"}), 422, "window_seconds"),
        (json!({"requests": 1, "algorithm": "leaky"}), 422, "algorithm"),
        (json!({"requests": 1, "burst": 2}), 422, "burst"),
        (json!({"requests": 1, "algorithm": "token_bucket", "burst": 0}), 422, "burst"),
    ];
    for (rate_limit, status, field) in rate_limits {
        let code = if status == 400 { "invalid_request" } else { "invalid_field" };
        app.admin.put(PATH, json!({"rate_limit": rate_limit})).await.refused_in(
            status,
            code,
            &format!("rate_limit.{field}"),
        );
    }
    for (field, value) in [("name", json!("other")), ("features", json!(["Sso"])), ("max_keys", json!(u64::MAX))] {
        app.admin.put(PATH, json!({field: value})).await.refused_in(422, "invalid_field", field);
    }
    for name in ["a%20b", "%00", &"x".repeat(65)] {
        app.admin.put(&format!("/api/admin/plans/{name}"), json!({})).await.refused_in(422, "invalid_field", "name");
        app.admin.delete(&format!("/api/admin/plans/{name}")).await.refused(404, "not_found");
    }
    assert_eq!(items(&app.anyone.read("/api/plans").await["plans"]).len(), 6);
}

async fn the_largest_plans_can_be_enforced(app: &TestApp) {
    let key = app.key_with(json!({})).await;
    for algorithm in ["fixed_window", "sliding_window", "token_bucket"] {
        for (requests, window) in [(100_000_000, 2_678_400), (100_000_000, 1), (1, 2_678_399)] {
            let rate_limit = json!({"requests": requests, "window_seconds": window, "algorithm": algorithm});
            app.put_plan("custom", json!({"rate_limit": rate_limit})).await;
            assert_eq!(key.check().await.remaining(), Some(requests - 1), "{rate_limit}");
        }
    }
    let slowest = json!({"requests": 1, "window_seconds": 86_400, "algorithm": "token_bucket", "burst": 36_500});
    app.put_plan("custom", json!({"rate_limit": slowest})).await;
    assert_eq!(key.check().await.remaining(), Some(36_499));
}

async fn only_a_plan_that_nobody_is_on_can_be_deleted(app: &TestApp) {
    app.put_plan("team", json!({})).await;
    let key = app.key_on("team").await;
    app.admin.delete(PATH).await.refused(409, "in_use");
    app.edit_workspace(&key, json!({"plan": "free"})).await;
    app.admin.delete(PATH).await.expect(204);
    app.admin.delete(PATH).await.refused(404, "not_found");
    app.admin.patch(&key.workspace_path(), json!({"plan": "team"})).await.refused_in(422, "invalid_field", "plan");
}
