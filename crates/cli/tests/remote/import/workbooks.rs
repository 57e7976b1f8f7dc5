//! XLSX files.

use std::io::{Cursor, Write};

use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Url, Workbook, Worksheet};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::rig::Rig;

fn workbook(sheets: Vec<(&str, Worksheet)>) -> Vec<u8> {
    let mut workbook = Workbook::new();
    for (name, mut sheet) in sheets {
        sheet.set_name(name).unwrap();
        workbook.push_worksheet(sheet);
    }
    workbook.save_to_buffer().unwrap()
}

/// Turns formulas whose result is empty text into formulas that have no result.
fn without_results(file: Vec<u8>) -> Vec<u8> {
    let mut old = ZipArchive::new(Cursor::new(file)).unwrap();
    let mut new = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..old.len() {
        let part = old.by_index(index).unwrap();
        new.start_file(String::from_utf8_lossy(part.name_raw()), SimpleFileOptions::default()).unwrap();
        new.write_all(std::io::read_to_string(part).unwrap().replace(r#" t="str""#, "").as_bytes()).unwrap();
    }
    new.finish().unwrap().into_inner()
}

fn column(cells: &[&str]) -> Worksheet {
    let mut sheet = Worksheet::new();
    sheet.write_column(0, 0, cells.iter().copied()).unwrap();
    sheet
}

#[test]
fn reads_typed_cells_under_a_title_on_a_later_sheet() {
    let mut sheet = column(&["Our links"]);
    sheet.write_row(2, 1, ["Slug", "Long URL", "Created", "Clicks"]).unwrap();
    let created = ExcelDateTime::parse_from_str("2024-01-02 15:03:56").unwrap();
    sheet.write(3, 1, 2024).unwrap().write(3, 2, "https://a.test").unwrap().write(3, 4, 1234.0).unwrap();
    sheet.write_with_format(3, 3, created, &Format::new().set_num_format("dd/mm/yyyy hh:mm")).unwrap();
    sheet.write_row(5, 1, ["bad", "nowhere"]).unwrap();
    let file = workbook(vec![("Notes", column(&["See", "https://help.test"])), ("Data", sheet)]);

    let rig = Rig::start();
    let user = rig.user();
    user.import(file, "").fails_with("line 6: ");
    assert_eq!(user.described_links(), [r#"2024 https://a.test "" [] 2024-01-02T15:03:56Z 1234"#]);
}

#[test]
fn a_cell_that_shows_words_gives_its_hyperlink() {
    let mut sheet = column(&["Page"]);
    sheet.write(1, 0, Url::new("https://a.test/page#part").set_text("Click here")).unwrap();
    sheet.write(2, 0, Url::new("https://b.test/").set_text("Click here")).unwrap();
    sheet.write(3, 0, Formula::new(r#"HYPERLINK("https://c.test","Offer")"#).set_result("Offer")).unwrap();
    sheet.write(4, 0, Url::new("https://d.test/").set_text("https://d.test")).unwrap();

    let rig = Rig::start();
    let user = rig.user();
    let run = user.import(workbook(vec![("Data", sheet)]), "").succeeds();
    assert_eq!(run.column("Page")[..3], ["Click here", "Click here", "Offer"]);
    assert_eq!(
        user.destinations(),
        ["https://a.test/page#part", "https://b.test/", "https://c.test", "https://d.test"]
    );
}

#[test]
fn a_formula_that_was_never_calculated_does_not_vanish() {
    let mut sheet = column(&["url"]);
    sheet.set_formula_result_default("");
    sheet
        .write_column(1, 0, [r#"HYPERLINK("https://a.test")"#, r#""https://b.test/"&ROW()"#].map(Formula::new))
        .unwrap();
    let rig = Rig::start();
    let user = rig.user();
    user.import(without_results(workbook(vec![("Data", sheet)])), "").fails_with("line 3: ");
    assert_eq!(user.destinations(), ["https://a.test"]);
}

#[test]
fn two_sheets_of_links_or_two_urls_in_a_cell_need_an_option() {
    let mut stale = column(&["url"]);
    stale.write(1, 0, Url::new("https://old.test").set_text("https://new.test")).unwrap();
    let file = workbook(vec![("May", column(&["url", "https://a.test"])), ("June", stale)]);

    let rig = Rig::start();
    let user = rig.user();
    user.import(&file, "").fails_with("`May`, `June` all hold links. Choose one with `--sheet`");
    user.import(&file, "--sheet july").fails_with("no such sheet");
    user.import(&file, "--sheet june").fails_with("--hyperlinks text");
    user.import(&file, "--sheet june --hyperlinks text").succeeds();
    assert_eq!(user.destinations(), ["https://new.test"]);
}

#[test]
fn a_workbook_that_unpacks_past_the_limit_is_refused() {
    let mut file = workbook(vec![("Data", column(&["url", "https://a.test"]))]);
    // The unpacked size of the first part, as the archive's directory gives it.
    let entry = file.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    file[entry + 24..entry + 28].copy_from_slice(&(2_u32 << 30).to_le_bytes());
    Rig::start().user().import(file, "").fails_with("limit of 1 GiB");
}

#[test]
fn a_part_past_its_limit_is_refused_before_it_is_read() {
    let rig = Rig::start();
    for (part, piece, count, cause) in [
        ("xl/sharedStrings.xml", "x", 2 << 20, "a cell is longer"),
        ("xl/sharedStrings.xml", "<", 60 << 20, "limit of 512 MiB"),
        ("xl/styles.xml", "<xf/>", 7 << 20, "limit of 32 MiB"),
    ] {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        archive.start_file(part, stored).unwrap();
        archive.write_all(piece.repeat(count).as_bytes()).unwrap();
        rig.user().import(archive.finish().unwrap().into_inner(), "").fails_with(cause);
    }
}
