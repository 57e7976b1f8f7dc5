//! Holds the server's answers to what the rows asked for.

use paceline_api::{ApiError, BulkResult, ErrorCode, NewLink};
use unicode_normalization::UnicodeNormalization;

pub fn review(asked: &[NewLink], results: &mut [BulkResult]) {
    for (asked, result) in asked.iter().zip(results) {
        let Some(slug) = &asked.slug else { continue };
        match result {
            // The server matches an `external_id` first. To accept that link would be to rename this one.
            BulkResult::Existing { link } if !slug.nfc().eq(link.slug.chars()) => {
                let message = format!(
                    "`external_id` belongs to {}, so the slug `{slug:.200}` was not made. Change or empty one of them.",
                    link.short_url
                );
                *result = BulkResult::Failed(ApiError::new(ErrorCode::ExternalIdConflict, message));
            }
            // A row can have two slugs.
            BulkResult::Failed(refusal) => {
                if let Some(rule) = refusal.message.strip_prefix("`slug`") {
                    refusal.message = format!("The slug `{slug:.200}`{rule}");
                }
            }
            _ => {}
        }
    }
}
