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
    let kinds =
        [("no budget", &[][..]), ("X-RateLimit", &[X_RATELIMIT]), ("IETF", &[IETF]), ("both", &[X_RATELIMIT, IETF])];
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
