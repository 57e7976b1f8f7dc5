//! Keeps the line moving past requests that are not being polled.
//!
//! Nobody polls the requests of a buffered stream while its consumer is busy. If the consumer is making a request of
//! its own, a line that waited for them would never move again.

use std::sync::Arc;

use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};

use super::{Queue, State};

impl Queue {
    /// The task lasts while anyone is in the line, or until its runtime ends.
    pub(super) fn start_watching(self: &Arc<Self>, state: &mut State) {
        if state.watchdog.as_ref().is_none_or(JoinHandle::is_finished) {
            state.watchdog = Some(tokio::spawn(Arc::clone(self).watch()));
        }
    }

    async fn watch(self: Arc<Self>) {
        loop {
            let overdue_at = {
                let mut state = self.state.lock();
                if Instant::now() >= state.line.overdue_at() {
                    state.line.call_the_roll();
                }
                if state.line.is_clear() {
                    state.watchdog = None;
                    return;
                }
                state.line.overdue_at()
            };
            let _ = timeout_at(overdue_at, self.hastened.notified()).await;
        }
    }

    pub(super) fn set_due(&self, state: &mut State, due: Instant) {
        if due < std::mem::replace(&mut state.line.due, due) {
            self.hastened.notify_one();
        }
    }
}
