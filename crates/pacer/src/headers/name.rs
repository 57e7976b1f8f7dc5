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
}

pub(super) struct Name {
    pub field: Field,
    pub policy: String,
    /// `X-RateLimit-*` and `RateLimit-*` may come from different layers, so they are kept apart.
    pub prefixed: bool,
    pub in_milliseconds: bool,
    pub unit: Unit,
    pub window: Option<Duration>,
}

impl Name {
    /// `name` is in lower case, as `HeaderName` keeps it.
    pub fn parse(name: &str) -> Option<Self> {
        if !is_about_limits(name) {
            return None;
        }
        let mut parsed = Self {
            field: Field::Summary,
            policy: String::new(),
            prefixed: name.starts_with("x-"),
            // Only as the last word: `x-ms-…` is a vendor.
            in_milliseconds: ["-ms", "-millis", "-milliseconds"].iter().any(|unit| name.ends_with(unit)),
            unit: Unit::Requests,
            window: None,
        };
        let mut previous = "";
        for word in words(name) {
            parsed.take(previous, word);
            previous = word;
        }
        Some(parsed)
    }

    fn take(&mut self, previous: &str, word: &str) {
        let unnamed = matches!(self.field, Field::Summary | Field::Limit);
        match word {
            "limit" if previous == "rate" => {}
            "limit" | "max" | "maximum" | "total" | "quota" | "allowed" if unnamed => self.field = Field::Limit,
            "remaining" | "remain" | "left" | "available" if self.field != Field::Reset => {
                self.field = Field::Remaining
            }
            "used" | "usage" | "consumed" | "count" => self.field = Field::Used,
            "reset" | "resets" => self.field = Field::Reset,
            "after" | "in" if self.field == Field::Reset => self.field = Field::ResetAfter,
            "after" | "in" if previous == "retry" => self.field = Field::RetryAfter,
            "window" | "interval" | "period" if unnamed => self.field = Field::Window,
            "policy" => self.field = Field::Policies,
            "x" | "rate" | "ratelimit" | "limit" | "max" | "total" | "quota" | "request" | "requests" | "req"
            | "call" | "calls" | "time" | "at" | "per" | "window" | "interval" | "period" | "remaining" | "seconds"
            | "ms" | "millis" | "milliseconds" | "retry" | "" => {}
            _ => {
                if matches!(word, "token" | "tokens" | "byte" | "bytes" | "bandwidth") {
                    self.unit = Unit::Other;
                }
                self.window = self.window.or_else(|| window_named(word));
                if !self.policy.is_empty() {
                    self.policy.push('-');
                }
                self.policy.push_str(word);
            }
        }
    }
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(['-', '_'])
}

/// A field's word is not enough: `X-Page-Limit` and `X-Password-Reset` are about something else.
fn is_about_limits(name: &str) -> bool {
    let (mut subject, mut field) = (false, false);
    let mut previous = "";
    for word in words(name) {
        match word {
            "ratelimit" | "quota" | "throttle" | "throttling" => return true,
            "limit" if previous == "rate" => return true,
            "after" | "in" if previous == "retry" => return true,
            "page" | "pagination" | "size" | "body" | "storage" => return false,
            "rate" | "api" | "request" | "requests" | "call" | "calls" => subject = true,
            "limit" | "remaining" | "left" | "used" | "reset" => field = true,
            _ if word.ends_with("limit") => subject = true,
            _ => {}
        }
        previous = word;
    }
    subject && field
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
