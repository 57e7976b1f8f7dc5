//! The header reader. `dialects.json` holds providers' documented forms, with invented values and model-labelled
//! expectations.

use std::time::{Duration, SystemTime};

use http::{HeaderMap, HeaderName, StatusCode};
use paceline_pacer::headers::{Reading, read};
use serde_json::Value;

fn read_pairs<'a>(
    status: u16,
    pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
    now: &str,
) -> Reading {
    let headers: HeaderMap = pairs
        .into_iter()
        .map(|(name, value)| (name.parse::<HeaderName>().unwrap(), value.parse().unwrap()))
        .collect();
    read(
        StatusCode::from_u16(status).unwrap(),
        &headers,
        SystemTime::try_from(now.parse::<jiff::Timestamp>().unwrap()).unwrap(),
    )
}

/// Limit, remaining, reset and retry.
fn summary(reading: &Reading) -> [Option<f64>; 4] {
    let policy = reading.tightest().cloned().unwrap_or_default();
    let count = |count: Option<u64>| count.map(|count| count as f64);
    let seconds = |wait: Option<Duration>| wait.map(|wait| wait.as_millis() as f64 / 1000.0);
    [
        count(policy.limit),
        count(policy.remaining),
        seconds(policy.reset_after),
        seconds(reading.retry_after),
    ]
}

#[test]
fn reads_the_sample_of_dialects() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("dialects.json")).unwrap();
    assert_eq!(cases.len(), 60);
    for case in cases {
        let pairs = case["headers"].as_array().unwrap().iter();
        let pairs = pairs.map(|pair| (pair[0].as_str().unwrap(), pair[1].as_str().unwrap()));
        let reading = read_pairs(
            case["status"].as_u64().unwrap() as u16,
            pairs,
            case["now"].as_str().unwrap(),
        );
        let expected = ["limit", "remaining", "reset_after_s", "retry_after_s"]
            .map(|key| case["expect"][key].as_f64());
        assert_eq!(summary(&reading), expected, "{}", case["name"]);
    }
}
