//! A webhook receiver that checks each delivery's signature, and tags every clicked link `clicked`.
//!
//! ```sh
//! paceline webhooks create http://127.0.0.1:9000/ --event link.clicked
//! WEBHOOK_SECRET=whsec_… cargo run -p paceline-client --example receiver -- 127.0.0.1:9000
//! ```
//!
//! It reads `PACELINE_URL` and `PACELINE_KEY`. A receiver on loopback needs `paceline serve --webhook-allow 127.0.0.1/32`.

use std::collections::BTreeSet;
use std::env;
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use paceline_client::api::LinkPatch;
use paceline_client::{Client, Error};
use serde::Deserialize;
use standardwebhooks::Webhook;
use tokio::net::TcpListener;
use tokio::sync::mpsc;

const TAG: &str = "clicked";
const WAITING_DELIVERIES: usize = 100;

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Delivery {
    #[serde(rename = "link.clicked")]
    Clicks { data: Vec<Click> },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Click {
    link_id: String,
}

struct Inbox {
    signer: Webhook,
    queue: mpsc::Sender<Vec<Click>>,
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let variable = |name| env::var(name).map_err(|_| format!("set {name}"));
    let client = Client::new(&variable("PACELINE_URL")?, &variable("PACELINE_KEY")?)?;
    let signer = Webhook::new(&variable("WEBHOOK_SECRET")?)?;
    let listener = TcpListener::bind(env::args().nth(1).ok_or("name an address, such as 127.0.0.1:9000")?).await?;
    println!("Listening on http://{}/", listener.local_addr()?);
    Ok(serve(listener, signer, client).await?)
}

pub async fn serve(listener: TcpListener, signer: Webhook, client: Client) -> std::io::Result<()> {
    // A call can wait a whole window for the budget, and a delivery cannot. So the calls are made from a queue.
    // This one is in memory: use a durable one for work that must outlive a restart.
    let (queue, deliveries) = mpsc::channel(WAITING_DELIVERIES);
    tokio::spawn(work(client, deliveries));
    axum::serve(listener, Router::new().route("/", post(receive)).with_state(Arc::new(Inbox { signer, queue }))).await
}

async fn receive(State(inbox): State<Arc<Inbox>>, headers: HeaderMap, body: Bytes) -> StatusCode {
    // The signature covers the exact bytes, so it is checked before they are parsed.
    if inbox.signer.verify(&body, &headers).is_err() {
        return StatusCode::UNAUTHORIZED;
    }
    match serde_json::from_slice(&body) {
        Ok(Delivery::Clicks { data }) => match inbox.queue.try_send(data) {
            Ok(()) => StatusCode::NO_CONTENT,
            // The server keeps the delivery, and sends it again later.
            Err(_) => StatusCode::SERVICE_UNAVAILABLE,
        },
        Ok(Delivery::Other) => StatusCode::NO_CONTENT,
        Err(_) => StatusCode::BAD_REQUEST,
    }
}

async fn work(client: Client, mut deliveries: mpsc::Receiver<Vec<Click>>) {
    while let Some(clicks) = deliveries.recv().await {
        for id in clicks.into_iter().map(|click| click.link_id).collect::<BTreeSet<_>>() {
            if let Err(error) = tag(&client, &id).await {
                eprintln!("Cannot tag {id}: {error}");
            }
        }
    }
}

/// A delivery can come twice, so doing this twice must be harmless.
async fn tag(client: &Client, id: &str) -> Result<(), Error> {
    let mut link = client.link(id).await?;
    if !link.tags.iter().any(|tag| tag == TAG) {
        link.tags.push(TAG.into());
        client.edit_link(id, &LinkPatch { tags: Some(Some(link.tags)), ..LinkPatch::default() }).await?;
        println!("Tagged {}", link.short_url);
    }
    Ok(())
}
