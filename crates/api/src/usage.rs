use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct UsageQuery {
    /// A time in the first hour to report. Defaults to 24 hours before `to`. History is kept for 90 days.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<Timestamp>,
    /// A time in the last hour to report. Defaults to now.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<Timestamp>,
    /// Only the key with this id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

/// The workspace's keys that were used in the span.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UsageReport {
    /// One entry for each key.
    pub keys: Vec<KeyUsage>,
}

/// One key's history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct KeyUsage {
    /// The key's id.
    pub key_id: String,
    /// The key's name.
    pub name: String,
    /// Oldest first. Hours without a request are left out.
    pub hours: Vec<HourUsage>,
}

/// One key's requests in one hour.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct HourUsage {
    /// The start of the hour.
    pub hour: Timestamp,
    /// Requests that were admitted.
    pub requests: u64,
    /// Requests that got a 429.
    pub refusals: u64,
    /// The largest share of a window's budget that was spent at once, from 0 to 1. It is 0 without a rate limit.
    pub peak: f64,
}
