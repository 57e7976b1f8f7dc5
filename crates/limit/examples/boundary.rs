//! What each algorithm admits around the end of a window, at 100 requests a minute.

use std::time::Duration;

use paceline_limit::{Algorithm, Clock, MemoryStore, Quota, QuotaError};

fn main() -> Result<(), QuotaError> {
    let clock = Clock::manual();
    let store = MemoryStore::with_clock(clock.clone());
    println!("second  sent  fixed_window  sliding_window  token_bucket");
    let mut previous = 0;
    for (second, sent) in [(0, 1), (59, 150), (60, 150), (90, 150), (120, 150)] {
        clock.advance(Duration::from_secs(second - previous));
        previous = second;
        let admitted = |algorithm| {
            let quota = Quota::new(algorithm, 100, Duration::from_secs(60))?;
            Ok((0..sent).filter(|_| store.check(&algorithm, &quota, 1).is_admitted()).count())
        };
        println!(
            "{second:6}  {sent:4}  {:12}  {:14}  {:12}",
            admitted(Algorithm::FixedWindow)?,
            admitted(Algorithm::SlidingWindow)?,
            admitted(Algorithm::TokenBucket)?,
        );
    }
    Ok(())
}
