//! A real run. Reading, sending and writing overlap, with a few batches in memory at a time.

use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
use futures_util::{StreamExt, stream};
use paceline_api::{Allowance, ErrorCode};
use paceline_client::{Client, Error};
use tokio::sync::mpsc;
use tokio::task::{spawn, spawn_blocking};

use super::batch::{Batch, each_batch};
use super::identity::Identities;
use super::mapping::Mapping;
use super::read::Table;
use super::results::{Answered, Results};
use super::{allowance, answers, dry_run, scan};
use crate::remote::describe;
use crate::remote::output::{Destination, Format, Progress, is_closed_pipe, time};

/// The server reads one bulk of a workspace while it stores another.
const LANES: usize = 2;

pub struct Job {
    pub table: Table,
    pub mapping: Mapping,
    pub name: String,
    pub allowance: Allowance,
}

/// Why the rest of the rows are not sent.
struct Stop {
    /// For each such row's `error` cell.
    cell: &'static str,
    advice: String,
}

impl Job {
    /// Whether every row has a link.
    pub async fn run(self, client: Client, out: Destination, format: Format, progress: &Progress) -> Result<bool> {
        let Self { table, mapping, name, allowance } = self;
        let survey = scan::survey(&table, &mapping, |_| Ok(()), |_, _| {})?;
        progress.notes(dry_run::understood(&table, &mapping, &survey).map(|(name, text)| format!("{name}: {text}")));
        progress.stage("Importing", Some(table.rows));
        // Requests in flight together may be stored in either order.
        let order_matters = survey.has_rivals || allowance.remaining().is_some_and(|room| room < survey.links);

        let mut results = Results::start(out, format, &mapping.columns, table.literals.clone(), progress.clone())?;
        let (to_writer, mut answers) = mpsc::channel(1);
        let writer = spawn_blocking(move || {
            while let Some(answered) = answers.blocking_recv() {
                results.write(answered)?;
            }
            Ok(results)
        });
        let (to_sender, mut batches) = mpsc::channel(1);
        let rows = table.pass()?;
        let identities = Identities::new(&name, &mapping.columns, mapping.date_order, table.rows);
        let reader = spawn_blocking(move || {
            each_batch(rows, &mapping, identities, |batch| to_sender.blocking_send(batch).is_ok())
        });

        let stop = Arc::new(OnceLock::new());
        let mut links = 0;
        let mut sent = stream::poll_fn(move |context| batches.poll_recv(context))
            .map(|batch: Batch| {
                let earlier = links;
                links += batch.links.len() as u64;
                spawn(send(client.clone(), batch, earlier, Arc::clone(&stop)))
            })
            .buffered(if order_matters { 1 } else { LANES });
        while let Some(answered) = sent.next().await {
            if to_writer.send(answered?).await.is_err() {
                break;
            }
        }
        drop((sent, to_writer));
        reader.await??;

        let tally = match writer.await?.and_then(Results::finish) {
            // Unlike a listing, this leaves work undone.
            Err(error) if is_closed_pipe(&error) => return Ok(false),
            finished => finished?,
        };
        progress.notes([tally.to_string()]);
        if let (Some(stop), Some(line)) = (stop.get(), tally.first_unanswered) {
            bail!("stopped at line {line}, with {} rows to go. {}", tally.unanswered, stop.advice);
        }
        Ok(tally.failed == 0)
    }
}

async fn send(client: Client, batch: Batch, earlier: u64, stop: Arc<OnceLock<Stop>>) -> Answered {
    let (mut results, error) = match stop.get() {
        None => allowance::send(&client, &batch.links, earlier).await,
        Some(_) => (Vec::new(), None),
    };
    answers::review(&batch.links, &mut results);
    if let Some(error) = error {
        stop.get_or_init(|| Stop::from(error));
    }
    Answered { rows: batch.rows, results, excuse: stop.get().map_or("", |stop| stop.cell) }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        let again = "run the same command again: it makes only the missing links";
        match error {
            Error::Api(refusal) if refusal.error == ErrorCode::LinkAllowance => {
                let (limit, reset) = (refusal.limit.unwrap_or(0), refusal.resets_at.map(time).unwrap_or_default());
                Self {
                    cell: "link_allowance: The month's allowance ran out before this row.",
                    advice: format!(
                        "The month's allowance of {limit} links is used up. After {reset}, or on a larger plan, {again}"
                    ),
                }
            }
            error => Self {
                cell: "interrupted: The import stopped before this row was answered. Run it again.",
                advice: format!("The cause: {}. When that is mended, {again}", describe(&error.into())),
            },
        }
    }
}
