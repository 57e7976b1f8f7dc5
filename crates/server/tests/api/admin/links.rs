use serde_json::json;

use crate::rig::{TestApp, column, link_path, on_both, text};

on_both!(a_link_is_found_as_a_visitor_has_it, a_slug_that_was_taken_down_is_nobodys);

async fn a_link_is_found_as_a_visitor_has_it(app: &TestApp) {
    let key = app.key().await;
    app.add_domain(&key, "go.acme.test").await.expect(201);
    let shared = key.link(json!({"slug": "promo"})).await;
    let branded = key.link(json!({"slug": "promo", "domain": "go.acme.test"})).await;
    let find =
        async |short_url| app.admin.read(&format!("/api/admin/links?short_url={short_url}")).await["links"].take();

    for (short_url, link) in [
        ("https://short.test/promo", &shared),
        ("short.test/Promo.", &shared),
        ("%20short.test/promo%3Fnext=https://example.com%0A", &shared),
        ("http://go.acme.test/promo%3Futm=1", &branded),
    ] {
        let found = find(short_url).await;
        assert_eq!(column(&found, "id"), json!([link["id"]]), "{short_url}");
        assert_eq!(found[0]["workspace_id"], key.workspace_id);
    }
    assert_eq!(find("short.test/nothing").await, json!([]));
    for query in ["", "?short_url=http://"] {
        app.admin.get(&format!("/api/admin/links{query}")).await.refused_in(400, "invalid_request", "short_url");
    }
}

async fn a_slug_that_was_taken_down_is_nobodys(app: &TestApp) {
    let key = app.key().await;
    let link = key.link(json!({"slug": "scam"})).await;
    app.visit("/scam").await.expect(302);
    let path = format!("/api/admin/links/{}", text(&link["id"]));
    app.admin.delete(&path).await.expect(204);
    app.admin.delete(&path).await.refused(404, "not_found");

    key.get(&link_path(&link)).await.refused(404, "not_found");
    for caller in [&key, &app.first_key] {
        for slug in ["scam", "Scam"] {
            caller.create(json!({"slug": slug})).await.refused(409, "slug_taken");
            app.visit(&format!("/{slug}")).await.expect(410);
        }
    }
}
