//! A page's cursor, which is a link's id. Each has exactly one spelling.
#![no_main]

use paceline_core::LinkId;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(id) = text.parse::<LinkId>() {
        assert_eq!(id.to_string(), text);
    }
});
