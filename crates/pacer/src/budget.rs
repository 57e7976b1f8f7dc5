//! What the pacer knows of one budget.

use std::time::Duration;

/// A snapshot of one queue: an origin and a credential. The numbers are those of its tightest policy.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Budget {
    /// Scheme, host and port.
    pub origin: String,
    /// Tells apart the credentials of one origin. Queues are numbered from 1 in order of first use.
    pub id: u64,
    /// Requests a window, if announced or configured.
    pub limit: Option<u64>,
    /// Requests left at the last answer, less those sent since.
    pub remaining: Option<u64>,
    /// The time until more is allowed, announced or assumed.
    pub reset_after: Option<Duration>,
    /// How much longer a refusal holds the queue.
    pub held_for: Option<Duration>,
    /// Requests sent and not yet answered.
    pub in_flight: usize,
    /// Requests waiting for their turn.
    pub queued: usize,
}
