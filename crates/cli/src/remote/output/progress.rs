//! The progress of a long job, on standard error.

use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressState, ProgressStyle};
use paceline_client::{Event, Pacer};

use super::note;
use crate::remote::connection::delay;

/// A job that was left to run should outlast an hourly window.
const MAX_WAIT: Duration = Duration::from_secs(3_660);

/// A bar on a terminal. Elsewhere only waits are told, a line each.
#[derive(Clone)]
pub struct Progress {
    bar: ProgressBar,
    waiting_until: Arc<Mutex<Instant>>,
}

impl Progress {
    /// `data_on_stdout` hides the bar where rows would scroll through it.
    pub fn new(data_on_stdout: bool) -> Self {
        let bar = if data_on_stdout && io::stdout().is_terminal() {
            ProgressBar::hidden()
        } else {
            ProgressBar::no_length().with_finish(ProgressFinish::AndClear)
        };
        Self { bar, waiting_until: Arc::new(Mutex::new(Instant::now())) }
    }

    /// Starts a stage, with the time left if its size is known.
    pub fn stage(&self, label: &'static str, size: Option<u64>) {
        let template = match size {
            Some(_) => "{msg} {bar:30} {human_pos}/{human_len}{times}",
            None => "{spinner} {msg}{count}{times}",
        };
        let waiting_until = Arc::clone(&self.waiting_until);
        let times = move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            let until = *waiting_until.lock().expect("nothing panics with the lock");
            let wait = until.checked_duration_since(Instant::now()).map(|wait| wait.as_secs() + 1);
            // The first step gives the pace, which knows nothing of a wait that has just begun.
            if size.is_some() && state.pos() > 0 {
                let left = state.eta().max(Duration::from_secs(wait.unwrap_or(0)));
                let _ = write!(out, ", {:#} left", indicatif::HumanDuration(left));
            }
            if let Some(wait) = wait {
                let _ = write!(out, ", waiting {wait} s for the budget");
            }
        };
        let count = |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            if state.pos() > 0 {
                let _ = write!(out, " {}", indicatif::HumanCount(state.pos()));
            }
        };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        self.bar.set_style(style.with_key("times", times).with_key("count", count));
        self.bar.set_message(label);
        self.bar.set_length(size.unwrap_or(u64::MAX));
        self.bar.reset();
        self.bar.enable_steady_tick(Duration::from_millis(200));
    }

    pub fn advance(&self, steps: u64) {
        self.bar.inc(steps);
    }

    /// Writes lines above the bar.
    pub fn notes(&self, lines: impl IntoIterator<Item = String>) {
        self.bar.suspend(|| lines.into_iter().for_each(note));
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    /// A pacer whose waits show here.
    pub fn pacer(&self) -> Pacer {
        let progress = self.clone();
        let show = move |event: &Event| match (event, delay(event)) {
            (Event::Wait { .. }, Some((_, wait))) if !progress.bar.is_hidden() => {
                *progress.waiting_until.lock().expect("nothing panics with the lock") = Instant::now() + wait;
            }
            (_, Some((message, _))) => progress.notes([message]),
            (_, None) => {}
        };
        Pacer::builder().max_wait(MAX_WAIT).on_event(show).build()
    }
}
