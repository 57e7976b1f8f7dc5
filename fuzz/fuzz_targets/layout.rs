//! The importer's layout detection, and then the reading of the whole file by that layout.
#![no_main]

#[expect(dead_code, reason = "the importer uses the rest")]
#[path = "../../crates/cli/src/remote/import/layout/mod.rs"]
mod layout;

use layout::records::Records;
use layout::{Hints, Layout};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let Ok(Layout::Delimited { delimiter, .. }) = layout::detect(file, &Hints::default()) else { return };
    let (mut records, mut last_line) = (Records::new(file, delimiter), 0);
    while let Ok(Some(record)) = records.next() {
        assert!(record.line > last_line, "errors are reported by line");
        last_line = record.line;
    }
});
