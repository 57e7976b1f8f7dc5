//! What is sent to `decide.lua`, and what comes back.

use std::sync::LazyLock;

use bytes::{Buf, BufMut, TryGetError};
use redis::{Cmd, Script};

use crate::algorithm::fixed_window::FixedWindow;
use crate::algorithm::sliding_window::{SlidingWindow, Slot};
use crate::algorithm::token_bucket::TokenBucket;
use crate::algorithm::{Ask, Budget};
use crate::{Algorithm, Decision, Quota};

pub(super) const SOURCE: &str = include_str!("decide.lua");
pub(super) static HASH: LazyLock<String> = LazyLock::new(|| Script::new(SOURCE).get_hash().into());

const RUN_BYTES: usize = 29;
const NO_STATE: u8 = 0;

/// One caller's question.
#[derive(Clone, Debug)]
pub(super) struct Call {
    pub(super) key: Vec<u8>,
    pub(super) quota: Quota,
    pub(super) ask: Ask,
}

/// `EVAL` with the script's source, or `EVALSHA` with its hash.
pub(super) fn command(verb: &str, script: &str, calls: &[Call]) -> Cmd {
    let key_bytes: usize = calls.iter().map(|call| call.key.len()).sum();
    let mut command = Cmd::with_capacity(calls.len() + 4, key_bytes + RUN_BYTES + 64);
    command.arg(verb).arg(script).arg(calls.len());
    for call in calls {
        command.arg(call.key.as_slice());
    }
    let (mut packed, mut last) = (Vec::with_capacity(RUN_BYTES), 0);
    // Neighbours mostly ask the same of different keys, and the script then reads the question once.
    for run in calls.chunk_by(|one, next| (one.quota, one.ask) == (next.quota, next.ask)) {
        let Call { quota, ask, .. } = &run[0];
        let algorithm = match quota.algorithm() {
            Algorithm::FixedWindow => 1,
            Algorithm::SlidingWindow => 2,
            Algorithm::TokenBucket => 3,
        };
        // First the rule that a state must begin with to count, then the same in the form that the script computes on.
        packed.put_u8(algorithm);
        packed.put_u32_le(quota.window().as_millis() as u32);
        packed.put_u8(algorithm);
        packed.put_f64_le(quota.window().as_micros() as f64);
        packed.put_u32_le(quota.limit());
        packed.put_u32_le(quota.capacity());
        packed.put_u32_le(ask.cost());
        packed.put_u8(matches!(ask, Ask::Spend(_)).into());
        last += run.len() as u16;
        packed.put_u16_le(last);
    }
    command.arg(packed.as_slice());
    command
}

/// Runs each call against the state that the script found for it.
pub(super) fn decisions(calls: &[Call], mut reply: &[u8]) -> Result<Vec<Decision>, TryGetError> {
    let clock = nanos(&mut reply)?;
    let mut decisions = Vec::with_capacity(calls.len());
    for Call { quota, ask, .. } in calls {
        let (mut budget, now) = read_state(&mut reply, quota, clock)?;
        decisions.push(budget.decide(quota, *ask, now));
    }
    Ok(decisions)
}

/// A state, and the present on its own time scale.
fn read_state(reply: &mut &[u8], quota: &Quota, clock: u64) -> Result<(Budget, u64), TryGetError> {
    if reply.try_get_u8()? == NO_STATE {
        return Ok((Budget::Unused, 0));
    }
    let _window = reply.try_get_u32_le()?;
    let elapsed = clock.saturating_sub(nanos(reply)?);
    Ok(match quota.algorithm() {
        Algorithm::FixedWindow => {
            let age = nanos(reply)?;
            let window = FixedWindow { ends: nanos(reply)?, spent: reply.try_get_u32_le()? };
            (Budget::Fixed(quota.span(), window), age + elapsed)
        }
        Algorithm::SlidingWindow => {
            let (age, opened, spent) = (nanos(reply)?, nanos(reply)?, reply.try_get_u32_le()?);
            let slots = (0..reply.try_get_u8()?)
                .map(|_| Ok(Slot { expires: nanos(reply)?, spent: reply.try_get_u32_le()? }))
                .collect::<Result<_, _>>()?;
            let window = Box::new(SlidingWindow { slots, opened, spent });
            (Budget::Sliding(quota.span(), window), age + elapsed)
        }
        Algorithm::TokenBucket => {
            let (earned, owed) = (nanos(reply)?, reply.try_get_u32_le()?);
            let bucket = TokenBucket { as_of: 0, earned, owed, limit: reply.try_get_u32_le()? };
            (Budget::Bucket(quota.span(), bucket), elapsed)
        }
    })
}

/// The script counts in microseconds.
fn nanos(reply: &mut &[u8]) -> Result<u64, TryGetError> {
    Ok((reply.try_get_f64_le()? as u64).saturating_mul(1_000))
}
