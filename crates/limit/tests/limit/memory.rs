use std::thread;
use std::time::{Duration, Instant};

use paceline_limit::Algorithm::FixedWindow;
use paceline_limit::{Clock, MemoryStore, Quota};

use crate::{ALGORITHMS, MINUTE, quota, stopped_store};

fn await_sweep(store: &MemoryStore<u32>, keys: usize) {
    let deadline = Instant::now() + MINUTE * 2;
    while store.len() != keys {
        assert!(Instant::now() < deadline, "{} keys are still held", store.len());
        thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn keys_have_their_own_budgets_and_can_be_borrowed() {
    let store = MemoryStore::<String>::with_clock(Clock::manual());
    let quota = quota(FixedWindow, 1, MINUTE);
    for admitted in [true, false] {
        for key in 0..5_000 {
            assert_eq!(store.check(key.to_string().as_str(), &quota, 1).is_admitted(), admitted);
        }
    }
}

#[test]
fn handles_and_lookups_share_one_budget() {
    for algorithm in ALGORITHMS {
        let ((store, _), quota) = (stopped_store(), quota(algorithm, 10, MINUTE));
        assert_eq!(store.check(&0, &quota, 1).remaining(), 9);
        let (first, second) = (store.handle(0), store.handle(0));
        assert_eq!(first.check(&quota, 1).remaining(), 8);
        assert_eq!(second.check(&quota, 1).remaining(), 7);
        assert_eq!(store.check(&0, &quota, 1).remaining(), 6);
        assert_eq!(first.peek(&quota), store.peek(&0, &quota));
    }
}

#[test]
fn idle_keys_go_unaided_while_held_and_spent_ones_stay() {
    let (store, clock) = stopped_store();
    let (short, long) = (quota(FixedWindow, 5, MINUTE), quota(FixedWindow, 5, MINUTE * 2));
    let held = store.handle(0);
    assert!(store.handle(1).check(&long, 2).is_admitted());
    assert!(store.handle(2).check(&short, 2).is_admitted());
    for key in 3..30_000 {
        assert!(store.check(&key, &quota(ALGORITHMS[key as usize % 3], 5, MINUTE), 1).is_admitted());
    }
    assert_eq!(store.len(), 30_000);
    clock.advance(MINUTE * 3 / 2);
    await_sweep(&store, 2);
    assert_eq!(store.handle(1).peek(&long).remaining(), 3);
    assert!(held.check(&short, 5).is_admitted());
    assert_eq!(store.peek(&0, &short).remaining(), 0);
    drop(held);
    clock.advance(MINUTE * 3 / 2);
    await_sweep(&store, 0);
}

#[test]
fn a_stream_of_new_keys_does_not_wait_for_the_sweeper() {
    let ((store, clock), quota) = (stopped_store(), quota(FixedWindow, 5, MINUTE));
    for key in 0..100_000 {
        clock.advance(MINUTE / 1_000);
        assert!(store.check(&key, &quota, 1).is_admitted());
    }
    assert!(store.len() < 2_000, "{} keys are held for 1,000 live ones", store.len());
}

#[test]
fn racing_threads_admit_exactly_the_limit() {
    for algorithm in ALGORITHMS {
        // On the real clock, with a window so long that the bucket earns nothing meanwhile.
        let (store, quota) = (MemoryStore::new(), quota(algorithm, 5_000, Quota::MAX_WINDOW));
        let attempt = |n: &u32| match n % 3 {
            0 => store.handle(0).check(&quota, 1).is_admitted(),
            _ => store.check(&0, &quota, 1).is_admitted(),
        };
        let admitted: usize = thread::scope(|scope| {
            let racers = [(); 8].map(|()| scope.spawn(|| (1..3_000).filter(attempt).count()));
            racers.into_iter().map(|racer| racer.join().unwrap()).sum()
        });
        assert_eq!(admitted, 5_000, "{algorithm:?}");
    }
}

#[test]
fn the_advertised_wait_works_on_the_real_clock() {
    for algorithm in ALGORITHMS {
        let (store, quota) = (MemoryStore::new(), quota(algorithm, 5_000, Duration::from_millis(90)));
        let mut waits = 0;
        while waits < 3 {
            if let Some(wait) = store.check(&0, &quota, 1_000).retry_after() {
                thread::sleep(wait);
                assert!(store.check(&0, &quota, 1_000).is_admitted(), "{algorithm:?}");
                waits += 1;
            }
        }
    }
}
