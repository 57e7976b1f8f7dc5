//! Clicks and usage.

use paceline_api::{ClickQuery, ClickReport, UsageQuery, UsageReport};
use reqwest::Method;

use crate::{Client, Error};

impl Client {
    /// Visits to all of the workspace's links.
    pub async fn clicks(&self, days: ClickQuery) -> Result<ClickReport, Error> {
        self.transport.call(Method::GET, &["v1", "clicks"])?.query(&days).read().await
    }

    /// Visits to one link.
    pub async fn link_clicks(&self, id: &str, days: ClickQuery) -> Result<ClickReport, Error> {
        self.transport.call(Method::GET, &["v1", "links", id, "clicks"])?.query(&days).read().await
    }

    /// Requests, refusals and peak use of each key, by hour.
    pub async fn usage(&self, query: &UsageQuery) -> Result<UsageReport, Error> {
        self.transport.call(Method::GET, &["v1", "usage"])?.query(query).read().await
    }
}
