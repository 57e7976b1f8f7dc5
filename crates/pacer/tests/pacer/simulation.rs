//! The pacer against paceline's own limiter, over a network that delays and reorders, from a seed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::{Duration, UNIX_EPOCH};

use futures_util::future::join_all;
use http::{Extensions, HeaderMap, header::DATE};
use paceline_limit::Algorithm::{FixedWindow, SlidingWindow, TokenBucket};
use paceline_limit::{Algorithm, Clock, Decision, HeaderStyle, MemoryStore, Quota, write_headers};
use paceline_pacer::Pacer;
use parking_lot::Mutex;
use reqwest::{Request, Response};
use reqwest_middleware::{Middleware, Next, Result};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};

use crate::rig::{URL, client, seconds};

const ALGORITHMS: [Algorithm; 3] = [FixedWindow, SlidingWindow, TokenBucket];
const WINDOW: Duration = Duration::from_secs(60);

/// `PACER_SEEDS` asks for a longer search.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("PACER_SEEDS").map_or(60, |seeds| seeds.parse().unwrap())
}

/// One key's limiter, on Tokio's paused clock.
struct Limiter {
    quota: Quota,
    store: MemoryStore<()>,
    clock: Clock,
    last_check: Mutex<Instant>,
}

impl Limiter {
    fn new(quota: Quota) -> Self {
        let clock = Clock::manual();
        Self { quota, store: MemoryStore::with_clock(clock.clone()), clock, last_check: Mutex::new(Instant::now()) }
    }

    fn check(&self) -> Decision {
        self.clock.advance(std::mem::replace(&mut *self.last_check.lock(), Instant::now()).elapsed());
        self.store.check(&(), &self.quota, 1)
    }
}

struct Server {
    limiter: Limiter,
    style: HeaderStyle,
    started: Instant,
    admitted: AtomicU32,
    /// Until a caller has read an answer, no client can know of a limit. Only later requests count here.
    refused: AtomicU32,
    heard: AtomicBool,
}

struct Network(Arc<Server>);

/// Makes the caller give up while its request is on the wire.
#[derive(Clone)]
struct HangUp(Arc<tokio::sync::Notify>);

#[async_trait::async_trait]
impl Middleware for Network {
    async fn handle(&self, _: Request, extensions: &mut Extensions, _: Next<'_>) -> Result<Response> {
        let latency = || Duration::from_millis(fastrand::u64(1..120));
        let (server, (answer, answered)) = (Arc::clone(&self.0), oneshot::channel());
        let informed = server.heard.load(Relaxed);
        // A task of its own, since a request that has left arrives whether or not its caller still waits.
        tokio::spawn(async move {
            sleep(latency()).await;
            let response = server.answer(informed);
            sleep(latency()).await;
            let _ = answer.send(response);
        });
        if let Some(HangUp(hang_up)) = extensions.get() {
            hang_up.notify_one();
        }
        let response = answered.await.unwrap();
        self.0.heard.store(true, Relaxed);
        Ok(response)
    }
}

impl Server {
    fn answer(&self, informed: bool) -> Response {
        let decision = self.limiter.check();
        let now = UNIX_EPOCH + Duration::from_secs(1_800_000_000) + self.started.elapsed();
        let mut headers = HeaderMap::from_iter([(DATE, httpdate::fmt_http_date(now).parse().unwrap())]);
        write_headers(&mut headers, self.style, &self.limiter.quota, &decision, now);
        let (count, status) = if decision.is_admitted() { (&self.admitted, 200) } else { (&self.refused, 429) };
        count.fetch_add(u32::from(informed || decision.is_admitted()), Relaxed);
        let mut response = http::Response::builder().status(status).body("").unwrap();
        *response.headers_mut() = headers;
        response.into()
    }
}

#[derive(Clone, Copy, Debug)]
struct Scenario {
    algorithm: Algorithm,
    style: HeaderStyle,
    seed: u64,
    rival: bool,
}

#[derive(Debug)]
struct Report {
    limit: u32,
    lost: usize,
    refused: u32,
    took: f64,
    /// The time that a client with no latency and exact knowledge needs for the same number of admissions.
    ideal: f64,
    /// The part of the first window that had passed before the job began.
    head_start: f64,
}

impl Scenario {
    async fn run(self) -> Report {
        fastrand::seed(self.seed);
        let limit = fastrand::choice([1, 3, 10, 30, 120]).unwrap();
        let quota = Quota::new(self.algorithm, limit, WINDOW).unwrap();
        let server = Arc::new(Server {
            limiter: Limiter::new(quota),
            style: self.style,
            started: Instant::now(),
            admitted: AtomicU32::new(0),
            refused: AtomicU32::new(0),
            heard: AtomicBool::new(false),
        });
        let twin = Limiter::new(quota);
        let spent = limit / 2;
        for _ in 0..spent {
            let _ = server.limiter.check();
            let _ = twin.check();
            sleep(seconds(fastrand::f64() * 10.0 / f64::from(spent))).await;
        }
        let head_start = server.started.elapsed().as_secs_f64();

        let started = Instant::now();
        let ideal = tokio::spawn(admission_times(twin, 8 * limit + 8));
        let rival = self.rival.then(|| tokio::spawn(spend_a_third(Arc::clone(&server))));
        let client = client(&Pacer::new()).with(Network(Arc::clone(&server))).build();
        let calls = (0..6 * limit + 4).map(|_| async {
            let request = client.get(URL);
            match fastrand::u8(..20) {
                0 => timeout(WINDOW.mul_f64(fastrand::f64() * 4.0), request.send()).await.ok(),
                1 => {
                    let hang_up = HangUp(Arc::default());
                    tokio::select! {
                        biased;
                        () = hang_up.0.notified() => None,
                        result = request.with_extension(hang_up.clone()).send() => Some(result),
                    }
                }
                _ => Some(request.send().await),
            }
        });
        let results = join_all(calls).await;
        let took = started.elapsed().as_secs_f64();
        if let Some(rival) = rival {
            rival.abort();
        }
        let ideal = ideal.await.unwrap()[server.admitted.load(Relaxed) as usize - 1];
        let lost = results.iter().flatten().filter(|result| !result.as_ref().is_ok_and(|ok| ok.status() == 200));
        Report { limit, lost: lost.count(), refused: server.refused.load(Relaxed), took, ideal, head_start }
    }
}

async fn admission_times(limiter: Limiter, requests: u32) -> Vec<f64> {
    let (started, mut times) = (Instant::now(), Vec::new());
    while times.len() < requests as usize {
        match limiter.check().retry_after() {
            Some(wait) => sleep(wait).await,
            None => times.push(started.elapsed().as_secs_f64()),
        }
    }
    times
}

/// Someone else on the same key, who asks at random moments and reads no header.
async fn spend_a_third(server: Arc<Server>) {
    loop {
        sleep(WINDOW.mul_f64(6.0 * fastrand::f64()) / server.limiter.quota.limit()).await;
        let _ = server.limiter.check();
    }
}

fn scenarios(pairings: &[(Algorithm, HeaderStyle)], rival: bool) -> impl Iterator<Item = Scenario> {
    pairings
        .iter()
        .flat_map(move |&(algorithm, style)| seeds().map(move |seed| Scenario { algorithm, style, seed, rival }))
}

#[tokio::test(start_paused = true)]
async fn a_sole_user_is_never_refused_and_close_to_the_ideal() {
    let full = ALGORITHMS.map(|algorithm| (algorithm, HeaderStyle::Full));
    let mut faults = Vec::new();
    for scenario in scenarios(&[&full[..], &[(FixedWindow, HeaderStyle::Minimal)]].concat(), false) {
        let report = scenario.run().await;
        let hidden = match scenario.style {
            // Up to a second in each window.
            HeaderStyle::Full => (report.ideal / WINDOW.as_secs_f64()).ceil(),
            // Nothing tells when the first window began.
            HeaderStyle::Minimal => report.head_start,
        };
        if report.lost > 0 || report.refused > 0 || report.took > 1.05 * report.ideal + hidden {
            faults.push(format!("{scenario:?}: {report:?}"));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[tokio::test(start_paused = true)]
async fn no_request_is_lost_to_a_rival_or_to_minimal_headers() {
    let [full, minimal] = [HeaderStyle::Full, HeaderStyle::Minimal].map(|style| ALGORITHMS.map(|each| (each, style)));
    let mut faults = Vec::new();
    for scenario in scenarios(&[full, minimal].concat(), true).chain(scenarios(&minimal, false)) {
        let report = scenario.run().await;
        if report.lost > 0 {
            faults.push(format!("{scenario:?}: {} lost at a limit of {}", report.lost, report.limit));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
