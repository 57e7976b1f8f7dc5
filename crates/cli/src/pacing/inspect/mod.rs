//! `paceline inspect`: which rate-limit headers a response has, and what they mean.

mod explain;
mod transcript;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use paceline_pacer::headers::{self, Reading};
use serde_json::Number;

#[derive(clap::Args)]
#[command(after_help = "Example: curl -si https://api.example.com/items | paceline inspect")]
pub struct Inspect {
    /// Print the tightest policy as JSON, with null for what is unknown
    #[arg(long)]
    json: bool,
    /// The time to use in place of the local clock
    #[arg(long, value_name = "RFC3339")]
    at: Option<jiff::Timestamp>,
}

#[derive(serde::Serialize)]
struct Summary {
    limit: Option<u64>,
    remaining: Option<u64>,
    reset_after_s: Option<Number>,
    retry_after_s: Option<Number>,
}

impl Inspect {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        if io::stdin().is_terminal() {
            eprintln!("Paste the output of `curl -i`, then press Ctrl-D.");
        }
        let head = transcript::last_response(io::stdin().lock())?;
        let now = self.at.map_or_else(|| Ok(SystemTime::now()), SystemTime::try_from)?;
        // Without a status line nothing says that it was a success, so Retry-After counts.
        let reading = headers::read(head.status.unwrap_or(http::StatusCode::TOO_MANY_REQUESTS), &head.headers, now);
        let text =
            if self.json { serde_json::to_string(&Summary::of(&reading))? } else { explain::explain(&head, &reading) };
        writeln!(io::stdout(), "{text}")?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Summary {
    fn of(reading: &Reading) -> Self {
        let policy = reading.tightest().cloned().unwrap_or_default();
        Self {
            limit: policy.limit,
            remaining: policy.remaining,
            reset_after_s: policy.reset_after.and_then(seconds),
            retry_after_s: reading.retry_after.and_then(seconds),
        }
    }
}

/// Whole seconds print without a fraction, so that a shell can do arithmetic on them.
fn seconds(span: Duration) -> Option<Number> {
    if span.subsec_nanos() == 0 { Some(span.as_secs().into()) } else { Number::from_f64(span.as_nanos() as f64 / 1e9) }
}
