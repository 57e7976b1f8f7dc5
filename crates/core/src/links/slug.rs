use std::borrow::Cow;

use paceline_api::{ApiError, ErrorCode, limits};
use percent_encoding::percent_decode_str;
use rand::distr::{Alphanumeric, SampleString};
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

const RANDOM_CHARS: usize = 7;
const RESERVED: [&str; 2] = ["api", "console"];

pub(super) fn random() -> String {
    loop {
        let slug = Alphanumeric.sample_string(&mut rand::rng(), RANDOM_CHARS);
        if !RESERVED.contains(&slug.as_str()) {
            return slug;
        }
    }
}

/// The caller's slug, in NFC.
pub(super) fn chosen(slug: String) -> Result<String, ApiError> {
    let slug = normalised(slug.into()).into_owned();
    match broken_rule(&slug) {
        None => Ok(slug),
        Some(rule) => Err(ApiError::new(ErrorCode::InvalidSlug, format!("`slug` {rule}")).in_field("slug")),
    }
}

fn broken_rule(slug: &str) -> Option<&'static str> {
    if slug.is_empty() || slug.chars().nth(limits::SLUG_CHARS).is_some() {
        Some("must be 1 to 190 characters. Change it, or leave it out for a random one.")
    } else if !slug.chars().all(is_allowed) {
        Some("may hold only letters, digits, `-`, `_` and `.`. Remove the rest.")
    } else if slug.starts_with('.') || slug.ends_with('.') {
        Some("cannot start or end with `.`. Remove it.")
    } else if RESERVED.contains(&slug) {
        Some("is a path that the server itself uses. Choose another.")
    } else {
        None
    }
}

/// The slugs that a visited path may mean, best first: as it is, without trailing punctuation, and then in lower case.
pub(super) fn meanings(path: &str) -> Vec<String> {
    let decoded = normalised(percent_decode_str(path).decode_utf8_lossy());
    let up_to_the_slug = decoded.trim_end_matches(|character| character == '.' || !is_allowed(character));
    let up_to_a_word = decoded.trim_end_matches(|character| !is_word(character));
    let mut meanings = Vec::new();
    for slug in
        [up_to_the_slug.to_owned(), up_to_a_word.to_owned(), lower_case(up_to_the_slug), lower_case(up_to_a_word)]
    {
        if broken_rule(&slug).is_none() && !meanings.contains(&slug) {
            meanings.push(slug);
        }
    }
    meanings
}

pub(super) fn lower_case(slug: &str) -> String {
    normalised(slug.to_lowercase().into()).into_owned()
}

fn normalised(text: Cow<'_, str>) -> Cow<'_, str> {
    if text.is_ascii() { text } else { text.nfc().collect() }
}

fn is_allowed(character: char) -> bool {
    is_word(character) || matches!(character, '-' | '_' | '.')
}

fn is_word(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_alphanumeric();
    }
    matches!(character.general_category_group(), GeneralCategoryGroup::Letter | GeneralCategoryGroup::Mark)
        || matches!(character.general_category(), GeneralCategory::DecimalNumber | GeneralCategory::LetterNumber)
}
