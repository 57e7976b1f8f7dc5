//! One process of the job that `scripts/bench pacer` times: it launches its requests, and fails unless
//! each ends in a success.

use std::time::Duration;

use futures_util::future::try_join_all;
use paceline_pacer::Pacer;
use reqwest_middleware::{ClientBuilder, RequestBuilder, Result};
use reqwest_retry::{RetryTransientMiddleware, policies::ExponentialBackoff};

/// Enough that the approaches which only retry get every request through.
const RETRIES: u32 = 20;
/// Exactly the limit of 20 in 2 s.
const SPACING: Duration = Duration::from_millis(100);

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let [_, approach, url, key, requests] = &std::env::args().collect::<Vec<_>>()[..] else {
        eprintln!("This benchmark needs a server. Run it with: scripts/bench pacer");
        return Ok(());
    };
    #[allow(deprecated, reason = "ring builds quickly and everywhere")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = ClientBuilder::new(reqwest::Client::builder().no_proxy().build()?);
    let client = match approach.as_str() {
        "pacer" => client.with(Pacer::new()),
        "reqwest-retry" => client.with(RetryTransientMiddleware::new_with_policy(
            ExponentialBackoff::builder().build_with_max_retries(RETRIES),
        )),
        _ => client,
    }
    .build();
    let (retries, spacing) = match approach.as_str() {
        "backoff" => (RETRIES, Duration::ZERO),
        "spaced" => (RETRIES, SPACING),
        _ => (0, Duration::ZERO),
    };
    let request = || client.get(url).bearer_auth(key);
    try_join_all((0..requests.parse()?).map(|number| async move {
        tokio::time::sleep(spacing * number).await;
        with_backoff(request, retries).await
    }))
    .await?;
    Ok(())
}

/// The loop that API docs recommend: wait for `Retry-After`, or else twice as long each time.
async fn with_backoff(request: impl Fn() -> RequestBuilder, retries: u32) -> Result<()> {
    let mut response = request().send().await?;
    for retry in 0..retries {
        if response.status() != 429 {
            break;
        }
        let told = response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
        tokio::time::sleep(Duration::from_secs(told.unwrap_or(1 << retry))).await;
        response = request().send().await?;
    }
    response.error_for_status()?.bytes().await?;
    Ok(())
}
