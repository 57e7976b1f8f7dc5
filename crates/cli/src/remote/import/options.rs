//! The options that say how to read a file.

use encoding_rs::Encoding;
use jiff::tz::TimeZone;

use super::cells::date::{self, DateOrder};
use super::layout::Hints;
use super::layout::names::Role;

#[derive(clap::Args)]
#[command(next_help_heading = "Reading the file")]
pub struct Options {
    /// What separates the cells: one character, `tab`, or `none` for a list of URLs [default: detected]
    #[arg(long, value_parser = delimiter)]
    delimiter: Option<Delimiter>,
    /// The text's encoding, such as windows-1252 [default: UTF-8, or what a byte-order mark says]
    #[arg(long, value_parser = encoding)]
    pub encoding: Option<&'static Encoding>,
    /// The line that holds the column names, or 0 if none does [default: detected]
    #[arg(long, value_name = "LINE")]
    header_line: Option<u64>,
    /// The sheet of a workbook [default: the one that holds links]
    #[arg(long, value_name = "NAME")]
    pub sheet: Option<String>,
    /// What to use where a sheet's cell shows one URL and links to another
    #[arg(long, value_name = "WHICH")]
    pub hyperlinks: Option<HyperlinkChoice>,
    /// How to read 01/02/2024 [default: as the file's other dates prove]
    #[arg(long, value_name = "ORDER")]
    pub date_order: Option<DateOrder>,
    /// The zone of dates that name none, such as Europe/Berlin or +02:00
    #[arg(long, value_name = "ZONE", default_value = "UTC", value_parser = zone, allow_hyphen_values = true)]
    pub timezone: TimeZone,
    #[command(flatten)]
    pub columns: ColumnOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Columns (by name, or by number from 1)")]
pub struct ColumnOptions {
    /// The destination
    #[arg(long, value_name = "COLUMN")]
    url_column: Option<String>,
    /// The slug to keep
    #[arg(long, value_name = "COLUMN")]
    slug_column: Option<String>,
    /// A whole short link, whose slug is kept
    #[arg(long, value_name = "COLUMN")]
    short_link_column: Option<String>,
    /// A second short link to the same destination
    #[arg(long, value_name = "COLUMN")]
    custom_link_column: Option<String>,
    /// The short link's domain
    #[arg(long, value_name = "COLUMN")]
    domain_column: Option<String>,
    /// The title
    #[arg(long, value_name = "COLUMN")]
    title_column: Option<String>,
    /// Tags, joined by bars, commas or semicolons
    #[arg(long, value_name = "COLUMN")]
    tags_column: Option<String>,
    /// When the link was first made
    #[arg(long, value_name = "COLUMN")]
    created_at_column: Option<String>,
    /// When the link expires
    #[arg(long, value_name = "COLUMN")]
    expires_at_column: Option<String>,
    /// The clicks so far
    #[arg(long, value_name = "COLUMN")]
    clicks_column: Option<String>,
    /// Your own unique name for each link
    #[arg(long, value_name = "COLUMN")]
    external_id_column: Option<String>,
    /// Whether the visitor's query is passed on
    #[arg(long, value_name = "COLUMN")]
    forward_query_column: Option<String>,
    /// A column that does not mean what its name suggests. Repeat it for several
    #[arg(long, value_name = "COLUMN")]
    pub ignore_column: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum HyperlinkChoice {
    /// The URL that the cell shows
    Text,
    /// The URL that a click opens
    Target,
}

#[derive(Clone, Copy)]
struct Delimiter(Option<char>);

impl Options {
    pub fn hints(&self) -> Hints {
        let names = self.columns.url_column.iter().filter(|name| name.parse::<usize>().is_err());
        Hints {
            delimiter: self.delimiter.map(|delimiter| delimiter.0),
            header_line: self.header_line,
            columns: names.cloned().collect(),
        }
    }
}

impl ColumnOptions {
    pub fn named(&self, role: Role) -> Option<&str> {
        let name = match role {
            Role::Url => &self.url_column,
            Role::Slug => &self.slug_column,
            Role::ShortLink => &self.short_link_column,
            Role::CustomLink => &self.custom_link_column,
            Role::Domain => &self.domain_column,
            Role::Title => &self.title_column,
            Role::Tags => &self.tags_column,
            Role::CreatedAt => &self.created_at_column,
            Role::ExpiresAt => &self.expires_at_column,
            Role::Clicks => &self.clicks_column,
            Role::ExternalId => &self.external_id_column,
            Role::ForwardQuery => &self.forward_query_column,
        };
        name.as_deref()
    }
}

fn delimiter(text: &str) -> Result<Delimiter, &'static str> {
    match (text, text.parse()) {
        ("none", _) => Ok(Delimiter(None)),
        ("tab" | "\\t", _) => Ok(Delimiter(Some('\t'))),
        (_, Ok('"' | '\r' | '\n') | Err(_)) => Err("expected one character, `tab` or `none`"),
        (_, Ok(delimiter)) => Ok(Delimiter(Some(delimiter))),
    }
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("expected an encoding such as windows-1252, shift_jis or utf-16le")
}

fn zone(name: &str) -> Result<TimeZone, &'static str> {
    (date::offset(name).map(TimeZone::fixed).or_else(|| TimeZone::get(name).ok()))
        .ok_or("expected a zone such as Europe/Berlin, or an offset such as +02:00")
}
