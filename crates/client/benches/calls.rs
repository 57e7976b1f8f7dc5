//! Times the client against the server in `PACELINE_URL`, with the key in `PACELINE_KEY`, and prints JSON.

use std::env;
use std::time::Instant;

use futures_util::TryStreamExt;
use paceline_client::Client;
use paceline_client::api::{LinkQuery, NewLink};

const CALLS: u32 = 5_000;
const LINKS: u32 = 100_000;

async fn micros_a_call(call: impl AsyncFn()) -> f64 {
    let started = Instant::now();
    for _ in 0..CALLS {
        call().await;
    }
    started.elapsed().as_secs_f64() * 1e6 / f64::from(CALLS)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (url, key) = (env::var("PACELINE_URL")?, env::var("PACELINE_KEY")?);
    let client = Client::new(&url, &key)?;
    let bare = reqwest::Client::builder().tls_certs_only([]).build()?;
    let check = format!("{url}/api/v1/check");

    let call_us = micros_a_call(async || client.check().await.unwrap()).await;
    let bare_call = async || assert_eq!(bare.get(&check).bearer_auth(&key).send().await.unwrap().status(), 204);
    let bare_call_us = micros_a_call(bare_call).await;

    let links: Vec<_> = (0..LINKS).map(|n| NewLink::to(format!("https://example.com/offer?reader={n}"))).collect();
    let started = Instant::now();
    client.create_many(&links).await?;
    let created = f64::from(LINKS) / started.elapsed().as_secs_f64();

    let started = Instant::now();
    let count = client.links(LinkQuery::default()).try_fold(0, async |count, _| Ok(count + 1)).await?;
    let listed = f64::from(LINKS) / started.elapsed().as_secs_f64();
    assert_eq!(count, LINKS);

    let figures =
        serde_json::json!({"call_us": call_us, "bare_call_us": bare_call_us, "created": created, "listed": listed});
    println!("{figures}");
    Ok(())
}
