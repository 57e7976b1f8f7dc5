use std::time::Duration;

use serde_json::json;

use crate::rig::{Answer, TestApp, fields, items, link_path, on_both, race};

on_both!(
    only_new_links_count_and_deleting_refunds_nothing,
    a_bulk_that_does_not_fit_creates_nothing,
    the_allowance_comes_back_with_the_calendar_month,
    racing_creates_spend_exactly_the_allowance,
);

async fn only_new_links_count_and_deleting_refunds_nothing(app: &TestApp) {
    let key = app.key_with(json!({"monthly_links": 2})).await;
    let link = key.link(json!({"created_at": "2020-01-01T00:00:00Z"})).await;
    let rows = json!([{"slug": "a"}, {"slug": "a"}, {"url": "nope"}]);
    assert_eq!(key.bulk(rows.clone()).await.outcomes(), ["created", "existing", "invalid_url"]);
    key.delete(&link_path(&link)).await.expect(204);

    let refusal = key.create(json!({})).await.refused(403, "link_allowance");
    assert_eq!(fields(&refusal, &["limit", "used", "resets_at"]), json!([2, 2, "2027-04-01T00:00:00Z"]));
    app.put_plan("custom", json!({"monthly_links": 0})).await;
    assert_eq!(key.bulk(rows).await.outcomes(), ["existing", "existing", "invalid_url"]);
    app.put_plan("custom", json!({"monthly_links": 3})).await;
    key.link(json!({})).await;
    assert_eq!(key.allowance_used().await, 3);
}

async fn a_bulk_that_does_not_fit_creates_nothing(app: &TestApp) {
    let key = app.key_with(json!({"monthly_links": 3})).await;
    let refusal = key.bulk_of(4).header("idempotency-key", "job").await.refused(403, "link_allowance");
    assert_eq!(fields(&refusal, &["limit", "used"]), json!([3, 0]));
    assert_eq!(key.read("/api/v1/links").await["links"], json!([]));
    assert_eq!(key.bulk_of(3).header("idempotency-key", "job").await.outcomes(), ["created"; 3]);
}

async fn the_allowance_comes_back_with_the_calendar_month(app: &TestApp) {
    let key = app.key_with(json!({"monthly_links": 1})).await;
    let move_to = |time: &str| {
        app.advance(time.parse::<jiff::Timestamp>().unwrap().duration_since(app.clocks.wall.now()).unsigned_abs());
    };
    for (last_moment, resets_at) in [
        ("2027-03-31T23:59:59.999Z", "2027-04-01T00:00:00Z"),
        ("2027-12-31T23:59:59.999Z", "2028-01-01T00:00:00Z"),
        ("2028-02-29T23:59:59.999Z", "2028-03-01T00:00:00Z"),
    ] {
        move_to(last_moment);
        key.link(json!({})).await;
        assert_eq!(key.create(json!({})).await.refused(403, "link_allowance")["resets_at"], resets_at);
        app.advance(Duration::from_millis(1));
        assert_eq!(key.allowance_used().await, 0);
        key.link(json!({})).await;
    }
}

async fn racing_creates_spend_exactly_the_allowance(app: &TestApp) {
    let key = app.key_with(json!({"monthly_links": 20})).await;
    assert_eq!(Answer::tally(&race(8, |_| key.bulk_of(7)).await, [200, 403]), [2, 6]);
    assert_eq!(Answer::tally(&race(32, |_| key.create(json!({}))).await, [201, 403]), [6, 26]);
    assert_eq!(items(&key.read("/api/v1/links").await["links"]).len(), 20);
    assert_eq!(key.allowance_used().await, 20);
}
