//! Which server to call, and as whom.

use std::time::Duration;

use anyhow::{Context, Result};
use paceline_client::{Admin, Client, Event, Pacer};

use super::output::{Printer, note};

/// A person at a prompt would sooner hear of a dead server than sit through the pacer's five attempts.
const PROMPT_ATTEMPTS: u32 = 3;

#[derive(clap::Args)]
pub struct Server {
    /// The server's address
    #[arg(long, global = true, value_name = "URL", env = "PACELINE_URL", hide_env_values = true)]
    #[arg(default_value = "http://127.0.0.1:8080", help_heading = "Connection")]
    server: String,
}

#[derive(clap::Args)]
pub struct Caller {
    #[command(flatten)]
    server: Server,
    /// The API key. Prefer the variable, since other users can see a command's arguments
    #[arg(long, global = true, env = "PACELINE_KEY", hide_env_values = true, help_heading = "Connection")]
    key: Option<String>,
}

#[derive(clap::Args)]
pub struct Operator {
    #[command(flatten)]
    server: Server,
    /// The admin token. Prefer the variable, since other users can see a command's arguments
    #[arg(long, global = true, value_name = "TOKEN", env = "PACELINE_ADMIN_TOKEN", hide_env_values = true)]
    #[arg(help_heading = "Connection")]
    admin_token: Option<String>,
}

#[derive(clap::Args)]
pub struct AsKey<C: clap::Subcommand> {
    #[command(subcommand)]
    pub command: C,
    #[command(flatten)]
    pub printer: Printer,
    #[command(flatten)]
    pub caller: Caller,
}

#[derive(clap::Args)]
pub struct AsAdmin<C: clap::Subcommand> {
    #[command(subcommand)]
    pub command: C,
    #[command(flatten)]
    pub printer: Printer,
    #[command(flatten)]
    pub operator: Operator,
}

impl Server {
    pub fn anonymous(&self) -> Result<Client> {
        Ok(Client::with_pacer(&self.server, None, prompt_pacer())?)
    }
}

impl Caller {
    pub fn client(&self) -> Result<Client> {
        self.client_with(prompt_pacer())
    }

    pub fn client_with(&self, pacer: Pacer) -> Result<Client> {
        let key = given(&self.key).context("set PACELINE_KEY to an API key")?;
        Ok(Client::with_pacer(&self.server.server, Some(key), pacer)?)
    }
}

impl Operator {
    pub fn admin(&self) -> Result<Admin> {
        let token = given(&self.admin_token).context("set PACELINE_ADMIN_TOKEN to the admin token")?;
        Ok(Admin::with_pacer(&self.server.server, token, prompt_pacer())?)
    }
}

fn given(secret: &Option<String>) -> Option<&str> {
    secret.as_deref().filter(|secret| !secret.trim().is_empty())
}

fn prompt_pacer() -> Pacer {
    let tell = |event: &Event| delay(event).into_iter().for_each(|(message, _)| note(message));
    Pacer::builder().attempts(PROMPT_ATTEMPTS).on_event(tell).build()
}

/// Words for a delay that a person would notice, and its length.
pub fn delay(event: &Event) -> Option<(String, Duration)> {
    let (reason, wait) = match event {
        Event::Wait { wait, .. } => ("The key's budget is spent".into(), *wait),
        Event::Retry { cause, wait, .. } => (format!("Got {cause}"), *wait),
        _ => return None,
    };
    (wait >= Duration::from_secs(1)).then(|| (format!("{reason}: waiting {:.0} s.", wait.as_secs_f64()), wait))
}
