//! A count that drops to zero when the key's own timer runs out.

use super::Meter;
use crate::Quota;

#[derive(Clone, Debug, Default)]
pub(crate) struct FixedWindow {
    pub(crate) ends: u64,
    pub(crate) spent: u32,
}

impl FixedWindow {
    #[inline]
    pub(super) fn is_whole_at(&self, time: u64) -> bool {
        time >= self.ends
    }
}

impl Meter for FixedWindow {
    #[inline]
    fn catch_up(&mut self, _: &Quota, now: u64) {
        if self.is_whole_at(now) {
            self.spent = 0;
        }
    }

    #[inline]
    fn spent(&self) -> u32 {
        self.spent
    }

    #[inline]
    fn spend(&mut self, quota: &Quota, cost: u32, now: u64) {
        if self.spent == 0 {
            self.ends = now + quota.span().nanos();
        }
        self.spent += cost;
    }

    #[inline]
    fn wait_for(&self, _: u32, quota: &Quota, now: u64) -> u64 {
        // A coarse reading can predate the window's start.
        (self.ends - now).min(quota.span().nanos())
    }
}
