//! What the ledger shows of itself.

use tokio::time::Instant;

use super::Ledger;
use crate::Budget;

impl Ledger {
    /// The snapshot, without what only the queue knows.
    pub fn budget(&self, now: Instant) -> Budget {
        let announced =
            self.tallies.iter().map(|tally| (tally.left.max(0).cast_unsigned(), tally.limit(), Some(tally.rises_at())));
        let counted = self.ceilings().map(|own| (own.left(self.in_flight, now), Some(own.limit), own.rises_at(now)));
        let tightest = announced.chain(counted).min_by_key(|&(left, _, rises_at)| (left, std::cmp::Reverse(rises_at)));
        Budget {
            limit: tightest.and_then(|(_, limit, _)| limit),
            remaining: tightest.map(|(left, ..)| left),
            reset_after: tightest.and_then(|(.., rises_at)| Some(rises_at? - now)),
            held_for: (now < self.held_until).then(|| self.held_until - now),
            in_flight: self.in_flight as usize,
            ..Budget::default()
        }
    }

    /// True once each time that a policy falls to a tenth of its limit.
    pub fn has_just_run_low(&mut self) -> bool {
        let low = self.tallies.iter().any(|tally| tally.left <= (tally.limit().unwrap_or(0) / 10).cast_signed());
        !std::mem::replace(&mut self.low, low) && low
    }

    /// Whether a new ledger would do as well as this one.
    pub fn is_out_of_date(&self, now: Instant) -> bool {
        now >= self.held_until
            && self.tallies.iter().all(|tally| now >= tally.rises_at())
            && self.ceilings().all(|ceiling| ceiling.rises_at(now).is_none())
    }
}
