//! Visits on their way to the database.

use std::collections::BTreeMap;

use foldhash::HashMap;
use paceline_api::EventType;
use paceline_sql::Tx;

use super::recorder::Visit;
use super::tally::Tally;
use super::{day_of, queries};
use crate::webhooks::Subscribers;
use crate::{LinkId, Origin, Result, WorkspaceId, links};

/// While the database is down, a batch grows up to these.
const MOST_NAMES: usize = 1_000_000;
const MOST_EVENTS: usize = 500_000;

#[derive(Default)]
pub(crate) struct ClickBatch {
    /// By day and subject.
    tallies: HashMap<(i64, LinkId), Tally>,
    /// The tallies and the names in them, as a measure of their memory.
    names: usize,
    visits: u64,
    by_people: BTreeMap<WorkspaceId, Vec<Visit>>,
    events: usize,
}

#[derive(serde::Serialize)]
struct LinkClicked<'a> {
    link_id: LinkId,
    short_url: &'a str,
    external_id: Option<&'a str>,
    referrer: Option<&'a str>,
    browser: &'a str,
    device: &'a str,
    country: Option<&'a str>,
}

impl ClickBatch {
    pub(crate) fn visits(&self) -> u64 {
        self.visits
    }

    /// Returns how many visits it had no room for, as counts or as events.
    pub(super) fn add(&mut self, visits: Vec<Visit>) -> u64 {
        let mut dropped = 0;
        for visit in visits {
            let (day, workspace) = (day_of(visit.at), visit.link.workspace());
            if self.names >= MOST_NAMES {
                dropped += 1;
                continue;
            }
            self.visits += 1;
            for subject in [visit.link, workspace.link(0)] {
                let tally = self.tallies.entry((day, subject)).or_insert_with(|| {
                    self.names += 1;
                    Tally::default()
                });
                let names_before = tally.names.len();
                tally.count(visit.person.as_ref());
                self.names += tally.names.len() - names_before;
            }
            if visit.person.is_some() && self.events >= MOST_EVENTS {
                dropped += 1;
            } else if visit.person.is_some() {
                self.events += 1;
                self.by_people.entry(workspace).or_default().push(visit);
            }
        }
        dropped
    }

    pub(crate) fn store(&self, tx: &mut Tx<'_>, origin: &Origin) -> Result<()> {
        let mut tallies: Vec<_> = self.tallies.iter().map(|((day, subject), tally)| (*day, *subject, tally)).collect();
        tallies.sort_unstable_by_key(|(day, subject, _)| (*day, *subject));
        for of_one_day in tallies.chunk_by(|one, next| one.0 == next.0) {
            queries::add_to_day(tx, of_one_day)?;
        }
        self.by_people.iter().try_for_each(|(workspace, visits)| emit(tx, *workspace, visits, origin))
    }
}

fn emit(tx: &mut Tx<'_>, workspace: WorkspaceId, visits: &[Visit], origin: &Origin) -> Result<()> {
    let subscribers = Subscribers::of(tx, workspace)?;
    if !subscribers.want(EventType::LinkClicked) {
        return Ok(());
    }
    let links = links::by_ids(tx, visits.iter().map(|visit| visit.link).collect())?;
    let links: HashMap<_, _> = links
        .into_iter()
        .map(|link| (link.id, (origin.short_url(&link.domain, &link.slug), link.external_id)))
        .collect();
    let events = visits.iter().filter_map(|visit| {
        let (person, (short_url, external_id)) = (visit.person.as_ref()?, links.get(&visit.link)?);
        let event = LinkClicked {
            link_id: visit.link,
            short_url,
            external_id: external_id.as_deref(),
            referrer: person.referrer.as_deref(),
            browser: person.agent.browser,
            device: person.agent.device,
            country: person.country(),
        };
        Some((visit.at, event))
    });
    subscribers.emit(tx, EventType::LinkClicked, events)
}
