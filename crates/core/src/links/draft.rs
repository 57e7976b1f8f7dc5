//! The checks that need no database, made before a write takes its turn.

use jiff::Timestamp;
use paceline_api::{ApiError, NewLink, limits};

use super::record::{Record, State};
use super::{destination, slug};
use crate::{Hosts, LinkId, domains, text};

/// A well-formed link that has no id yet.
pub(super) struct Draft {
    pub(super) record: Record,
    pub(super) slug_is_chosen: bool,
    /// Whether the destination is on this server, and so might lead back.
    pub(super) points_here: bool,
}

impl Draft {
    pub(super) fn new(new: NewLink, hosts: &Hosts, now: Timestamp) -> Result<Self, ApiError> {
        let (url, parsed) = destination::parse(new.url)?;
        let slug_is_chosen = new.slug.is_some();
        let clicks = new.clicks.unwrap_or(0);
        if clicks > limits::COUNT {
            return Err(ApiError::invalid_field("clicks", format!("must be at most {}.", limits::COUNT)));
        }
        let record = Record {
            id: LinkId(0),
            state: State::Live,
            slug: new.slug.map_or_else(|| Ok(slug::random()), slug::chosen)?,
            domain: new
                .domain
                .map_or(Some(String::new()), |domain| domains::normalise(&domain))
                .ok_or_else(foreign_domain)?,
            url,
            title: title(new.title)?,
            tags: tags(new.tags)?,
            expires_at: text::stored_time("expires_at", new.expires_at)?,
            external_id: external_id(new.external_id)?,
            forward_query: new.forward_query.unwrap_or(false),
            created_at: text::stored_time("created_at", new.created_at)?.unwrap_or(now),
            clicks,
        };
        Ok(Self { record, slug_is_chosen, points_here: hosts.domain_serving(&parsed).is_some() })
    }
}

pub(super) fn foreign_domain() -> ApiError {
    ApiError::invalid_field(
        "domain",
        "is not one of this workspace's. Choose one that /api/v1/me lists, or leave it out.",
    )
}

pub(super) fn title(title: Option<String>) -> Result<Option<String>, ApiError> {
    title.iter().try_for_each(|title| text::check_prose("title", title, limits::TITLE_CHARS))?;
    Ok(title.filter(|title| !title.is_empty()))
}

pub(super) fn external_id(id: Option<String>) -> Result<Option<String>, ApiError> {
    id.iter().try_for_each(|id| text::check_line("external_id", id, limits::EXTERNAL_ID_CHARS))?;
    Ok(id)
}

/// The distinct tags, in their order, one per line.
pub(super) fn tags(tags: Option<Vec<String>>) -> Result<Option<String>, ApiError> {
    let tags = tags.unwrap_or_default();
    if tags.len() > limits::TAGS {
        return Err(ApiError::invalid_field("tags", format!("holds more than {}. Use fewer.", limits::TAGS))
            .with_limit(limits::TAGS as u64));
    }
    let mut distinct: Vec<&str> = Vec::new();
    for tag in &tags {
        text::check_line("tags", tag, limits::TAG_CHARS)?;
        if !distinct.contains(&tag.as_str()) {
            distinct.push(tag);
        }
    }
    Ok((!distinct.is_empty()).then(|| distinct.join("\n")))
}
