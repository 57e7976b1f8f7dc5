use axum::response::{IntoResponse, Response};
use fast_qr::convert::svg::SvgBuilder;
use fast_qr::{ECL, QRBuilder};
use http::header::CONTENT_TYPE;

use crate::reply::{Refusal, Reply};

/// A short URL as a QR code in SVG.
pub(crate) fn image(short_url: &str) -> Reply<Response> {
    // The longest slugs, percent-encoded, fit only with the least error correction.
    let level = if short_url.len() <= 2_331 { ECL::M } else { ECL::L };
    let code = QRBuilder::new(short_url).ecl(level).build().map_err(Refusal::internal)?;
    Ok(([(CONTENT_TYPE, "image/svg+xml")], SvgBuilder::default().to_str(&code)).into_response())
}
