//! Puts a reading into words.

use std::time::Duration;

use comfy_table::{Table, presets};
use paceline_pacer::headers::{self, Field, Policy, Reading, Unit};

use super::transcript::Head;

pub fn explain(head: &Head, reading: &Reading) -> String {
    let known = head.headers.iter().filter_map(|(name, value)| {
        let value = value.as_bytes().escape_ascii().to_string().replace("\\\"", "\"");
        Some(vec![name.to_string(), value, meaning(headers::field(name)?).to_owned()])
    });
    let sections = [
        table(&["Header", "Value", "Meaning"], known),
        table(&["Policy", "Counts", "Limit", "Window", "Remaining", "Reset in"], reading.policies.iter().map(row)),
        Some(verdict(reading)),
        reading.retry_after.map(|wait| format!("The API asks for a wait of {} before the next try.", span(wait))),
    ];
    sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

fn table(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Option<String> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    (!table.is_empty()).then(|| table.trim_fmt())
}

fn meaning(field: Field) -> &'static str {
    match field {
        Field::Limit => "how much a window allows",
        Field::Remaining => "how much is left",
        Field::Used => "how much is spent",
        Field::Reset => "when more is allowed",
        Field::ResetAfter => "the time until more is allowed",
        Field::Window => "the length of a window",
        Field::Policies => "the policies in force",
        Field::Summary => "the budget in brief",
        Field::Other => "a further detail",
        Field::RetryAfter => "how long to wait after a refusal",
    }
}

fn row(policy: &Policy) -> Vec<String> {
    let cells = [
        Some(policy.name.escape_debug().to_string()).filter(|name| !name.is_empty()),
        Some(if policy.unit == Unit::Requests { "requests" } else { "other units" }.to_owned()),
        policy.limit.map(|limit| limit.to_string()),
        policy.window.map(span),
        policy.remaining.map(|remaining| remaining.to_string()),
        policy.reset_after.map(span),
    ];
    cells.map(|cell| cell.unwrap_or_else(|| "-".to_owned())).into()
}

fn verdict(reading: &Reading) -> String {
    if reading.cached {
        return "This response came from a cache (Age is above 0), so it says nothing of the budget now.".to_owned();
    }
    let policy = reading.tightest().cloned().unwrap_or_default();
    let left = match (policy.remaining, policy.limit) {
        (Some(remaining), Some(limit)) => format!("{remaining} of {limit} left"),
        (Some(remaining), None) => format!("{remaining} left"),
        (None, Some(limit)) => {
            return format!("The limit is {limit}. The API does not say how much is left.");
        }
        (None, None) => {
            return "No budget is announced. To pace this API, give `paceline proxy` a --limit.".to_owned();
        }
    };
    match (policy.reset_after, policy.window) {
        (Some(reset), _) => format!("{left}, and the reset is in {}.", span(reset)),
        (None, Some(window)) => {
            format!("{left} in a window of {}. No reset is announced.", span(window))
        }
        (None, None) => {
            format!("{left}. No reset is announced: if the window is not 60 s, set --window.")
        }
    }
}

fn span(span: Duration) -> String {
    format!("{} s", span.as_millis() as f64 / 1000.0)
}
