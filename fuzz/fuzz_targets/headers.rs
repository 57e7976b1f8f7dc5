//! The pacer's header reader, on lines of `name: value`.
#![no_main]

use std::time::{Duration, SystemTime};

use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use paceline_pacer::headers::read;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let header = |line: &[u8]| {
        let (name, value) = line.split_at(line.iter().position(|byte| *byte == b':')?);
        Some((HeaderName::from_bytes(name).ok()?, HeaderValue::from_bytes(value[1..].trim_ascii()).ok()?))
    };
    let headers: HeaderMap = text.split(|byte| *byte == b'\n').filter_map(header).collect();
    let now = SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000);
    let refusal = read(StatusCode::TOO_MANY_REQUESTS, &headers, now);
    assert!(refusal.tightest().is_none_or(|policy| refusal.policies.contains(policy)));
    assert_eq!(read(StatusCode::OK, &headers, now).retry_after, None);
});
