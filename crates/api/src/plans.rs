use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ApiError, limits};

/// What a workspace may do, and how much of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// Letters, digits, `-` and `_`. On `PUT` it may be left out, and must otherwise match the path.
    #[serde(default)]
    pub name: String,
    /// Without `ApiAccess`, the workspace's keys are refused.
    #[serde(default)]
    pub features: Vec<Feature>,
    /// Live keys per workspace. Null means no limit.
    #[serde(default, deserialize_with = "crate::whole::optional")]
    pub max_keys: Option<u64>,
    /// New links per workspace and calendar month (UTC). Null means no limit.
    #[serde(default, deserialize_with = "crate::whole::optional")]
    pub monthly_links: Option<u64>,
    /// Each key's budget. Null means no limit.
    pub rate_limit: Option<RateLimit>,
}

/// Something that a plan allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum Feature {
    /// The workspace's keys may call `/api/v1/`.
    ApiAccess,
}

/// One key's budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RateLimit {
    /// Requests per window.
    #[serde(deserialize_with = "crate::whole::required")]
    #[schema(minimum = 1, maximum = 100_000_000)]
    pub requests: u32,
    /// At most 60 with `minimal` headers.
    #[serde(default = "a_minute", deserialize_with = "crate::whole::required")]
    #[schema(minimum = 1, maximum = 2_678_400, default = 60)]
    pub window_seconds: u32,
    /// How the budget comes back. Defaults to `fixed_window`.
    #[serde(default)]
    pub algorithm: Algorithm,
    /// Which budget headers the answers carry. Defaults to `full`, and `minimal` sends only Limit and Remaining.
    #[serde(default)]
    pub headers: HeaderStyle,
    /// The most that a `token_bucket` holds. Defaults to `requests`.
    #[serde(default, deserialize_with = "crate::whole::optional", skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 100_000_000)]
    pub burst: Option<u32>,
}

const fn a_minute() -> u32 {
    60
}

/// How a spent budget comes back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Algorithm {
    #[default]
    FixedWindow,
    SlidingWindow,
    TokenBucket,
}

/// Which budget headers the answers carry. `minimal` sends only Limit and Remaining.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum HeaderStyle {
    #[default]
    Full,
    Minimal,
}

/// The plans in force.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PlanList {
    /// The whole catalog.
    pub plans: Vec<Plan>,
}

impl Plan {
    pub fn has_api_access(&self) -> bool {
        self.features.contains(&Feature::ApiAccess)
    }

    /// Checks what the types cannot. A client can call it to judge a whole catalog before it sends any plan.
    pub fn validate(&self) -> Result<(), ApiError> {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
        if !(1..=limits::PLAN_NAME_CHARS).contains(&self.name.len()) || !self.name.bytes().all(plain) {
            let rule = format!("must be 1 to {} ASCII letters, digits, `-` or `_`.", limits::PLAN_NAME_CHARS);
            return Err(ApiError::invalid_field("name", rule));
        }
        for (field, count) in [("max_keys", self.max_keys), ("monthly_links", self.monthly_links)] {
            if count > Some(limits::COUNT) {
                return Err(ApiError::invalid_field(field, "is too large. Use null for no limit."));
            }
        }
        self.rate_limit.as_ref().map_or(Ok(()), RateLimit::validate)
    }
}

impl RateLimit {
    /// A fixed window of a minute, with full headers.
    pub fn per_minute(requests: u32) -> Self {
        let (algorithm, headers) = Default::default();
        Self { requests, window_seconds: a_minute(), algorithm, headers, burst: None }
    }

    /// The most requests that can pass at once.
    pub fn capacity(&self) -> u32 {
        self.burst.unwrap_or(self.requests)
    }

    fn validate(&self) -> Result<(), ApiError> {
        let within = |field: &str, value: u32, most: u32, condition: &str| {
            if (1..=most).contains(&value) {
                return Ok(());
            }
            Err(ApiError::invalid_field(field, format!("must be from 1 to {most}{condition}.")))
        };
        within("rate_limit.requests", self.requests, limits::REQUESTS, "")?;
        let (longest, condition) = match self.headers {
            HeaderStyle::Full => (limits::WINDOW_SECONDS, ""),
            HeaderStyle::Minimal => (limits::MINIMAL_WINDOW_SECONDS, " with `minimal` headers"),
        };
        within("rate_limit.window_seconds", self.window_seconds, longest, condition)?;
        match (self.burst, self.algorithm) {
            (None, _) => Ok(()),
            (Some(burst), Algorithm::TokenBucket) => {
                let refilled = limits::REFILL_SECONDS * u64::from(self.requests) / u64::from(self.window_seconds);
                let most = refilled.min(limits::REQUESTS.into()) as u32;
                within("rate_limit.burst", burst, most, " at this rate")
            }
            (Some(_), _) => {
                Err(ApiError::invalid_field("rate_limit.burst", "applies only to `token_bucket`. Leave it out."))
            }
        }
    }
}

impl std::fmt::Display for Algorithm {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

impl std::fmt::Display for HeaderStyle {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
