use serde_json::json;

use crate::rig::{PAGE, Receiver, TestApp, column, fields, on_both};

on_both!(
    a_workspace_is_listed_read_and_edited,
    a_bad_workspace_is_refused,
    suspension_stops_links_until_it_is_lifted,
    a_deleted_workspace_keeps_only_its_slugs,
);

const PATH: &str = "/api/admin/workspaces";

async fn a_workspace_is_listed_read_and_edited(app: &TestApp) {
    let key = app.key_on("free").await;
    key.check().await.expect(204);
    let edited = app.edit_workspace(&key, json!({"name": "Äcme <&>"})).await;
    assert_eq!(fields(&edited, &["name", "plan", "suspended"]), json!(["Äcme <&>", "free", false]));
    assert_eq!(app.admin.read(&key.workspace_path()).await, edited);
    assert_eq!(key.read("/api/v1/me").await["workspace"], edited);
    assert_eq!(column(&app.admin.read(PATH).await["workspaces"], "name"), json!(["default", "Äcme <&>"]));
}

async fn a_bad_workspace_is_refused(app: &TestApp) {
    for name in ["", " ", "a\0", "a\nb", &"x".repeat(201)] {
        app.admin.post(PATH, json!({"name": name, "plan": "free"})).await.refused_in(422, "invalid_field", "name");
    }
    for plan in ["gold", "", "\0"] {
        app.admin.post(PATH, json!({"name": "Acme", "plan": plan})).await.refused_in(422, "invalid_field", "plan");
    }
    for id in ["ws_0000000000000000", "ws_ffffffffffffffff", "1", "%ff"] {
        for rest in ["", "/keys", "/domains"] {
            app.admin.get(&format!("{PATH}/{id}{rest}")).await.refused(404, "not_found");
        }
        app.admin.post(&format!("{PATH}/{id}/keys"), json!({"name": "x"})).await.refused(404, "not_found");
    }
}

async fn suspension_stops_links_until_it_is_lifted(app: &TestApp) {
    let key = app.key().await;
    key.link(json!({"slug": "promo"})).await;
    for (suspended, status) in [(false, 302), (true, 410), (false, 302)] {
        app.edit_workspace(&key, json!({"suspended": suspended})).await;
        app.visit("/promo").await.expect(status);
    }
    app.edit_workspace(&key, json!({"plan": "basic"})).await;
    assert_eq!(app.visit("/promo").await.location(), PAGE);
}

async fn a_deleted_workspace_keeps_only_its_slugs(app: &TestApp) {
    let key = app.key().await;
    key.link(json!({"slug": "promo", "tags": ["a"]})).await;
    app.first_key.link(json!({"slug": "kept", "tags": ["a"]})).await;
    for path in ["/promo", "/kept"] {
        app.visit(path).await.expect(302);
    }
    app.add_domain(&key, "go.acme.test").await.expect(201);
    Receiver::subscribe(&key, &["link.created"]).await;
    app.admin.delete(&key.workspace_path()).await.refused(409, "in_use");
    app.edit_workspace(&key, json!({"suspended": true})).await;
    app.admin.delete(&key.workspace_path()).await.expect(204);

    app.admin.get(&key.workspace_path()).await.refused(404, "not_found");
    key.check().await.refused(401, "unauthorized");
    app.visit("/promo").await.expect(410);
    assert_eq!(app.admin.read("/api/admin/links?short_url=short.test/promo").await["links"], json!([]));

    app.tidy().await;
    app.visit("/promo").await.expect(410);
    assert_eq!(column(&app.first_key.read("/api/v1/links?tag=a").await["links"], "clicks"), json!([1]));
    let next = app.key().await;
    assert_ne!(next.workspace_id, key.workspace_id);
    next.create(json!({"slug": "promo"})).await.refused(409, "slug_taken");
    app.add_domain(&next, "go.acme.test").await.expect(201);
}
