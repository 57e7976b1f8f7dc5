//! One subject's visits on one day.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::recorder::Person;

/// Visitors write their own `Referer`, so a day keeps only this many names apart.
const REFERRERS_PER_DAY: usize = 200;
pub(super) const OTHER: &str = "(other)";

/// The short names are the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) enum Facet {
    #[serde(rename = "r")]
    Referrer,
    #[serde(rename = "b")]
    Browser,
    #[serde(rename = "d")]
    Device,
    #[serde(rename = "c")]
    Country,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Tally {
    #[serde(rename = "p")]
    pub(super) people: u64,
    #[serde(rename = "b")]
    pub(super) bots: u64,
    /// People by facet and name, sorted. Those without a referrer or a country are not listed.
    #[serde(rename = "n")]
    pub(super) names: Vec<(Facet, CompactString, u64)>,
}

impl Tally {
    pub(super) fn count(&mut self, person: Option<&Person>) {
        let Some(person) = person else { return self.bots += 1 };
        self.people += 1;
        self.add(Facet::Browser, person.agent.browser, 1);
        self.add(Facet::Device, person.agent.device, 1);
        for (facet, name) in [(Facet::Referrer, person.referrer.as_deref()), (Facet::Country, person.country())] {
            name.into_iter().for_each(|name| self.add(facet, name, 1));
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.people += other.people;
        self.bots += other.bots;
        other.names.iter().for_each(|(facet, name, people)| self.add(*facet, name, *people));
    }

    fn add(&mut self, facet: Facet, name: &str, people: u64) {
        match self
            .names
            .binary_search_by(|(listed, listed_name, _)| (*listed, listed_name.as_str()).cmp(&(facet, name)))
        {
            Ok(index) => self.names[index].2 += people,
            Err(_) if facet == Facet::Referrer && name != OTHER && self.has_all_its_referrers() => {
                self.add(facet, OTHER, people);
            }
            Err(index) => self.names.insert(index, (facet, name.into(), people)),
        }
    }

    /// Referrers sort first.
    fn has_all_its_referrers(&self) -> bool {
        self.names.get(REFERRERS_PER_DAY - 1).is_some_and(|(facet, ..)| *facet == Facet::Referrer)
    }
}
