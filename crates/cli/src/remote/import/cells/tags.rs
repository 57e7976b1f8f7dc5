//! A link's tags in one cell.

/// Reads a JSON array, or tags joined by bars, or else by commas. With `bars_only` a comma is part of a tag.
pub fn parse(text: &str, bars_only: bool) -> Vec<String> {
    if text.starts_with('[')
        && let Ok(tags) = serde_json::from_str(text)
    {
        return tags;
    }
    let joint = if bars_only || text.contains('|') { '|' } else { ',' };
    text.split(joint).map(str::trim).filter(|tag| !tag.is_empty()).map(String::from).collect()
}

/// Joins tags by bars where [`parse`] gets them back from that, and writes a JSON array otherwise.
pub fn write(tags: &[String]) -> String {
    let joined = tags.join("|");
    if parse(&joined, false) == tags { joined } else { serde_json::json!(tags).to_string() }
}
