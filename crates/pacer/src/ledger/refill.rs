//! Learns from a run of answers what a server means by its reset.

use std::time::Duration;

use crate::headers::Policy;

const SECOND: Duration = Duration::from_secs(1);

/// Recognises a bucket whose reset is the time until it is full: there the reset grows in step with what is used.
/// A window's reset only counts down.
#[derive(Default)]
pub(super) struct Refill(Option<Fit>);

struct Fit {
    /// The range of seconds for each request that fits every answer of the run.
    pace: (f64, f64),
    /// The answers with the least and the most used, as used and reset.
    ends: [(f64, f64); 2],
    /// How often the reset was seen to move with the use.
    steps: u8,
    steady: bool,
}

impl Refill {
    /// The time until one more request is allowed, given the time until the reset.
    pub fn next_rise(&mut self, used: u64, reset: Duration) -> Duration {
        if used == 0 {
            return reset;
        }
        let point @ (used, seconds) = (used as f64, reset.as_secs_f64());
        let rounding = seconds / 50.0 + if reset.subsec_nanos() == 0 { 1.0 } else { 0.005 };
        let pace = ((seconds - rounding) / used, (seconds + rounding) / (used - 1.0));
        let Some(fit) = self.0.as_mut().filter(|fit| fit.pace.0 <= pace.1 && pace.0 <= fit.pace.1) else {
            self.0 = Some(Fit { pace, ends: [point; 2], steps: 0, steady: false });
            return reset;
        };
        fit.pace = (fit.pace.0.max(pace.0), fit.pace.1.min(pace.1));
        let [least, most] = &mut fit.ends;
        if used > most.0 && seconds > most.1 {
            (*most, fit.steps) = (point, fit.steps.saturating_add(1));
        } else if used < least.0 && seconds < least.1 {
            (*least, fit.steps) = (point, fit.steps.saturating_add(1));
        }
        fit.steady |= fit.steps >= 2 && most.1 - least.1 > 2.0 * rounding;
        if fit.steady { reset.div_f64(used) } else { reset }
    }
}

/// Most servers round a wait up to whole seconds. Some cut the fraction off, and then it ends too early.
#[derive(Default)]
pub(super) struct Rounding {
    truncates: bool,
}

impl Rounding {
    pub fn learn_from_policy(&mut self, policy: &Policy) {
        let Some(reset) = policy.reset_after.filter(|reset| reset.subsec_nanos() == 0) else {
            return;
        };
        let opens_window = policy.remaining.is_some_and(|remaining| policy.limit == Some(remaining + 1));
        if opens_window && !policy.reset_is_absolute {
            match policy.window {
                Some(window) => self.truncates = window.checked_sub(SECOND) == Some(reset),
                // Nobody chooses a window of 9 or 59 seconds.
                None => self.truncates |= reset.as_secs() % 10 == 9,
            }
        }
        if policy.remaining == Some(0) {
            self.learn_from_wait(reset);
        }
    }

    /// Only a server that truncates says "wait for no time".
    pub fn learn_from_wait(&mut self, wait: Duration) {
        self.truncates |= wait.is_zero();
    }

    /// The longest that an announced wait can really be.
    pub fn allow_for(&self, wait: Duration) -> Duration {
        if self.truncates && wait.subsec_nanos() == 0 { wait.saturating_add(SECOND) } else { wait }
    }
}
