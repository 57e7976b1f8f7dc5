use serde_json::json;

use crate::rig::{PAGE, TestApp, column, fields, link_path, on_both};

on_both!(
    the_next_visit_gets_the_edited_destination,
    what_is_left_out_stays_and_null_clears,
    a_refused_edit_changes_nothing,
    a_deleted_link_is_gone_everywhere,
);

async fn the_next_visit_gets_the_edited_destination(app: &TestApp) {
    let path = link_path(&app.first_key.link(json!({"slug": "prömo"})).await);
    for version in 0..5 {
        let url = format!("{PAGE}/{version}");
        app.first_key.patch(&path, json!({"url": url})).await.expect(200);
        for spelling in ["/prömo", "/Prömo."] {
            assert_eq!(app.visit(spelling).await.location(), url);
        }
    }
}

async fn what_is_left_out_stays_and_null_clears(app: &TestApp) {
    let key = &app.first_key;
    let given =
        json!({"title": "a", "tags": ["old", "kept"], "expires_at": "2030-01-01T00:00:00Z", "external_id": "1"});
    let mut link = key.link(given).await;
    let path = link_path(&link);
    assert_eq!(key.patch(&path, json!({})).await.expect(200), link);

    (link["tags"], link["external_id"]) = (json!(["kept", "new"]), json!("2"));
    assert_eq!(key.patch(&path, json!({"tags": ["kept", "new", "new"], "external_id": "2"})).await.expect(200), link);
    for (filter, found) in [("tag=old", false), ("tag=new", true), ("external_id=1", false), ("external_id=2", true)] {
        let page = key.read(&format!("/api/v1/links?{filter}")).await;
        assert_eq!(page["links"], json!(found.then_some(&link).as_slice()), "{filter}");
    }

    key.patch(&path, json!({"title": null, "tags": null, "expires_at": null, "external_id": null})).await.expect(200);
    let cleared = fields(&key.read(&path).await, &["title", "tags", "expires_at", "external_id"]);
    assert_eq!(cleared, json!([null, [], null, null]));
}

async fn a_refused_edit_changes_nothing(app: &TestApp) {
    let key = &app.first_key;
    key.link(json!({"external_id": "taken"})).await;
    let link = key.link(json!({"tags": ["old"]})).await;
    for (field, value, status, code) in [
        ("slug", json!("other"), 422, "invalid_field"),
        ("domain", json!(null), 422, "invalid_field"),
        ("clicks", json!(5), 400, "invalid_request"),
        ("url", json!(null), 400, "invalid_request"),
        ("url", json!("nope"), 422, "invalid_url"),
        ("title", json!("\0"), 422, "invalid_field"),
        ("external_id", json!("taken"), 409, "external_id_conflict"),
    ] {
        key.patch(&link_path(&link), json!({"tags": ["new"], field: value})).await.refused_in(status, code, field);
    }
    assert_eq!(key.read("/api/v1/links?tag=old").await["links"], json!([link]));
}

async fn a_deleted_link_is_gone_everywhere(app: &TestApp) {
    let key = &app.first_key;
    let path = link_path(&key.link(json!({"slug": "promo", "tags": ["a"], "external_id": "1"})).await);
    app.visit("/promo").await.expect(302);
    key.delete(&path).await.expect(204);

    app.visit("/promo").await.expect(410);
    let reads = ["", "/clicks", "/qr.svg"].map(|rest| key.get(&format!("{path}{rest}")));
    for call in reads.into_iter().chain([key.delete(&path), key.patch(&path, json!({}))]) {
        call.await.refused(404, "not_found");
    }
    for filter in ["", "tag=a", "external_id=1", "search=promo"] {
        assert_eq!(column(&key.read(&format!("/api/v1/links?{filter}")).await["links"], "id"), json!([]));
    }
}
