use serde_json::json;

use crate::rig::{Answer, ORIGIN, PAGE, TestApp, link_path, on_both, race};

on_both!(
    a_loop_is_refused_on_create_on_edit_and_inside_a_bulk,
    a_loop_is_seen_however_a_visitor_could_spell_it,
    a_destination_may_lead_through_ten_short_links,
    two_workspaces_cannot_each_close_half_of_a_loop,
);

fn hop(from: impl ToString, to: impl std::fmt::Display) -> serde_json::Value {
    json!({"slug": from.to_string(), "url": format!("{ORIGIN}/{to}")})
}

async fn a_loop_is_refused_on_create_on_edit_and_inside_a_bulk(app: &TestApp) {
    let key = &app.first_key;
    key.link(hop("a", "b")).await;
    key.create(hop("b", "a")).await.refused_in(422, "invalid_url", "url");
    let b = key.link(json!({"slug": "b"})).await;
    key.patch(&link_path(&b), json!({"url": format!("{ORIGIN}/a")})).await.refused_in(422, "invalid_url", "url");
    assert_eq!(app.visit("/b").await.location(), PAGE);

    let bulk = key.bulk(json!([hop("x", "y"), hop("y", "z"), hop("z", "x"), hop("z", "a")])).await;
    assert_eq!(bulk.outcomes(), ["created", "created", "invalid_url", "created"]);
}

async fn a_loop_is_seen_however_a_visitor_could_spell_it(app: &TestApp) {
    let key = app.key().await;
    for url in ["https://short.test/self/", "http://SHORT.test./Self?a#b", "https://short.test:443/x/../s%65lf"] {
        key.create(json!({"slug": "self", "url": url})).await.refused(422, "invalid_url");
    }
    app.add_domain(&key, "go.acme.test").await.expect(201);
    key.link(json!({"slug": "self", "url": "https://go.acme.test/self"})).await;
    let back = json!({"slug": "self", "domain": "go.acme.test", "url": "https://short.test/self"});
    key.create(back).await.refused(422, "invalid_url");
}

async fn a_destination_may_lead_through_ten_short_links(app: &TestApp) {
    app.first_key.link(json!({"slug": "0"})).await;
    let bulk = app.first_key.bulk((1..=11).map(|slug| hop(slug, slug - 1)).collect()).await;
    assert_eq!(bulk.outcomes(), [&["created"; 10][..], &["invalid_url"]].concat());
}

async fn two_workspaces_cannot_each_close_half_of_a_loop(app: &TestApp) {
    let keys = [app.key().await, app.key().await];
    for round in 0..10 {
        let half = |side: usize| keys[side].create(hop(format!("{round}-{side}"), format!("{round}-{}", 1 - side)));
        assert_eq!(Answer::tally(&race(2, half).await, [201, 422]), [1, 1]);
    }
}
