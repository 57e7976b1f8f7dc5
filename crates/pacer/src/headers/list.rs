//! Splits a value into items and parameters.
//!
//! A strict structured-field parser would refuse what providers really send: dates and durations as items, and
//! spaces around separators.

/// The comma-separated items of a value. One with an open quote is malformed and has none.
pub(super) fn items(value: &str) -> impl Iterator<Item = &str> {
    let mut quotes = Quotes::default();
    let balanced = !value.contains('"') || value.bytes().fold(true, |_, byte| quotes.is_outside(byte));
    split(balanced.then_some(value), b',')
}

/// An item's `;`-separated parts.
pub(super) fn parts(item: &str) -> impl Iterator<Item = &str> {
    split(Some(item), b';')
}

/// The two sides of `key=value`.
pub(super) fn parameter(part: &str) -> Option<(&str, &str)> {
    let at = part.bytes().position(|byte| matches!(byte, b'=' | b'"')).filter(|&at| part.as_bytes()[at] == b'=')?;
    Some((part[..at].trim_ascii_end(), unquoted(part[at + 1..].trim_ascii_start())))
}

pub(super) fn unquoted(text: &str) -> &str {
    text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text)
}

fn split(mut rest: Option<&str>, separator: u8) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let text = rest?;
        let mut quotes = Quotes::default();
        let end = text.bytes().enumerate().position(|(at, byte)| {
            quotes.is_outside(byte) && byte == separator && !(byte == b',' && at <= 10 && is_weekday(&text[..at]))
        });
        rest = end.map(|end| &text[end + 1..]);
        Some(text[..end.unwrap_or(text.len())].trim_ascii())
    })
}

/// The comma in an HTTP date separates nothing.
fn is_weekday(text: &str) -> bool {
    matches!(text.trim_ascii().get(..3), Some("Mon" | "Tue" | "Wed" | "Thu" | "Fri" | "Sat" | "Sun"))
}

#[derive(Default)]
struct Quotes {
    open: bool,
    escaped: bool,
}

impl Quotes {
    fn is_outside(&mut self, byte: u8) -> bool {
        match byte {
            _ if self.escaped => self.escaped = false,
            b'\\' => self.escaped = self.open,
            b'"' => self.open = !self.open,
            _ => {}
        }
        !self.open
    }
}
