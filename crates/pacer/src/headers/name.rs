//! A header's name says its field, and its other words name the policy.

use std::time::Duration;

use super::Unit;

/// What a rate-limit header holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// How much a window allows.
    Limit,
    /// How much is left.
    Remaining,
    /// How much is spent.
    Used,
    /// When more is allowed.
    Reset,
    /// The time until more is allowed. It beats [`Field::Reset`].
    ResetAfter,
    /// The length of a window.
    Window,
    /// The policies in force, each with its limit and window.
    Policies,
    /// No field is named, so the value tells: a limit, `used/size`, or the IETF's `RateLimit` list.
    Summary,
    /// How long to wait before trying again.
    RetryAfter,
    /// Something else, such as a bucket's id. A number here is a limit only if a count of the same policy says so.
    Other,
}

pub(super) struct Name {
    pub field: Field,
    pub policy: String,
    /// The name says that it is about a rate limit. Without that, as in `X-Page-Limit` or `X-Password-Reset`, it
    /// counts only as part of a full set of limit, remaining and reset.
    pub certain: bool,
    /// `X-RateLimit-*` and `RateLimit-*` may come from different layers, so they are kept apart.
    pub prefixed: bool,
    pub in_milliseconds: bool,
    pub unit: Unit,
    pub window: Option<Duration>,
}

/// The kinds of word in a name, as bits.
mod word {
    pub const MARK: u16 = 1;
    pub const SUBJECT: u16 = 1 << 1;
    pub const LIMIT: u16 = 1 << 2;
    pub const REMAINING: u16 = 1 << 3;
    pub const USED: u16 = 1 << 4;
    pub const COUNT: u16 = 1 << 5;
    pub const RESET: u16 = 1 << 6;
    pub const AFTER: u16 = 1 << 7;
    pub const RETRY: u16 = 1 << 8;
    pub const WINDOW: u16 = 1 << 9;
    pub const POLICY: u16 = 1 << 10;
    pub const TIME: u16 = 1 << 11;
    pub const OTHER_UNIT: u16 = 1 << 12;
    pub const OFF_TOPIC: u16 = 1 << 13;
    /// Part of the policy's name.
    pub const OWN: u16 = 1 << 14;
}

impl Name {
    /// `name` is in lower case, as `HeaderName` keeps it.
    pub fn parse(name: &str) -> Option<Self> {
        use word::*;

        let (mut all, mut last) = (0, 0);
        for (_, kind) in words(name) {
            (all, last) = (all | kind, kind);
        }
        let has = |kinds| all & kinds != 0;
        let retry_after = has(RETRY) && has(AFTER);
        if has(OFF_TOPIC) || !(retry_after || has(MARK | LIMIT | REMAINING | USED | RESET)) {
            return None;
        }
        let (mut policy, mut window) = (String::new(), None);
        if has(OWN) {
            for (word, _) in words(name).filter(|(_, kind)| kind & OWN != 0) {
                window = window.or_else(|| window_named(word));
                policy.extend([if policy.is_empty() { "" } else { "-" }, word]);
            }
        }
        let field = match () {
            () if retry_after => Field::RetryAfter,
            () if has(RESET) && has(AFTER) => Field::ResetAfter,
            () if has(RESET) || (has(REMAINING) && has(TIME)) => Field::Reset,
            () if has(REMAINING) => Field::Remaining,
            () if has(USED) => Field::Used,
            () if has(POLICY) => Field::Policies,
            () if has(WINDOW) && last & LIMIT == 0 => Field::Window,
            () if has(LIMIT) => Field::Limit,
            () if has(COUNT) => Field::Used,
            () if last & MARK != 0 || window.is_some() => Field::Summary,
            () => Field::Other,
        };
        Some(Self {
            field,
            policy,
            certain: retry_after || has(MARK | SUBJECT) || (has(LIMIT) && has(REMAINING | RESET)),
            prefixed: name.starts_with("x-"),
            // Only as the last word: `x-ms-…` is a vendor.
            in_milliseconds: ["-ms", "-millis", "-milliseconds"].iter().any(|unit| name.ends_with(unit)),
            unit: if has(OTHER_UNIT) { Unit::Other } else { Unit::Requests },
            window,
        })
    }
}

fn words(name: &str) -> impl Iterator<Item = (&str, u16)> {
    let (mut start, mut previous) = (0, "");
    name.as_bytes().split(|byte| matches!(byte, b'-' | b'_')).map(move |bytes| {
        let word = &name[start..start + bytes.len()];
        start += bytes.len() + 1;
        (word, kind(std::mem::replace(&mut previous, word), word))
    })
}

fn kind(previous: &str, word: &str) -> u16 {
    use word::*;

    match word {
        "x" | "" | "at" | "per" | "ms" | "millis" | "milliseconds" => 0,
        "ratelimit" | "ratelimits" | "throttle" | "throttling" => MARK,
        "limit" | "limits" if previous == "rate" => MARK,
        "quota" => MARK | LIMIT,
        "rate" | "request" | "requests" | "req" | "call" | "calls" => SUBJECT,
        "api" => SUBJECT | OWN,
        "limit" | "max" | "maximum" | "total" | "allowed" | "capacity" => LIMIT,
        "remaining" | "remain" | "left" | "available" => REMAINING,
        "used" | "usage" | "consumed" => USED,
        "count" => COUNT,
        "reset" | "resets" | "resetat" | "resettime" => RESET,
        "resetafter" => RESET | AFTER,
        "after" | "in" if matches!(previous, "reset" | "resets" | "retry") => AFTER,
        "retry" => RETRY,
        "retryafter" => RETRY | AFTER,
        "window" | "interval" | "period" => WINDOW,
        "policy" => POLICY,
        "time" | "seconds" => TIME,
        "token" | "tokens" | "byte" | "bytes" | "bandwidth" => OTHER_UNIT | OWN,
        "page" | "pagination" | "body" | "storage" => OFF_TOPIC,
        _ if word.ends_with("limit") => SUBJECT | OWN,
        _ => OWN,
    }
}

fn window_named(word: &str) -> Option<Duration> {
    let seconds = match word.strip_suffix("limit").unwrap_or(word) {
        "second" | "secondly" | "sec" => 1,
        "minute" | "minutely" | "min" => 60,
        "hour" | "hourly" => 3_600,
        "day" | "daily" => 86_400,
        "week" | "weekly" => 7 * 86_400,
        "month" | "monthly" => 31 * 86_400,
        _ => return None,
    };
    Some(Duration::from_secs(seconds))
}
