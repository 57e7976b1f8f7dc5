use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// A span of whole days in UTC, both ends included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ClickQuery {
    /// The first day, such as `2027-01-31`. Defaults to the day of the first click.
    #[serde(default, deserialize_with = "utc_day", skip_serializing_if = "Option::is_none")]
    pub from: Option<Date>,
    /// The last day. Defaults to today.
    #[serde(default, deserialize_with = "utc_day", skip_serializing_if = "Option::is_none")]
    pub to: Option<Date>,
}

/// Takes a date, or an RFC 3339 time for the UTC day that holds it.
fn utc_day<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Date>, D::Error> {
    let text = String::deserialize(deserializer)?;
    let day =
        text.parse().map(|time| jiff::tz::Offset::UTC.to_datetime(time).date()).or_else(|_: jiff::Error| text.parse());
    day.map(Some).map_err(|_| serde::de::Error::custom("expected a day such as 2027-01-31"))
}

/// Visits in a span of days. The breakdowns count people, most first, and each adds up to `total`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ClickReport {
    /// Visits by people. Imported counts are not in it.
    pub total: u64,
    /// Crawlers, link previews and prefetches.
    pub bots: u64,
    /// Oldest first. Days without a visit are left out.
    pub by_day: Vec<DayClicks>,
    /// By the referrer's host.
    pub by_referrer: Vec<NamedClicks>,
    /// By the browser's family, such as `Firefox`.
    pub by_browser: Vec<NamedClicks>,
    /// By `desktop`, `mobile`, `tablet` or `other`.
    pub by_device: Vec<NamedClicks>,
    /// By two-letter code, where the operator names a trusted header.
    pub by_country: Vec<NamedClicks>,
}

/// One day's visits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct DayClicks {
    /// The day, in UTC.
    pub day: Date,
    /// Visits by people.
    pub clicks: u64,
    /// Crawlers, link previews and prefetches.
    pub bots: u64,
}

/// One row of a breakdown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct NamedClicks {
    /// A referrer, browser, device or country. `(other)` stands for those that are not listed.
    pub name: String,
    /// Visits by people.
    pub clicks: u64,
}
