//! The pacer's settings.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::{Event, Pacer};

const DEFAULT_MAX_WAIT: Duration = Duration::from_secs(300);

/// Configures a [`Pacer`]. Every setting has a default that suits most APIs.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder(Settings);

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub attempts: u32,
    max_wait: Option<Duration>,
    pub window: Duration,
    pub limit: Option<u64>,
    pub even_spacing: bool,
    pub queue_size: usize,
    pub client_follows_redirects: bool,
    hook: Option<Hook>,
}

#[derive(Clone)]
struct Hook(Arc<dyn Fn(&Event) + Send + Sync>);

impl Builder {
    /// How many times a request may be sent, the first included. The default is 5; 1 turns retries off.
    pub fn attempts(mut self, attempts: u32) -> Self {
        self.0.attempts = attempts.max(1);
        self
    }

    /// The longest single wait for a reset or a retry. A longer one is [`Error::WaitTooLong`](crate::Error), at once.
    /// The default is 5 minutes, or the [window](Self::window) if that is longer.
    ///
    /// A request far back in the queue may sit through several waits. To bound its total time, wrap the call in
    /// `tokio::time::timeout`: a request that is dropped while it waits spends nothing.
    pub fn max_wait(mut self, max_wait: Duration) -> Self {
        self.0.max_wait = Some(max_wait);
        self
    }

    /// The window to assume when an API announces neither its reset nor its window, and the window of
    /// [`limit`](Self::limit). The default is 60 s.
    pub fn window(mut self, window: Duration) -> Self {
        self.0.window = window;
        self
    }

    /// Send at most this many requests (at least 1) in any [window](Self::window), for each origin and credential.
    /// It is meant for APIs that announce nothing. Where headers announce a budget too, both hold.
    pub fn limit(mut self, requests: u64) -> Self {
        self.0.limit = Some(requests.max(1));
        self
    }

    /// Spread requests over the window. By default what is left is spent at once.
    pub fn even_spacing(mut self, even_spacing: bool) -> Self {
        self.0.even_spacing = even_spacing;
        self
    }

    /// How many requests may wait for one budget. One more is [`Error::QueueFull`](crate::Error). The default is
    /// 100,000.
    pub fn queue_size(mut self, requests: usize) -> Self {
        self.0.queue_size = requests;
        self
    }

    /// Say `false` if the client was built with `redirect::Policy::none()`.
    ///
    /// Otherwise a failure to connect may come from a redirect's target, after the request has done its work. So a
    /// `POST` is resent only if a bare `OPTIONS` request cannot reach its URL either.
    pub fn client_follows_redirects(mut self, follows: bool) -> Self {
        self.0.client_follows_redirects = follows;
        self
    }

    /// Calls `hook` for low budgets, waits and retries. It runs on the requesting task, so it should not block.
    pub fn on_event(mut self, hook: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.0.hook = Some(Hook(Arc::new(hook)));
        self
    }

    /// Makes the pacer.
    pub fn build(self) -> Pacer {
        Pacer::with_settings(self.0)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            attempts: 5,
            max_wait: None,
            window: Duration::from_secs(60),
            limit: None,
            even_spacing: false,
            queue_size: 100_000,
            client_follows_redirects: true,
            hook: None,
        }
    }
}

impl Settings {
    pub fn max_wait(&self) -> Duration {
        self.max_wait.unwrap_or(DEFAULT_MAX_WAIT.max(self.window))
    }

    pub fn emit(&self, event: &Event) {
        match event {
            Event::Retry { .. } => tracing::info!(queue = event.budget().id, "{event}"),
            _ => tracing::debug!(queue = event.budget().id, "{event}"),
        }
        if let Some(Hook(hook)) = &self.hook {
            hook(event);
        }
    }
}

impl fmt::Debug for Hook {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Hook")
    }
}
