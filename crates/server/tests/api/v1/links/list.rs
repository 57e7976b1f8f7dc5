use serde_json::{Value, json};

use crate::rig::{Caller, TestApp, column, items, link_path, on_both, text};

on_both!(
    a_page_holds_fifty_by_default_and_the_last_has_no_cursor,
    paging_neither_skips_nor_repeats_under_writes,
    filters_combine_and_take_text_literally,
    a_slug_finds_the_workspaces_live_link_on_each_domain,
    a_search_misses_nothing_between_its_steps,
    a_bad_query_is_a_400,
);

async fn page(key: &Caller, query: &str) -> Value {
    key.read(&format!("/api/v1/links?{query}")).await
}

async fn a_page_holds_fifty_by_default_and_the_last_has_no_cursor(app: &TestApp) {
    let key = &app.first_key;
    app.key().await.link(json!({})).await;
    assert_eq!(page(key, "").await, json!({"links": [], "next_cursor": null}));
    key.bulk_of(100).await.expect(200);
    for (query, size, has_more) in [("size=&cursor=", 50, true), ("size=99", 99, true), ("size=100", 100, false)] {
        let page = page(key, query).await;
        assert_eq!((items(&page["links"]).len(), page["next_cursor"].is_string()), (size, has_more));
    }
}

async fn paging_neither_skips_nor_repeats_under_writes(app: &TestApp) {
    for filter in ["", "tag=all", "search=ROW"] {
        let key = app.key().await;
        let row = |index: i32| json!({"title": format!("row {index}"), "tags": ["all"], "created_at": format!("{}-01-01T00:00:00Z", 2020 - index % 3)});
        key.bulk((0..25).map(row).collect()).await.expect(200);

        let (mut titles, mut cursor) = (Vec::new(), json!(""));
        while let Some(after) = cursor.as_str() {
            let mut page = page(&key, &format!("size=4&cursor={after}&{filter}")).await;
            let links = items(&page["links"]);
            titles.extend(links.iter().map(|link| text(&link["title"]).to_owned()));
            key.delete(&link_path(links.last().unwrap())).await.expect(204);
            key.link(row(100)).await;
            cursor = page["next_cursor"].take();
        }
        assert_eq!(titles, Vec::from_iter((0..25).rev().map(|index| format!("row {index}"))), "{filter}");
    }
}

async fn filters_combine_and_take_text_literally(app: &TestApp) {
    app.key().await.link(json!({"title": "Ärger", "tags": ["news"], "external_id": "1"})).await;
    let rows = json!([
        {"slug": "a", "title": "ÄRGER 100%", "tags": ["news", "x y"], "external_id": "1"},
        {"slug": "b_b", "title": "ΟΔΟΣΑ", "tags": ["News"], "url": "https://example.com/Sale"},
        {"slug": "salé", "title": "it's \\", "tags": ["news"]},
    ]);
    app.first_key.bulk(rows).await.expect(200);
    for (query, slugs) in [
        ("tag=news", &["salé", "a"][..]),
        ("tag=x+y", &["a"]),
        ("tag=", &[]),
        ("external_id=1", &["a"]),
        ("external_id=", &[]),
        ("external_id=1&tag=News", &[]),
        ("slug=a", &["a"]),
        ("slug=A", &[]),
        ("slug=sal", &[]),
        ("slug=", &[]),
        ("slug=sale%CC%81&tag=news", &["salé"]),
        ("slug=a&tag=News", &[]),
        ("slug=a&external_id=1", &["a"]),
        ("slug=b_b&external_id=1", &[]),
        ("search=SAL", &["salé", "b_b"]),
        ("search=sal&tag=news", &["salé"]),
        ("search=ärger", &["a"]),
        ("search=SALÉ", &["salé"]),
        ("search=ΟΔΟΣ", &["b_b"]),
        ("search=%25", &["a"]),
        ("search=_", &["b_b"]),
        ("search='s+%5C", &["salé"]),
    ] {
        assert_eq!(column(&page(&app.first_key, query).await["links"], "slug"), json!(slugs), "{query}");
    }
}

async fn a_slug_finds_the_workspaces_live_link_on_each_domain(app: &TestApp) {
    let key = &app.key().await;
    app.key().await.link(json!({"slug": "promo"})).await;
    let mut links = Vec::new();
    for host in ["a.example.com", "b.example.com", "c.example.com"] {
        app.add_domain(key, host).await.expect(201);
        links.push(key.link(json!({"slug": "promo", "domain": host})).await);
    }
    key.delete(&link_path(&links[1])).await.expect(204);

    let first = page(key, "slug=promo&size=1").await;
    assert_eq!(first["links"], json!([links[2]]));
    let second = page(key, &format!("slug=promo&size=1&cursor={}", text(&first["next_cursor"]))).await;
    assert_eq!(second, json!({"links": [links[0]], "next_cursor": null}));
}

/// One statement looks at 5,000 links. On a slow machine the search may also stop there, with a cursor.
async fn a_search_misses_nothing_between_its_steps(app: &TestApp) {
    let key = &app.first_key;
    key.bulk((0..4).map(|slug| json!({"slug": format!("needle-{slug}")})).collect()).await.expect(200);
    key.bulk_of(4_998).await.expect(200);
    let (mut found, mut cursor) = (Vec::new(), json!(""));
    while let Some(after) = cursor.as_str() {
        let mut page = page(key, &format!("search=needle-&cursor={after}")).await;
        found.extend_from_slice(items(&column(&page["links"], "slug")));
        cursor = page["next_cursor"].take();
    }
    assert_eq!(found, ["needle-3", "needle-2", "needle-1", "needle-0"]);
}

async fn a_bad_query_is_a_400(app: &TestApp) {
    let other = app.key().await;
    other.bulk_of(2).await.expect(200);
    let foreign = format!("cursor={}", text(&page(&other, "size=1").await["next_cursor"]));
    let long = format!("search={}", "x".repeat(2_049));
    for query in
        ["size=0", "size=101", "size=-1", "size=ten", "cursor=x", &foreign, "tag=%00", "slug=%00", "search=%00", &long]
    {
        let field = query.split('=').next().unwrap();
        app.first_key.get(&format!("/api/v1/links?{query}")).await.refused_in(400, "invalid_request", field);
    }
}
