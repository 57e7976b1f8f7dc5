//! Webhooks and their deliveries.

use paceline_api::{CreatedWebhook, Delivery, DeliveryList, NewWebhook, Webhook, WebhookList};
use reqwest::Method;

use crate::{Client, Error};

impl Client {
    /// The workspace's webhooks, without their secrets.
    pub async fn webhooks(&self) -> Result<Vec<Webhook>, Error> {
        Ok(self.transport.call(Method::GET, &["v1", "webhooks"])?.read::<WebhookList>().await?.webhooks)
    }

    /// Registers a receiver. The signing secret is shown only this once.
    pub async fn create_webhook(&self, webhook: &NewWebhook) -> Result<CreatedWebhook, Error> {
        self.transport.call(Method::POST, &["v1", "webhooks"])?.json(webhook).read().await
    }

    /// Removes a webhook.
    pub async fn delete_webhook(&self, id: &str) -> Result<(), Error> {
        self.transport.call(Method::DELETE, &["v1", "webhooks", id])?.done().await
    }

    /// A webhook's delivery log, newest first.
    pub async fn deliveries(&self, webhook_id: &str) -> Result<Vec<Delivery>, Error> {
        let call = self.transport.call(Method::GET, &["v1", "webhooks", webhook_id, "deliveries"])?;
        Ok(call.read::<DeliveryList>().await?.deliveries)
    }

    /// Queues a delivery to be sent again.
    pub async fn replay_delivery(&self, webhook_id: &str, delivery_id: &str) -> Result<Delivery, Error> {
        let path = ["v1", "webhooks", webhook_id, "deliveries", delivery_id, "replay"];
        self.transport.call(Method::POST, &path)?.read().await
    }
}
