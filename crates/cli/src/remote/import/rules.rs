//! What a dry run can tell of a link without the server, which has the last word and alone knows the taken slugs.

use paceline_api::{ApiError, ErrorCode, NewLink, limits};
use url::Url;

use super::layout::header::holds_url;

pub fn check(link: &NewLink) -> Result<(), ApiError> {
    let refuse = |code, message: &str| Err(ApiError::new(code, message));
    if !holds_url(&link.url) || link.url.contains(char::is_control) || Url::parse(&link.url).is_err() {
        return refuse(ErrorCode::InvalidUrl, &format!("`{:.100}` is not an http or https URL.", link.url));
    }
    if link.url.len() > limits::URL_BYTES {
        return refuse(ErrorCode::InvalidUrl, "The destination is longer than 32,768 bytes.");
    }
    if let Some(slug) = &link.slug {
        let foreign = |c: char| c.is_whitespace() || (c.is_ascii() && !c.is_alphanumeric() && !"-_.".contains(c));
        if slug.is_empty()
            || slug.contains(foreign)
            || slug.trim_matches('.') != slug
            || matches!(slug.as_str(), "api" | "console")
            || slug.chars().count() > limits::SLUG_CHARS
        {
            let rule = "is reserved, or is not 1 to 190 letters, digits, `-`, `_` and inner dots";
            return refuse(ErrorCode::InvalidSlug, &format!("The slug `{slug:.200}` {rule}."));
        }
    }
    let tags = link.tags.as_deref().unwrap_or_default();
    if tags.len() > limits::TAGS {
        return Err(ApiError::invalid_field("tags", format!("holds more than {}.", limits::TAGS)));
    }
    let prose: fn(char) -> bool = |letter| letter.is_ascii_control() && !matches!(letter, '\t' | '\n' | '\r');
    let texts = [
        ("title", link.title.as_slice(), limits::TITLE_CHARS, prose),
        ("external_id", link.external_id.as_slice(), limits::EXTERNAL_ID_CHARS, char::is_control),
        ("tags", tags, limits::TAG_CHARS, char::is_control),
    ];
    for (field, texts, most, is_banned) in texts {
        if texts.iter().any(|text| text.chars().count() > most) {
            return Err(ApiError::invalid_field(field, format!("is longer than {most} characters.")));
        }
        if texts.iter().any(|text| text.contains(is_banned)) {
            return Err(ApiError::invalid_field(field, "holds a control character."));
        }
    }
    Ok(())
}
