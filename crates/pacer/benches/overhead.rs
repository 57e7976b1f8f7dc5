//! The time that a middleware adds to a request that need not wait. A stub answers in place of the network.
//! It prints one JSON object for each kind of response, in nanoseconds.

use std::hint::black_box;
use std::time::Instant;

use http::{Extensions, HeaderMap};
use paceline_pacer::Pacer;
use reqwest::{Request, Response};
use reqwest_middleware::{ClientBuilder, ClientWithMiddleware, Middleware, Next, Result};
use reqwest_retry::{RetryTransientMiddleware, policies::ExponentialBackoff};

const ROUNDS: usize = 51;
const REQUESTS: u32 = 2_000;

const ORDINARY: &str = "date: Fri, 15 Jan 2027 12:00:00 GMT
content-type: application/json; charset=utf-8
content-length: 2
cache-control: no-store
x-request-id: 4f9c1d0a";

const X_RATELIMIT: &str = "x-ratelimit-limit: 5000
x-ratelimit-remaining: 4321
x-ratelimit-reset: 1800014442";

const IETF: &str = r#"ratelimit-policy: "key";q=5000;w=60
ratelimit: "key";r=4321;t=42"#;

/// What a large public API adds. Every name has to be looked at.
const CROWD: &str = "access-control-allow-origin: *
access-control-expose-headers: ETag, Link, Retry-After, X-RateLimit-Limit, X-RateLimit-Remaining
alt-svc: h3=\":443\"
content-security-policy: default-src 'none'
cross-origin-resource-policy: same-origin
etag: W/\"5d41402abc4b2a76\"
last-modified: Fri, 15 Jan 2027 11:00:00 GMT
referrer-policy: origin-when-cross-origin
server: edge
strict-transport-security: max-age=31536000
vary: Accept, Authorization
x-accepted-oauth-scopes: read
x-api-version-selected: 2026-01-01
x-content-type-options: nosniff
x-frame-options: deny
x-oauth-scopes: read, write
x-xss-protection: 0";

struct Stub(HeaderMap);

#[async_trait::async_trait]
impl Middleware for Stub {
    async fn handle(&self, request: Request, _: &mut Extensions, _: Next<'_>) -> Result<Response> {
        black_box(request);
        let mut response = http::Response::new("{}");
        *response.headers_mut() = self.0.clone();
        Ok(response.into())
    }
}

async fn nanoseconds_a_request(client: &ClientWithMiddleware) -> f64 {
    let started = Instant::now();
    for _ in 0..REQUESTS {
        let request = client.get("https://api.invalid/v1/items?page=2").bearer_auth("0123456789abcdef0123456789abcdef");
        black_box(request.send().await.unwrap());
    }
    started.elapsed().as_nanos() as f64 / f64::from(REQUESTS)
}

fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    #[allow(deprecated, reason = "ring builds quickly and everywhere")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let network = reqwest::Client::new();
    let kinds = [
        ("no budget", &[][..]),
        ("X-RateLimit", &[X_RATELIMIT]),
        ("IETF", &[IETF]),
        ("both", &[X_RATELIMIT, IETF]),
        ("X-RateLimit among 25", &[X_RATELIMIT, CROWD]),
    ];
    for (kind, budget) in kinds {
        let lines = budget.iter().chain([&ORDINARY]).flat_map(|text| text.lines());
        let pairs = lines.filter_map(|line| line.split_once(": "));
        let headers: HeaderMap = pairs.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        let client = || ClientBuilder::new(network.clone());
        let retry = RetryTransientMiddleware::new_with_policy(ExponentialBackoff::builder().build_with_max_retries(4));
        let [bare, paced, retried] = [client(), client().with(Pacer::new()), client().with(retry)]
            .map(|client| client.with(Stub(headers.clone())).build());

        let (mut pacer, mut peer) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let base = nanoseconds_a_request(&bare).await;
            pacer.push(nanoseconds_a_request(&paced).await - base);
            peer.push(nanoseconds_a_request(&retried).await - base);
        }
        println!(r#"{{"headers": "{kind}", "pacer": {:.0}, "reqwest-retry": {:.0}}}"#, median(pacer), median(peer));
    }
}
