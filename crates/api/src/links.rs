use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::{IntoParams, ToSchema};

/// A short link.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Link {
    /// Starts with `lnk_`.
    pub id: String,
    /// Permanent.
    pub short_url: String,
    /// The destination, exactly as the redirect sends it.
    pub url: String,
    /// The short URL's path, without its slash or percent-encoding.
    pub slug: String,
    /// The workspace's own domain that it is on. Null for the server's origin.
    pub domain: Option<String>,
    /// For finding it again. Visitors do not see it.
    pub title: Option<String>,
    /// In the order given, each once.
    pub tags: Vec<String>,
    /// From this time on the link answers 410. Null means never.
    pub expires_at: Option<Timestamp>,
    /// Your own name for the link, unique in the workspace.
    pub external_id: Option<String>,
    /// Whether the visitor's query is appended to the destination's.
    pub forward_query: bool,
    /// When it was made, or the time that a migration gave.
    pub created_at: Timestamp,
    /// Visits by people, plus any imported count.
    pub clicks: u64,
}

/// A link to create.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewLink {
    /// The destination: http or https, up to 32,768 bytes.
    #[schema(max_length = 32_768, pattern = "^ *[Hh][Tt][Tt][Pp][Ss]?://", example = "https://example.com/launch")]
    pub url: String,
    /// Up to 190 letters, digits, `-`, `_` and inner `.`. Defaults to 7 random characters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(min_length = 1)]
    pub slug: Option<String>,
    /// One of the workspace's own domains.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    /// For finding it again. Visitors do not see it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(max_length = 2_048)]
    pub title: Option<String>,
    /// Each is one line of up to 255 characters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(max_items = 100)]
    pub tags: Option<Vec<String>>,
    /// From this time on the link answers 410.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
    /// Your own name for the link. Sending it again with the same `url` returns the existing link.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(min_length = 1, max_length = 255)]
    pub external_id: Option<String>,
    /// Append the visitor's query to the destination's. Off by default, since it breaks signed URLs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forward_query: Option<bool>,
    /// For migrations: when the link was first made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created_at: Option<Timestamp>,
    /// For migrations: the clicks that it has had so far.
    #[serde(default, deserialize_with = "crate::whole::optional", skip_serializing_if = "Option::is_none")]
    pub clicks: Option<u64>,
}

impl NewLink {
    pub fn to(url: impl Into<String>) -> Self {
        Self { url: url.into(), ..Self::default() }
    }
}

/// What is left out stays as it is. Null clears `title`, `tags`, `expires_at` and `external_id`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LinkPatch {
    /// A new destination. The short URL stays.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, max_length = 32_768, pattern = "^ *[Hh][Tt][Tt][Pp][Ss]?://")]
    pub url: Option<String>,
    /// A new title.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, max_length = 2_048)]
    pub title: Option<Option<String>>,
    /// Replaces all of the link's tags.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<String>>, max_items = 100)]
    pub tags: Option<Option<Vec<String>>>,
    /// From this time on the link answers 410.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Timestamp>)]
    pub expires_at: Option<Option<Timestamp>>,
    /// Your own name for the link. No other link of the workspace may have it.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, min_length = 1, max_length = 255)]
    pub external_id: Option<Option<String>>,
    /// Whether to append the visitor's query to the destination's.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub forward_query: Option<bool>,
}

/// Tells a field that is null from one that is absent.
fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct LinkQuery {
    /// Links on the page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[param(minimum = 1, maximum = 100, default = 50)]
    pub size: Option<u32>,
    /// The `next_cursor` of the page before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    /// Only links with exactly this tag.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    /// Only links whose slug, destination or title holds this text, in any case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub search: Option<String>,
    /// Only links with exactly this slug. Each domain can have one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slug: Option<String>,
    /// Only the link with this `external_id`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub external_id: Option<String>,
}

/// Links, newest first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct LinkPage {
    /// At most `size` of them.
    pub links: Vec<Link>,
    /// Null on the last page. A search that runs out of time gives a short page, and goes on from here.
    pub next_cursor: Option<String>,
}

/// A link as the operator sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct OwnedLink {
    #[serde(flatten)]
    pub link: Link,
    /// The workspace that has the link.
    pub workspace_id: String,
}

/// What the operator's lookup found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct OwnedLinkList {
    /// The link at that short URL, if there is one.
    pub links: Vec<OwnedLink>,
}
