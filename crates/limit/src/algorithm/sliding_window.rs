//! A log of admissions in which close neighbours share a slot, so that its size does not grow with the limit.
//!
//! A slot is given back one window after its latest admission. Nothing comes back early, so no window-long span holds
//! more than the limit. Nothing comes back more than a slot's width late, so steady overload gets 32/33 of it.

use std::collections::VecDeque;

use super::Meter;
use crate::Quota;

/// Slots per window. A limit up to this keeps a slot for every admission, and so loses nothing.
const SLOTS: u32 = 32;

#[derive(Clone, Debug, Default)]
pub(crate) struct SlidingWindow {
    /// Oldest first.
    pub(crate) slots: VecDeque<Slot>,
    /// When the newest slot took its first admission.
    pub(crate) opened: u64,
    pub(crate) spent: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Slot {
    pub(crate) expires: u64,
    pub(crate) spent: u32,
}

impl SlidingWindow {
    pub(super) fn is_whole_at(&self, time: u64) -> bool {
        self.slots.back().is_none_or(|newest| time >= newest.expires)
    }

    /// Whether a slot comes back by then.
    #[inline]
    pub(super) fn gains_by(&self, time: u64) -> bool {
        self.slots.front().is_some_and(|oldest| time >= oldest.expires)
    }
}

impl Meter for SlidingWindow {
    fn catch_up(&mut self, _: &Quota, now: u64) {
        while let Some(expired) = self.slots.pop_front_if(|oldest| now >= oldest.expires) {
            self.spent -= expired.spent;
        }
    }

    fn spent(&self) -> u32 {
        self.spent
    }

    fn spend(&mut self, quota: &Quota, cost: u32, now: u64) {
        let window = quota.span().nanos();
        let expires = now + window;
        let has_room = now - self.opened < window / u64::from(SLOTS);
        match self.slots.back_mut() {
            Some(newest) if has_room && quota.limit() > SLOTS => {
                *newest = Slot { expires, spent: newest.spent + cost };
            }
            _ => {
                self.slots.push_back(Slot { expires, spent: cost });
                self.opened = now;
            }
        }
        self.spent += cost;
    }

    fn wait_for(&self, level: u32, quota: &Quota, now: u64) -> u64 {
        let mut left = self.spent;
        let last_needed = self.slots.iter().find(|slot| {
            left -= slot.spent;
            left <= level
        });
        // A coarse reading can predate the slot's admission.
        last_needed.map_or(0, |slot| (slot.expires - now).min(quota.span().nanos()))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::Algorithm;
    use crate::algorithm::Ask;

    #[test]
    fn state_does_not_grow_with_the_limit() {
        let quota = Quota::new(Algorithm::SlidingWindow, 100_000_000, Duration::from_secs(1)).unwrap();
        let mut window = SlidingWindow::default();
        for step in 0..100_000 {
            assert!(window.decide(&quota, Ask::Spend(1), step * 50_000).is_admitted());
            assert!(window.slots.len() <= SLOTS as usize + 1);
        }
    }
}
