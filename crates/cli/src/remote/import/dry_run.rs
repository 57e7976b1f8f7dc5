//! What a run would do, without doing it.

use std::time::Duration;

use anyhow::Result;
use paceline_api::{Me, RateLimit};
use paceline_client::Budget;
use serde_json::json;

use super::answers::foresee;
use super::cells::date::DateOrder;
use super::layout::names::Role;
use super::mapping::Mapping;
use super::read::Table;
use super::results::complaint;
use super::scan::{Survey, survey};
use crate::remote::output::{Printer, Progress, fields, time};

/// A cautious figure for a small server nearby.
const LINKS_A_SECOND: u64 = 25_000;

/// Prints the report, and says whether a run can give every row a link.
pub fn report(
    table: &Table,
    mapping: &Mapping,
    me: &Me,
    budget: Option<Budget>,
    progress: &Progress,
    json: bool,
) -> Result<bool> {
    progress.clear();
    let survey = survey(table, mapping, foresee, |line, error| progress.notes([complaint(line, error)]))?;
    // One more asks for the allowance and the domains.
    let requests = survey.requests + 1;
    let waits = me.plan.rate_limit.map_or(0, |limit| waiting(requests, limit, &budget.unwrap_or_default()));
    let seconds = waits + survey.links.div_ceil(LINKS_A_SECOND);
    let room = me.allowance.remaining();
    let covered = room.is_none_or(|room| survey.links <= room);

    let columns: serde_json::Map<_, _> = roles(mapping).map(|(role, name)| (role, name.into())).collect();
    let report = json!({
        "columns": columns, "rows": table.rows, "bad_rows": survey.bad_rows, "links": survey.links,
        "requests": requests, "seconds": seconds, "allowance_left": room, "allowance_covers": covered,
        "dropped_domains": survey.dropped_domains,
    });
    let allowance = match room {
        None => "no limit".into(),
        Some(room) if covered => format!("covers the job, with {room} links left this month"),
        Some(room) => format!(
            "does not cover the job: {room} links left until {}. Links that an earlier run made cost nothing",
            time(me.allowance.resets_at)
        ),
    };
    let sizes = [
        ("Rows", format!("{}, of which {} bad", table.rows, survey.bad_rows)),
        ("Links", survey.links.to_string()),
        ("Requests", requests.to_string()),
        ("Time", format!("about {}", indicatif::HumanDuration(Duration::from_secs(seconds)))),
        ("Allowance", allowance),
    ];
    Printer { json }.either(&report, || fields(understood(table, mapping, &survey).chain(sizes)))?;
    Ok(covered && survey.bad_rows == 0)
}

/// Each part of a link that the file has, with its column's name.
fn roles(mapping: &Mapping) -> impl Iterator<Item = (String, &str)> {
    Role::ALL.into_iter().filter_map(|role| {
        Some((role.option().replace('-', "_"), mapping.columns.names[mapping.columns.of(role)?].trim()))
    })
}

/// How the file was read. A real run says this too, so that no reading is silent.
pub fn understood(table: &Table, mapping: &Mapping, survey: &Survey) -> impl Iterator<Item = (&'static str, String)> {
    let columns = &mapping.columns;
    let used = roles(mapping).map(|(role, name)| format!("{role} from `{name}`"));
    let unused = (columns.names.iter().enumerate())
        .filter(|&(column, _)| !Role::ALL.iter().any(|&role| columns.of(role) == Some(column)))
        .map(|(_, name)| format!("`{}`", name.trim()));
    let order = mapping.date_order.map(|order| match order {
        DateOrder::DayFirst => "day first",
        DateOrder::MonthFirst => "month first",
    });
    let lines = [
        ("Input", table.form.clone()),
        ("Columns", used.collect::<Vec<_>>().join(", ")),
        ("Passed through", unused.collect::<Vec<_>>().join(", ")),
        ("Dates", order.unwrap_or_default().into()),
        ("Dropped domains", survey.dropped_domains.iter().cloned().collect::<Vec<_>>().join(", ")),
    ];
    lines.into_iter().filter(|(_, text)| !text.is_empty())
}

/// The seconds spent waiting for the budget.
fn waiting(requests: u64, limit: RateLimit, budget: &Budget) -> u64 {
    let window = u64::from(limit.window_seconds);
    let later_windows = requests.saturating_sub(budget.remaining.unwrap_or(0)).div_ceil(limit.requests.max(1).into());
    later_windows * window
}
