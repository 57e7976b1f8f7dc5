//! The redirect's side of counting: it only appends to a list in memory.

use std::sync::atomic::{AtomicU64, Ordering};

use compact_str::CompactString;
use jiff::Timestamp;
use parking_lot::Mutex;
use quick_cache::sync::Cache;

use super::ClickBatch;
use super::agent::Agent;
use crate::{Core, LinkId};

/// Enough for the longest time that storing can block, at a high rate.
const MOST_WAITING: usize = 1_000_000;
const REMEMBERED_AGENTS: usize = 4_096;
const AGENT_BYTES: usize = 512;
const HOST_BYTES: usize = 253;

/// The request headers that a visit is counted by. An absent one is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Visitor<'a> {
    pub user_agent: &'a [u8],
    pub referrer: &'a [u8],
    pub country: &'a [u8],
    /// The browser is loading the link before anyone has followed it.
    pub is_prefetch: bool,
}

pub(super) struct Visit {
    pub(super) link: LinkId,
    pub(super) at: Timestamp,
    /// `None` for a bot.
    pub(super) person: Option<Person>,
}

pub(super) struct Person {
    pub(super) agent: Agent,
    pub(super) referrer: Option<CompactString>,
    pub(super) country: Option<[u8; 2]>,
}

impl Person {
    pub(super) fn country(&self) -> Option<&str> {
        str::from_utf8(self.country.as_ref()?).ok()
    }
}

pub(crate) struct Recorder {
    visits: Mutex<Vec<Visit>>,
    agents: Cache<Box<[u8]>, Option<Agent>>,
    dropped: AtomicU64,
}

impl Default for Recorder {
    fn default() -> Self {
        Self { visits: Mutex::default(), agents: Cache::new(REMEMBERED_AGENTS), dropped: AtomicU64::new(0) }
    }
}

impl Core {
    pub fn count_visit(&self, link: LinkId, visitor: Visitor<'_>, at: Timestamp) {
        let recorder = &self.recorder;
        let agent = if visitor.is_prefetch { None } else { recorder.agent(visitor.user_agent) };
        let person = agent.map(|agent| Person {
            agent,
            referrer: referrer_host(visitor.referrer),
            country: country_code(visitor.country),
        });
        let mut visits = recorder.visits.lock();
        if visits.len() < MOST_WAITING {
            visits.push(Visit { link, at, person });
        } else {
            recorder.dropped.fetch_add(1, Ordering::Relaxed);
        }
    }

    /// Visits that went uncounted, or raised no event, because the database was down until their room in memory ran out.
    pub fn dropped_visits(&self) -> u64 {
        self.recorder.dropped.load(Ordering::Relaxed)
    }
}

impl Recorder {
    fn agent(&self, user_agent: &[u8]) -> Option<Agent> {
        let user_agent = &user_agent[..user_agent.len().min(AGENT_BYTES)];
        self.agents.get(user_agent).unwrap_or_else(|| {
            let agent = Agent::of_person(&String::from_utf8_lossy(user_agent));
            self.agents.insert(user_agent.into(), agent);
            agent
        })
    }

    pub(crate) fn drain_into(&self, batch: &mut ClickBatch) {
        let visits = std::mem::take(&mut *self.visits.lock());
        self.dropped.fetch_add(batch.add(visits), Ordering::Relaxed);
    }

    pub(crate) fn waiting(&self) -> u64 {
        self.visits.lock().len() as u64
    }
}

/// Browsers send a referrer in canonical form, so its host can be cut out without the cost of parsing it.
fn referrer_host(referrer: &[u8]) -> Option<CompactString> {
    let (_, rest) = str::from_utf8(referrer).ok()?.split_once("://")?;
    let authority = rest.split(['/', '?', '#']).next()?;
    let host = authority.rsplit('@').next()?.split(':').next()?;
    let is_name = host.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'_'));
    // A referrer that is a bare address could be the visitor's own.
    let is_address = host.parse::<std::net::Ipv4Addr>().is_ok();
    (is_name && !is_address && (1..=HOST_BYTES).contains(&host.len()))
        .then(|| CompactString::from(host).to_ascii_lowercase())
}

fn country_code(header: &[u8]) -> Option<[u8; 2]> {
    let code = <[u8; 2]>::try_from(header).ok()?.map(|letter| letter.to_ascii_uppercase());
    // Proxies say XX when they do not know.
    (code.iter().all(u8::is_ascii_uppercase) && code != *b"XX").then_some(code)
}
