use serde_json::json;

use crate::rig::{Receiver, TestApp, on_both, settles_at};

on_both!(metrics_count_decisions_answers_and_backlogs_and_name_no_customer);

async fn metrics_count_decisions_answers_and_backlogs_and_name_no_customer(app: &TestApp) {
    let key = app.key_on("starter").await;
    let mut receiver = Receiver::subscribe(&key, &["link.created"]).await;
    key.link(json!({"slug": "private-slug"})).await;
    receiver.next().await.answer(500, &[]);
    key.spend_all().await;
    app.visit("/private-slug").await.expect(302);

    for (series, value) in [
        (r#"decisions_total{plan="starter",outcome="admitted"}"#, json!(30)),
        (r#"decisions_total{plan="starter",outcome="refused"}"#, json!(1)),
        (r#"request_duration_seconds_count{route="redirect",status="302"}"#, json!(1)),
        (r#"request_duration_seconds_count{route="check",status="429"}"#, json!(1)),
        (r#"webhook_attempts_total{outcome="failed"}"#, json!(1)),
        ("webhook_backlog", json!(1)),
        ("click_backlog", json!(0)),
        ("database_up", json!(1)),
        ("redis_up", json!(app.has_redis().then_some(1))),
    ] {
        settles_at(json!({series: value}), async || json!({series: app.metric(series).await})).await;
    }
    let page = app.admin.get("/api/metrics").await.text;
    assert!(page.ends_with("# EOF\n"));
    for private in [&key.secret, &key.key_id, &key.workspace_id, "private-slug"] {
        assert!(!page.contains(private));
    }
}
