//! `write_headers` beside the plain way, which makes each value by itself.
//!
//! Prints a line for each case, with tabs between: its name, our nanoseconds an answer and the plain way's. The time
//! includes making and dropping the map.

use std::hint::black_box;
use std::time::{Duration, Instant, SystemTime};

use http::{HeaderMap, HeaderValue};
use paceline_limit::{Algorithm, BUDGET_HEADERS, Decision, HeaderStyle, MemoryStore, Quota, write_headers};

const ROUNDS: usize = 201;
const ANSWERS: u32 = 2_000;

type Writer = fn(&mut HeaderMap, HeaderStyle, &Quota, &Decision, SystemTime);

fn main() {
    let quota = Quota::new(Algorithm::FixedWindow, 600, Duration::from_mins(1)).unwrap();
    let (decision, now) = (MemoryStore::new().check(&0, &quota, 3), SystemTime::now());
    let mut json = HeaderMap::new();
    json.insert("content-type", HeaderValue::from_static("application/json"));
    for (case, style, earlier) in [
        ("Full headers, written first", HeaderStyle::Full, HeaderMap::new()),
        ("Full headers, after another", HeaderStyle::Full, json),
        ("Minimal headers, written first", HeaderStyle::Minimal, HeaderMap::new()),
    ] {
        let answer = |write: Writer| {
            let mut headers = earlier.clone();
            write(&mut headers, style, &quota, black_box(&decision), now);
            black_box(headers)
        };
        assert_eq!(answer(write_headers), answer(write_plainly));
        let nanos = |write: Writer| {
            let started = Instant::now();
            (0..ANSWERS).for_each(|_| drop(answer(write)));
            started.elapsed().as_secs_f64() * 1e9 / f64::from(ANSWERS)
        };
        let (mut ours, mut plain): (Vec<_>, Vec<_>) =
            (0..ROUNDS).map(|_| (nanos(write_headers), nanos(write_plainly))).unzip();
        let median = |rounds: &mut [f64]| *rounds.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1;
        println!("{case}\t{:.0}\t{:.0}", median(&mut ours), median(&mut plain));
    }
}

fn write_plainly(headers: &mut HeaderMap, style: HeaderStyle, quota: &Quota, decision: &Decision, now: SystemTime) {
    let [limit, remaining, reset, policy, status, _] = BUDGET_HEADERS;
    headers.insert(limit, decision.limit().into());
    headers.insert(remaining, decision.remaining().into());
    if style == HeaderStyle::Full {
        let seconds = |duration: Duration| duration.as_secs_f64().ceil() as u64;
        let rises = (now + decision.reset_after()).duration_since(SystemTime::UNIX_EPOCH).unwrap();
        headers.insert(reset, seconds(rises).into());
        let text = format!("\"key\";q={};w={}", decision.limit(), seconds(quota.window()));
        headers.insert(policy, text.try_into().unwrap());
        let text = format!("\"key\";r={};t={}", decision.remaining(), seconds(decision.reset_after()));
        headers.insert(status, text.try_into().unwrap());
    }
}
