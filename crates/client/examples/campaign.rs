//! Makes a link for each of 25,000 readers in three requests, and prints them. Running it again makes no new link.
//!
//! ```sh
//! cargo run -p paceline-client --example campaign > readers.csv
//! ```
//!
//! It reads `PACELINE_URL` and `PACELINE_KEY`.

use std::env;
use std::io::{self, BufWriter, Write};

use paceline_client::api::{BulkResult, NewLink};
use paceline_client::{Client, Pacer};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let variable = |name| env::var(name).map_err(|_| format!("set {name}"));
    let pacer = Pacer::builder().on_event(|event| eprintln!("{event}")).build();
    let client = Client::with_pacer(&variable("PACELINE_URL")?, Some(&variable("PACELINE_KEY")?), pacer)?;

    let link = |reader| NewLink {
        external_id: Some(format!("spring-{reader}")),
        tags: Some(vec!["spring".into()]),
        ..NewLink::to("https://example.com/spring-offer")
    };
    let links: Vec<_> = (0..25_000).map(link).collect();

    let mut out = BufWriter::new(io::stdout());
    for (reader, result) in client.create_many(&links).await?.into_iter().enumerate() {
        match result {
            BulkResult::Created { link } | BulkResult::Existing { link } => {
                writeln!(out, "{reader},{}", link.short_url)?
            }
            BulkResult::Failed(refusal) => eprintln!("Reader {reader}: {refusal}"),
        }
    }
    Ok(out.flush()?)
}
