//! A decision as HTTP headers, and the body of a 429.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::header::{HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use itoa::Integer;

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
    let (limit, remaining) = (decision.limit().into(), decision.remaining().into());
    headers.insert(LIMIT, number(limit));
    headers.insert(REMAINING, number(remaining));
    if style == HeaderStyle::Minimal {
        return;
    }
    let unix_now = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    headers.insert(RESET, number(whole_seconds(unix_now + decision.reset_after())));
    headers.insert(POLICY, item(b"\"key\";q=", limit, b";w=", whole_seconds(quota.window())));
    headers.insert(STATUS, item(b"\"key\";r=", remaining, b";t=", whole_seconds(decision.reset_after())));
    if let Some(wait) = decision.retry_after() {
        headers.insert(RETRY_AFTER, number(whole_seconds(wait).max(1)));
    }
}

/// The JSON body of a 429, such as `{"error": "rate_limit", "limit": 30}`.
pub fn refusal_body(quota: &Quota) -> Bytes {
    let mut limit = itoa::Buffer::new();
    [r#"{"error": "rate_limit", "limit": "#, limit.format(quota.limit()), "}"].concat().into()
}

/// Most limits, counts and waits are small, and those need no allocation.
#[inline]
fn number(number: u64) -> HeaderValue {
    static SMALL: LazyLock<Vec<HeaderValue>> =
        LazyLock::new(|| (0..=1_000).map(|number: u64| HeaderValue::from_static(number.to_string().leak())).collect());
    let small = usize::try_from(number).ok().and_then(|place| SMALL.get(place));
    small.cloned().unwrap_or_else(|| value(itoa::Buffer::new().format(number).as_bytes()))
}

/// A structured field's item with two parameters, put together on the stack.
#[inline(always)]
fn item(opening: &[u8; 8], first: u64, label: &[u8; 3], second: u64) -> HeaderValue {
    let mut text = [0; 8 + 3 + 2 * u64::MAX_STR_LEN];
    let mut length = 0;
    let mut push = |part: &[u8]| {
        text[length..][..part.len()].copy_from_slice(part);
        length += part.len();
    };
    push(opening);
    push(itoa::Buffer::new().format(first).as_bytes());
    push(label);
    push(itoa::Buffer::new().format(second).as_bytes());
    value(&text[..length])
}

/// A copy is cheaper than a slice of a shared buffer, whose count of references is atomic.
#[inline]
fn value(text: &[u8]) -> HeaderValue {
    HeaderValue::from_bytes(text).expect("labels and digits are printable ASCII")
}

fn whole_seconds(duration: Duration) -> u64 {
    duration.as_secs() + u64::from(duration.subsec_nanos() > 0)
}
