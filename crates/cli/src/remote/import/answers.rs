//! Holds the server's answers to what the rows asked for.

use paceline_api::rules::slug::normalised;
use paceline_api::{ApiError, BulkResult, ErrorCode, NewLink};

pub fn review(asked: &[NewLink], results: &mut [BulkResult]) {
    for (asked, result) in asked.iter().zip(results) {
        let Some(slug) = &asked.slug else { continue };
        match result {
            // The server matches an `external_id` first. To accept that link would be to rename this one.
            BulkResult::Existing { link } if normalised(slug.into()) != link.slug => {
                let message = format!(
                    "`external_id` belongs to {}, so the slug `{slug:.200}` was not made. Change or empty one of them.",
                    link.short_url
                );
                *result = BulkResult::Failed(ApiError::new(ErrorCode::ExternalIdConflict, message));
            }
            BulkResult::Failed(refusal) => name_slug(refusal, slug),
            _ => {}
        }
    }
}

/// The refusal that a link would get, as far as a dry run can tell.
pub fn foresee(link: &NewLink) -> Result<(), ApiError> {
    link.validate().map_err(|mut refusal| {
        link.slug.iter().for_each(|slug| name_slug(&mut refusal, slug));
        refusal
    })
}

/// A row can have two slugs.
fn name_slug(refusal: &mut ApiError, slug: &str) {
    if let Some(rule) = refusal.message.strip_prefix("`slug`") {
        refusal.message = format!("The slug `{slug:.200}`{rule}");
    }
}
