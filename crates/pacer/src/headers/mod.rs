//! Reads what a response says about its rate limit, in any provider's dialect.
//!
//! ```
//! use std::time::{Duration, SystemTime};
//! use http::{HeaderMap, StatusCode};
//!
//! let mut headers = HeaderMap::new();
//! headers.insert("ratelimit-policy", r#""api";q=240;w=60"#.parse()?);
//! headers.insert("ratelimit", r#""api";r=188;t=37"#.parse()?);
//!
//! let reading = paceline_pacer::headers::read(StatusCode::OK, &headers, SystemTime::now());
//! let policy = reading.tightest().unwrap();
//! assert_eq!((policy.limit, policy.remaining), (Some(240), Some(188)));
//! assert_eq!(policy.reset_after, Some(Duration::from_secs(37)));
//! # Ok::<(), http::header::InvalidHeaderValue>(())
//! ```

mod draft;
mod join;
mod list;
mod name;
mod reader;
mod value;
mod word;

use std::cmp::Reverse;
use std::time::{Duration, SystemTime};

use http::{HeaderMap, HeaderName, StatusCode};

pub use name::Field;

/// Everything that one response announces. Garbage counts as absent, field by field.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reading {
    /// Every policy announced. A response from a cache has none.
    pub policies: Vec<Policy>,
    /// The longest `Retry-After`. A success has none.
    pub retry_after: Option<Duration>,
    /// Whether `Age` shows that a cache answered, so that its numbers are out of date.
    pub cached: bool,
}

/// One limit, such as "60 a minute", and how much of it is left.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Policy {
    /// What the API calls it. Empty when the headers give no name.
    pub name: String,
    /// What it counts.
    pub unit: Unit,
    /// How much a window allows.
    pub limit: Option<u64>,
    /// How much is left.
    pub remaining: Option<u64>,
    /// The time from the response to the reset.
    pub reset_after: Option<Duration>,
    /// The length of a window.
    pub window: Option<Duration>,
    /// The time in which a bucket regains one request, when the API states its rate.
    pub refill: Option<Duration>,
    /// How much of `limit` and `remaining` each request takes from such a bucket.
    pub(crate) cost: Option<u64>,
    /// The reset was a time of day, so the rounding of `Date` is in it too.
    pub(crate) reset_is_absolute: bool,
    /// It came as `used/size`, which describes a leaking bucket.
    pub(crate) leaks: bool,
}

/// What a [`Policy`] counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    /// Every request costs one.
    #[default]
    Requests,
    /// Tokens, bytes or the like. A request's cost is unknown, so the policy matters only at zero.
    Other,
    /// Requests in flight at one time.
    Concurrent,
}

/// Reads a response's headers. `now` is used only for absolute times, when `Date` is missing or garbage.
pub fn read(status: StatusCode, headers: &HeaderMap, now: SystemTime) -> Reading {
    let mut reading = reader::read(headers, now);
    if status.is_success() {
        reading.retry_after = None;
    }
    if reading.cached {
        reading.policies.clear();
    }
    reading
}

impl Reading {
    /// What a header of this response holds, if it is about a rate limit.
    pub fn field(&self, header: &HeaderName) -> Option<Field> {
        let name = name::Name::parse(header.as_str())?;
        let was_read = || !name.policy.is_empty() && self.policies.iter().any(|policy| policy.name == name.policy);
        (name.certain || was_read()).then_some(name.field)
    }

    /// The policy that will refuse first: the lowest remaining and, on a tie, the longest reset.
    pub fn tightest(&self) -> Option<&Policy> {
        self.policies.iter().filter(|policy| policy.unit == Unit::Requests || policy.remaining == Some(0)).min_by_key(
            |policy| {
                (policy.remaining.unwrap_or(u64::MAX), Reverse(policy.reset_after), policy.limit.unwrap_or(u64::MAX))
            },
        )
    }

    /// Leaves each policy that binds the pacer once, counted in requests.
    pub(crate) fn prepare_for_pacing(&mut self, status: StatusCode) {
        if status.is_success() {
            // A limit of 0 that admits a request is how some APIs say "no limit".
            self.policies.retain(|policy| policy.limit != Some(0));
        }
        for policy in &mut self.policies {
            if let Some(cost) = policy.cost {
                [&mut policy.limit, &mut policy.remaining].into_iter().flatten().for_each(|count| *count /= cost);
            }
        }
        self.merge_twins();
    }

    /// Many servers state one policy in two dialects. Keeps the statement with the more exact reset.
    fn merge_twins(&mut self) {
        let mut index = self.policies.len();
        while index > 0 {
            index -= 1;
            let policy = &self.policies[index];
            if self.policies.iter().enumerate().any(|(at, other)| at != index && other.supersedes(policy)) {
                self.policies.remove(index);
            }
        }
    }
}

impl Policy {
    fn supersedes(&self, other: &Self) -> bool {
        (self.unit, self.limit, self.remaining) == (other.unit, other.limit, other.remaining)
            && match (self.reset_after, other.reset_after) {
                (Some(own), Some(theirs)) => {
                    own.abs_diff(theirs) <= Duration::from_secs(2)
                        && (other.reset_is_absolute || !self.reset_is_absolute)
                }
                (_, None) => other.window.is_none() || other.window == self.window,
                (None, Some(_)) => false,
            }
    }
}
