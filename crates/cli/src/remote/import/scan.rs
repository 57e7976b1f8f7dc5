//! Passes over the whole file before any link is made.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, RandomState};

use anyhow::{Result, bail};
use paceline_api::{ApiError, ErrorCode, NewLink};
use url::Url;

use super::batch::Fill;
use super::cells::date::{DateOrder, Written};
use super::layout::header::holds_url;
use super::layout::names::Role;
use super::mapping::Mapping;
use super::read::{Row, Table};

/// Enough to recognise them by.
const DOMAINS_NAMED: usize = 5;

/// Settles what only the whole file can, or names the doubt and the option that would.
pub fn settle(table: &Table, mapping: &mut Mapping) -> Result<()> {
    // The first cell of each kind, as a message would name it.
    let (mut doubtful, mut day_first, mut month_first) = (None, None, None);
    for row in table.pass()? {
        let row = row?;
        if mapping.hyperlinks.is_none() {
            check_hyperlink(&row, mapping)?;
        }
        for text in [Role::CreatedAt, Role::ExpiresAt].map(|role| mapping.text(&row, role)) {
            let Some((text, written)) = text.zip(text.and_then(Written::parse)) else { continue };
            let first = match written.proves() {
                Some(DateOrder::DayFirst) => &mut day_first,
                Some(DateOrder::MonthFirst) => &mut month_first,
                None if written.is_ambiguous() => &mut doubtful,
                None => continue,
            };
            first.get_or_insert_with(|| format!("`{text:.60}` on line {}", row.record.line));
        }
    }
    let options = "Pass `--date-order day-first` or `--date-order month-first`";
    mapping.date_order = match (mapping.date_order, doubtful, day_first, month_first) {
        (Some(stated), ..) => Some(stated),
        (_, _, Some(_), None) => Some(DateOrder::DayFirst),
        (_, _, None, Some(_)) => Some(DateOrder::MonthFirst),
        (_, None, ..) => None,
        (_, Some(doubtful), Some(day_first), Some(month_first)) => {
            bail!("{doubtful} is ambiguous, since {day_first} has the day first and {month_first} the month. {options}")
        }
        (_, Some(doubtful), None, None) => {
            bail!("{doubtful} could have the day or the month first. {options}")
        }
    };
    Ok(())
}

fn check_hyperlink(row: &Row, mapping: &Mapping) -> Result<()> {
    if let (Some(target), Some(shown)) = (mapping.hyperlink(row), mapping.text(row, Role::Url))
        && holds_url(shown)
        && Url::parse(shown) != Url::parse(target)
    {
        bail!(
            "row {} shows `{shown:.200}` but links to `{target:.200}`. Pass `--hyperlinks text` or \
             `--hyperlinks target`",
            row.record.line
        );
    }
    Ok(())
}

/// The size of the job.
#[derive(Default)]
pub struct Survey {
    pub links: u64,
    pub bad_rows: u64,
    pub requests: u64,
    /// Whether two rows claim one slug or `external_id`, so that it matters which the server sees first.
    pub has_rivals: bool,
    /// Some of the short domains that the workspace does not hold.
    pub dropped_domains: BTreeSet<String>,
}

/// Counts the job, and shows `report` each row that is bad by `check` or by itself.
pub fn survey(
    table: &Table,
    mapping: &Mapping,
    check: impl Fn(&NewLink) -> Result<(), ApiError>,
    mut report: impl FnMut(u64, &ApiError),
) -> Result<Survey> {
    let mut survey = Survey::default();
    let mut claims = Claims::default();
    let mut fill = Fill::default();
    for row in table.pass()? {
        let row = row?;
        let links = mapping.links(&row).and_then(|wanted| {
            if survey.dropped_domains.len() < DOMAINS_NAMED {
                survey.dropped_domains.extend(wanted.dropped_domain.map(String::from));
            }
            wanted.links.iter().try_for_each(&check)?;
            wanted.links.iter().try_fold(0, |new, link| Ok(new + usize::from(claims.add(link)?)))
        });
        let links = links.unwrap_or_else(|error| {
            survey.bad_rows += 1;
            report(row.record.line, &error);
            0
        });
        survey.links += links as u64;
        fill.add(&row, links);
        survey.requests += u64::from(links > 0 && fill.links == links);
    }
    survey.has_rivals = claims.contested;
    Ok(survey)
}

/// The slugs and `external_id`s seen so far, each with its destination, as hashes.
#[derive(Default)]
struct Claims {
    hasher: RandomState,
    urls: HashMap<u64, u64>,
    contested: bool,
}

impl Claims {
    /// Whether the link is new to the file.
    fn add(&mut self, link: &NewLink) -> Result<bool, ApiError> {
        let names = [
            (ErrorCode::ExternalIdConflict, "`external_id`", link.external_id.as_ref(), None),
            (ErrorCode::SlugTaken, "slug", link.slug.as_ref(), link.domain.as_ref()),
        ];
        for (code, kind, name, domain) in names {
            let Some(name) = name else { continue };
            let (claim, url) = (self.hasher.hash_one((code, name, domain)), self.hasher.hash_one(&link.url));
            let Some(&earlier) = self.urls.get(&claim) else {
                self.urls.insert(claim, url);
                continue;
            };
            self.contested = true;
            let message = format!("An earlier row has the {kind} `{name}` with another destination.");
            return if earlier == url { Ok(false) } else { Err(ApiError::new(code, message)) };
        }
        Ok(true)
    }
}
