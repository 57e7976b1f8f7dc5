use serde_json::json;

use crate::rig::{Answer, Receiver, TestApp, fields, on_both, race, text};

on_both!(
    a_webhooks_secret_is_shown_once_and_deleting_it_stops_deliveries,
    a_bad_webhook_is_refused,
    a_workspace_has_at_most_twenty,
    a_loopback_receiver_is_refused_unless_the_operator_allows_it,
    the_address_is_checked_again_when_it_is_dialled,
);

const WEBHOOKS: &str = "/api/v1/webhooks";

async fn a_webhooks_secret_is_shown_once_and_deleting_it_stops_deliveries(app: &TestApp) {
    let key = app.key().await;
    let mut receiver = Receiver::subscribe(&key, &["budget.low", "link.created", "budget.low"]).await;
    assert!(receiver.secret.starts_with("whsec_"));
    let listed = fields(&receiver.webhook().await, &["events", "secret", "disabled_at", "backlog", "dropped"]);
    assert_eq!(listed, json!([["link.created", "budget.low"], null, null, 0, 0]));
    assert_eq!(app.first_key.read(WEBHOOKS).await["webhooks"], json!([]));

    key.link(json!({})).await;
    let under_way = receiver.next().await;
    key.delete(&receiver.path).await.expect(204);
    under_way.answer(500, &[]);
    key.link(json!({})).await;
    app.advance(std::time::Duration::from_hours(1));
    receiver.gets_nothing().await;
    key.delete(&receiver.path).await.refused(404, "not_found");
}

async fn a_bad_webhook_is_refused(app: &TestApp) {
    let receiver = Receiver::start(&app.first_key).await;
    for events in [json!([]), json!(["link.deleted"])] {
        let answer = app.first_key.post(WEBHOOKS, json!({"url": receiver.url, "events": events})).await;
        answer.refused_in(422, "invalid_field", "events");
    }
    for url in ["", &receiver.url.replace("http", "ftp"), &format!("{}\r\nx: y", receiver.url)] {
        let answer = app.first_key.post(WEBHOOKS, json!({"url": url, "events": ["link.created"]})).await;
        answer.refused_in(422, "invalid_url", "url");
    }
}

async fn a_workspace_has_at_most_twenty(app: &TestApp) {
    let receiver = Receiver::start(&app.first_key).await;
    let answers =
        race(25, |_| app.first_key.post(WEBHOOKS, json!({"url": receiver.url, "events": ["budget.low"]}))).await;
    assert_eq!(Answer::tally(&answers, [201, 413]), [20, 5]);
}

async fn a_loopback_receiver_is_refused_unless_the_operator_allows_it(app: &TestApp) {
    app.restart_with(|config| config.webhook_allow.clear()).await;
    let receiver = Receiver::start(&app.first_key).await;
    for host in ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"] {
        let new = json!({"url": receiver.url.replace("127.0.0.1", host), "events": ["link.created"]});
        app.first_key.post(WEBHOOKS, new).await.refused_in(422, "invalid_url", "url");
    }
}

async fn the_address_is_checked_again_when_it_is_dialled(app: &TestApp) {
    let key = app.key().await;
    let mut receivers = Vec::new();
    for host in ["127.0.0.1", "localhost"] {
        let mut receiver = Receiver::start(&key).await;
        receiver.url = receiver.url.replace("127.0.0.1", host);
        receivers.push(receiver.wanting(&["link.created"]).await);
    }
    app.restart_with(|config| config.webhook_allow.clear()).await;
    key.link(json!({})).await;
    for mut receiver in receivers {
        assert!(text(&receiver.logged("pending", 1).await["last_error"]).contains("loopback"));
        receiver.gets_nothing().await;
    }
}
