use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ApiError, Link, NewLink};

/// Up to 10,000 rows and 32 MiB, created in one transaction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BulkRequest {
    /// The rows. A bad one fails alone.
    #[schema(max_items = 10_000)]
    pub links: Vec<NewLink>,
}

/// What became of each row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct BulkResponse {
    /// `results[i]` answers `links[i]`.
    pub results: Vec<BulkResult>,
}

/// What became of one row, by its `status`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum BulkResult {
    Created {
        /// The new link.
        link: Link,
    },
    Existing {
        /// The link that already has this destination, and this slug or `external_id`.
        link: Link,
    },
    Failed(ApiError),
}
