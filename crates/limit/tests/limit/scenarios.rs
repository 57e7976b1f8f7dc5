//! Cases that other limiters have been reported to get wrong, and the edges of each promise.

use std::time::Duration;

use paceline_limit::Algorithm::{FixedWindow, SlidingWindow, TokenBucket};
use paceline_limit::{Outcome, Quota};

use crate::{ALGORITHMS, MINUTE, NANOSECOND, drain, quota, stopped_store};

#[test]
fn limits_of_one_and_two_pass_exactly_that_many() {
    for algorithm in ALGORITHMS {
        for limit in [1, 2] {
            let (store, clock) = stopped_store();
            for _ in 0..3 {
                assert_eq!(drain(&store, &quota(algorithm, limit, MINUTE)), limit, "{algorithm:?}");
                clock.advance(MINUTE);
            }
        }
    }
}

#[test]
fn a_long_rest_earns_the_capacity_and_no_more() {
    let bursty = quota(TokenBucket, 7, MINUTE).with_burst(20).unwrap();
    for quota in ALGORITHMS.map(|algorithm| quota(algorithm, 7, MINUTE)).iter().chain([&bursty]) {
        let (store, clock) = stopped_store();
        drain(&store, quota);
        clock.advance(Quota::MAX_REFILL);
        assert_eq!(drain(&store, quota), quota.capacity(), "{quota:?}");
    }
}

#[test]
fn a_lowered_limit_applies_to_what_was_spent() {
    for (algorithm, wait) in [(FixedWindow, 60), (SlidingWindow, 60), (TokenBucket, 6)] {
        let (store, _) = stopped_store();
        assert!(store.check(&0, &quota(algorithm, 100, MINUTE), 20).is_admitted());
        let refused = store.check(&0, &quota(algorithm, 10, MINUTE), 1);
        assert_eq!((refused.limit(), refused.remaining()), (10, 0));
        assert_eq!(refused.retry_after(), Some(Duration::from_secs(wait)), "{algorithm:?}");
    }
}

#[test]
fn a_raised_limit_frees_the_difference() {
    for algorithm in ALGORITHMS {
        let (store, _) = stopped_store();
        drain(&store, &quota(algorithm, 3, MINUTE));
        assert_eq!(drain(&store, &quota(algorithm, 30, MINUTE)), 27, "{algorithm:?}");
    }
}

#[test]
fn a_changed_algorithm_or_window_starts_afresh() {
    let (store, _) = stopped_store();
    for algorithm in ALGORITHMS {
        assert_eq!(drain(&store, &quota(algorithm, 5, MINUTE)), 5);
        assert_eq!(drain(&store, &quota(algorithm, 5, MINUTE * 2)), 5);
        assert_eq!(drain(&store, &quota(algorithm, 5, MINUTE)), 5);
    }
}

#[test]
fn peeks_refusals_and_free_calls_start_no_window() {
    for algorithm in ALGORITHMS {
        let ((store, clock), quota) = (stopped_store(), quota(algorithm, 1, MINUTE));
        assert_eq!(store.peek(&0, &quota).remaining(), 1);
        assert!(store.check(&0, &quota, 0).is_admitted());
        let never = store.check(&0, &quota, u32::MAX);
        assert_eq!((never.outcome(), never.retry_after()), (Outcome::NeverFits, None));
        clock.advance(MINUTE / 2);
        assert_eq!(store.check(&0, &quota, 1).reset_after(), MINUTE);
    }
}

#[test]
fn a_peek_through_another_quota_changes_nothing() {
    let ((store, _), spent) = (stopped_store(), quota(TokenBucket, 9, MINUTE));
    drain(&store, &spent);
    assert_eq!(store.peek(&0, &quota(FixedWindow, 9, MINUTE)).remaining(), 9);
    assert_eq!(store.peek(&0, &quota(TokenBucket, 2, MINUTE)).remaining(), 0);
    assert_eq!(store.peek(&0, &spent).remaining(), 0);
}

#[test]
fn only_the_fixed_window_doubles_at_a_boundary() {
    for (algorithm, expected) in [(FixedWindow, 199), (SlidingWindow, 100), (TokenBucket, 100)] {
        let ((store, clock), quota) = (stopped_store(), quota(algorithm, 100, MINUTE));
        assert!(store.check(&0, &quota, 1).is_admitted());
        clock.advance(MINUTE - NANOSECOND);
        let before = drain(&store, &quota);
        clock.advance(NANOSECOND);
        assert_eq!(before + drain(&store, &quota), expected, "{algorithm:?}");
    }
}

#[test]
fn a_sliding_window_gives_steady_overload_95_percent() {
    for (limit, tries) in [(1, 50), (33, 40), (100, 110), (100, 200), (100, 1_000), (1_000, 1_500)] {
        let ((store, clock), quota) = (stopped_store(), quota(SlidingWindow, limit, MINUTE));
        let attempt = |_: &u32| {
            clock.advance(MINUTE / tries);
            store.check(&0, &quota, 1).is_admitted()
        };
        let admitted = (0..tries * 100).filter(attempt).count() as u32;
        assert!((limit * 95..=limit * 101).contains(&admitted), "{admitted} at {limit}, {tries}");
    }
}

#[test]
fn a_bucket_does_not_drift_when_its_limit_divides_the_window_badly() {
    for (limit, window) in [(99_999_989, Duration::from_secs(1)), (99_999_989, Quota::MAX_WINDOW)] {
        let ((store, clock), quota) = (stopped_store(), quota(TokenBucket, limit, window));
        assert!(store.check(&0, &quota, limit).is_admitted());
        let take_all = |_| {
            clock.advance(window / 1_000);
            let earned = store.peek(&0, &quota).remaining();
            assert!(store.check(&0, &quota, earned).is_admitted());
            earned
        };
        assert_eq!((0..1_000).map(take_all).sum::<u32>(), limit);
    }
}
