use std::io::{IsTerminal, stderr};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum LogFormat {
    Text,
    Json,
}

/// Libraries' own events stay out, since their details can hold queries' values and receivers' URLs.
pub(super) fn start(format: LogFormat, level: Level) {
    let logs = tracing_subscriber::registry().with(Targets::new().with_target("paceline", level));
    let lines = tracing_subscriber::fmt::layer().with_writer(stderr).with_target(false).log_internal_errors(false);
    match format {
        LogFormat::Text => logs.with(lines.with_ansi(stderr().is_terminal())).init(),
        LogFormat::Json => logs.with(lines.json().flatten_event(true)).init(),
    }
}
