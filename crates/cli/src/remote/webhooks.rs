//! `paceline webhooks`.

use anyhow::Result;
use paceline_api::{EventType, NewWebhook};
use paceline_client::Client;

use super::output::Printer;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the workspace's webhooks
    List,
    /// Register a receiver and show its signing secret, this once
    Create {
        /// The receiver
        url: String,
        /// Any of link.created, link.clicked, budget.low and allowance.low
        #[arg(long = "event", value_name = "TYPE", value_delimiter = ',', required = true)]
        events: Vec<EventType>,
    },
    /// Remove a webhook
    Delete {
        /// The webhook's id
        webhook: String,
    },
    /// List a webhook's deliveries, newest first
    Deliveries {
        /// The webhook's id
        webhook: String,
    },
    /// Send a delivery again
    Replay {
        /// The webhook's id
        webhook: String,
        /// The delivery's id
        delivery: String,
    },
}

impl Command {
    pub async fn run(self, client: &Client, printer: Printer) -> Result<()> {
        match self {
            Self::List => printer.list(&client.webhooks().await?),
            Self::Create { url, events } => printer.one(&client.create_webhook(&NewWebhook { url, events }).await?),
            Self::Delete { webhook } => Ok(client.delete_webhook(&webhook).await?),
            Self::Deliveries { webhook } => printer.list(&client.deliveries(&webhook).await?),
            Self::Replay { webhook, delivery } => printer.one(&client.replay_delivery(&webhook, &delivery).await?),
        }
    }
}
