use std::time::Duration;

use serde_json::json;

use crate::rig::{TestApp, column, on_both, race, settles_at};

on_both!(
    usage_counts_each_keys_admissions_refusals_and_peak_by_hour,
    usage_is_kept_for_ninety_days,
    a_bad_span_is_refused
);

async fn usage_counts_each_keys_admissions_refusals_and_peak_by_hour(app: &TestApp) {
    let reader = app.key_with(json!({"rate_limit": {"requests": 1_000}})).await;
    let key = app.key_beside(&reader, json!({"name": "busy"})).await;
    race(10, |_| key.check()).await;
    app.first_key.check().await.expect(204);
    app.advance(Duration::from_hours(1));
    app.put_plan("custom", json!({"rate_limit": {"requests": 4, "window_seconds": 3_600}})).await;
    race(7, |_| key.check()).await;
    app.put_plan("custom", json!({})).await;

    let first = json!({"hour": "2027-03-10T12:00:00Z", "requests": 10, "refusals": 0, "peak": 0.01});
    let second = json!({"hour": "2027-03-10T13:00:00Z", "requests": 4, "refusals": 3, "peak": 1.0});
    let read = async |span| reader.read(&format!("/api/v1/usage?key={}{span}", key.key_id)).await["keys"].take();
    settles_at(json!([{"key_id": key.key_id, "name": "busy", "hours": [first, second]}]), async || read("").await)
        .await;
    assert_eq!(read("&to=2027-03-10T12:59:59Z").await[0]["hours"], json!([first]));
    assert_eq!(read("&from=2027-03-10T13:30:00Z").await[0]["hours"], json!([second]));

    key.check().await.expect(204);
    app.restart().await;
    assert_eq!(read("").await[0]["hours"][1]["requests"], 5);
    assert_eq!(column(&reader.read("/api/v1/usage?to=2027-03-10T12:00:00Z").await["keys"], "name"), json!(["busy"]));
    app.advance(Duration::from_hours(25));
    assert_eq!(read("").await, json!([]));
}

async fn usage_is_kept_for_ninety_days(app: &TestApp) {
    app.first_key.check().await.expect(204);
    for (hours, names) in [(90 * 24, json!(["first key"])), (1, json!([]))] {
        app.advance(Duration::from_hours(hours));
        app.tidy().await;
        assert_eq!(column(&app.first_key.read("/api/v1/usage?to=2027-03-10T12:00:00Z").await["keys"], "name"), names);
    }
}

async fn a_bad_span_is_refused(app: &TestApp) {
    for query in ["from=yesterday", "from=2027-03-11T00:00:00Z", "from=2027-03-02T00:00:00Z&to=2027-03-01T00:00:00Z"] {
        app.first_key.get(&format!("/api/v1/usage?{query}")).await.refused_in(400, "invalid_request", "from");
    }
    app.first_key.get("/api/v1/usage?key=").await.refused(404, "not_found");
    app.first_key.read("/api/v1/usage?from=0000-01-01T00:00:00Z&to=9999-01-01T00:00:00Z").await;
}
