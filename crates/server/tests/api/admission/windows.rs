//! When a budget comes back. Redis keeps its own time, so exact boundaries are tested in memory.

use std::time::Duration;

use serde_json::json;

use crate::rig::{Backend, TestApp, on_both, run};

on_both!(waiting_as_retry_after_says_is_enough);

async fn waiting_as_retry_after_says_is_enough(app: &TestApp) {
    for algorithm in ["fixed_window", "sliding_window", "token_bucket"] {
        let limits = json!({"rate_limit": {"requests": 1, "window_seconds": 1, "algorithm": algorithm}});
        let key = app.key_with(limits).await;
        let refused = loop {
            let answer = key.check().await;
            if answer.status == 429 {
                break answer;
            }
        };
        assert_eq!(refused.header("retry-after"), Some("1"), "{algorithm}");
        app.wait(Duration::from_secs(1)).await;
        key.check().await.expect(204);
    }
}

#[test]
fn a_fixed_window_runs_from_the_keys_first_request_and_refusals_never_move_it() {
    async fn test(app: &TestApp) {
        let key = app.key_on("free").await;
        app.advance(Duration::from_millis(17_500));
        let reset = (app.clocks.wall.now().as_second() + 61).to_string();
        key.check().await.expect(204);
        app.advance(Duration::from_secs(30));
        assert_eq!(key.spend_all().await, 2);

        for (milliseconds, wait) in [(0, "30"), (1, "30"), (29_799, "1"), (199, "1")] {
            app.advance(Duration::from_millis(milliseconds));
            let refused = key.check().await;
            assert_eq!((refused.status, refused.header("retry-after")), (429, Some(wait)));
            assert_eq!(refused.header("x-ratelimit-reset"), Some(&*reset));
        }
        app.advance(Duration::from_millis(1));
        assert_eq!(key.spend_all().await, 3);

        app.clocks.wall.advance(Duration::from_hours(1));
        assert_eq!(key.spend_all().await, 0, "the date plays no part");
    }
    run(Backend::Sqlite, |app| Box::pin(test(app)));
}

/// After one request, each step is a wait in seconds, and how many requests then pass before a 429.
async fn spends_in_steps(app: &TestApp, rate_limit: serde_json::Value, steps: &[(u64, usize)]) {
    let key = app.key_with(json!({"rate_limit": rate_limit})).await;
    key.check().await.expect(204);
    for (index, (seconds, passing)) in steps.iter().enumerate() {
        app.advance(Duration::from_secs(*seconds));
        assert_eq!(key.spend_all().await, *passing, "step {index}");
    }
}

#[test]
fn a_sliding_window_allows_no_double_burst_at_a_boundary() {
    run(Backend::Sqlite, |app| {
        let steps = &[(58, 4), (1, 0), (3, 1), (55, 0), (60, 5), (60, 5), (86_400, 5)];
        Box::pin(spends_in_steps(app, json!({"requests": 5, "algorithm": "sliding_window"}), steps))
    });
}

#[test]
fn a_token_bucket_refills_evenly_up_to_its_burst() {
    run(Backend::Sqlite, |app| {
        let steps = &[(0, 9), (9, 0), (1, 1), (30, 3), (60, 6), (86_400, 10)];
        Box::pin(spends_in_steps(app, json!({"requests": 6, "algorithm": "token_bucket", "burst": 10}), steps))
    });
}
