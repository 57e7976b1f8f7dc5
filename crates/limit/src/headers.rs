//! A decision as HTTP headers, and the body of a 429.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::header::{HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};

use crate::{Decision, Quota};

const LIMIT: HeaderName = HeaderName::from_static("x-ratelimit-limit");
const REMAINING: HeaderName = HeaderName::from_static("x-ratelimit-remaining");
const RESET: HeaderName = HeaderName::from_static("x-ratelimit-reset");
const POLICY: HeaderName = HeaderName::from_static("ratelimit-policy");
const STATUS: HeaderName = HeaderName::from_static("ratelimit");

/// Every header that [`write_headers`] can set. A browser can read them only if `Access-Control-Expose-Headers` names
/// them.
pub const BUDGET_HEADERS: [HeaderName; 6] = [LIMIT, REMAINING, RESET, POLICY, STATUS, RETRY_AFTER];

/// How much an answer says about the budget.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum HeaderStyle {
    /// The minimal headers, `X-RateLimit-Reset`, the IETF draft's `RateLimit-Policy` and `RateLimit`, and on a
    /// refusal `Retry-After`.
    #[default]
    Full,
    /// `X-RateLimit-Limit` and `X-RateLimit-Remaining` alone.
    Minimal,
}

/// Sets the budget headers, replacing any of the same name. `now` is the time of the decision.
///
/// Times are rounded up to whole seconds, so a caller who waits as told is never early.
pub fn write_headers(headers: &mut HeaderMap, style: HeaderStyle, quota: &Quota, decision: &Decision, now: SystemTime) {
    // Every value is a slice of one buffer, and a number that two headers hold is written once.
    let mut text = Vec::with_capacity(96);
    let (limit, remaining) = (decision.limit().into(), decision.remaining().into());
    if style == HeaderStyle::Minimal {
        let (limit, remaining) = (push(&mut text, "", limit), push(&mut text, "", remaining));
        return insert(headers, text, [(LIMIT, limit), (REMAINING, remaining)]);
    }
    let limit = push(&mut text, "\"key\";q=", limit);
    let policy = 0..push(&mut text, ";w=", whole_seconds(quota.window())).end;
    let remaining = push(&mut text, "\"key\";r=", remaining);
    let status = policy.end..push(&mut text, ";t=", whole_seconds(decision.reset_after())).end;
    let unix_now = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let reset = push(&mut text, "", whole_seconds(unix_now + decision.reset_after()));
    let values = [(LIMIT, limit), (REMAINING, remaining), (RESET, reset), (POLICY, policy), (STATUS, status)];
    insert(headers, text, values);
    if let Some(wait) = decision.retry_after() {
        headers.insert(RETRY_AFTER, whole_seconds(wait).max(1).into());
    }
}

/// The JSON body of a 429, such as `{"error": "rate_limit", "limit": 30}`.
pub fn refusal_body(quota: &Quota) -> Bytes {
    let mut limit = itoa::Buffer::new();
    [r#"{"error": "rate_limit", "limit": "#, limit.format(quota.limit()), "}"].concat().into()
}

type Extent = std::ops::Range<usize>;

/// Appends a label and a number, and returns where the number lies.
fn push(text: &mut Vec<u8>, label: &str, number: u64) -> Extent {
    text.extend_from_slice(label.as_bytes());
    let start = text.len();
    text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
    start..text.len()
}

fn insert<const N: usize>(map: &mut HeaderMap, text: Vec<u8>, values: [(HeaderName, Extent); N]) {
    let text = Bytes::from(text);
    map.reserve(N);
    for (name, extent) in values {
        let value = HeaderValue::from_maybe_shared(text.slice(extent));
        map.insert(name, value.expect("labels and digits are printable ASCII"));
    }
}

fn whole_seconds(duration: Duration) -> u64 {
    duration.as_secs() + u64::from(duration.subsec_nanos() > 0)
}
