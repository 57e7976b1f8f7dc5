//! The floor for creating links: SQLite alone, at full durability, with a unique slug and nothing else.
//!
//! `bare FILE ROWS COMMITS` adds ROWS rows in each of COMMITS transactions, and prints the milliseconds of the inserts
//! and commits.

use std::time::{Duration, Instant};

use rand::distr::{Alphanumeric, SampleString};
use rusqlite::Connection;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [file, rows, commits] = &arguments[..] else {
        eprintln!("run this through `scripts/bench create`");
        return Ok(());
    };
    let (rows, commits): (usize, usize) = (rows.parse()?, commits.parse()?);
    let mut database = Connection::open(file)?;
    database.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
        CREATE TABLE IF NOT EXISTS links (id INTEGER PRIMARY KEY, slug TEXT NOT NULL UNIQUE, url TEXT NOT NULL)",
    )?;
    let random = |length| Alphanumeric.sample_string(&mut rand::rng(), length);
    let mut took = Duration::ZERO;
    for _ in 0..commits {
        let link = |_| (random(7), format!("https://www.example.com/spring/sale?ref={}", random(12)));
        let (links, started): (Vec<_>, _) = ((0..rows).map(link).collect(), Instant::now());
        let transaction = database.transaction()?;
        let mut insert = transaction.prepare_cached("INSERT OR IGNORE INTO links (slug, url) VALUES (?1, ?2)")?;
        links.iter().try_for_each(|(slug, url)| insert.execute((slug, url)).map(drop))?;
        drop(insert);
        transaction.commit()?;
        took += started.elapsed();
    }
    println!("{}", took.as_secs_f64() * 1e3);
    Ok(())
}
