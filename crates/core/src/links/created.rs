//! The answer to a create.

use foldhash::{HashMap, HashSet};
use paceline_api::{ApiError, BulkResult, ErrorCode};

use super::draft::Draft;
use super::judge::Verdict;
use super::record::Record;
use crate::Origin;

/// What became of a [`Batch`](super::Batch).
pub struct Created {
    pub(super) rows: Vec<Result<Draft, ApiError>>,
    pub(super) verdicts: Vec<Verdict>,
    pub(super) stored: Vec<Record>,
    pub(super) is_replay: bool,
    pub(super) origin: Origin,
}

impl Created {
    /// Whether these are an earlier request's results, found by its `Idempotency-Key`.
    pub fn is_replay(&self) -> bool {
        self.is_replay
    }

    /// One result a row, in order.
    pub fn into_results(self) -> impl Iterator<Item = BulkResult> {
        let Self { rows, verdicts, stored, is_replay, origin } = self;
        let mut known: HashMap<_, _> = stored.into_iter().map(|record| (record.id, record)).collect();
        let repeated: HashSet<_> = verdicts
            .iter()
            .filter(|verdict| matches!(verdict, Verdict::Existing(_)))
            .filter_map(Verdict::link)
            .collect();
        rows.into_iter().zip(verdicts).map(move |(row, verdict)| {
            let record = match (verdict, row) {
                (Verdict::Refused(conflict), _) => return BulkResult::Failed(conflict.into()),
                (Verdict::Malformed, Err(error)) => return BulkResult::Failed(error),
                (Verdict::Created(id), Ok(draft)) if !is_replay => {
                    if repeated.contains(&id) {
                        known.insert(id, draft.record.clone());
                    }
                    Some(draft.record)
                }
                _ => verdict.link().and_then(|id| known.get(&id).cloned()),
            };
            match (record.map(|record| record.into_link(&origin)), verdict) {
                (Some(link), Verdict::Created(_)) => BulkResult::Created { link },
                (Some(link), _) => BulkResult::Existing { link },
                (None, _) => BulkResult::Failed(ApiError::new(
                    ErrorCode::NotFound,
                    "The first request's link is gone. Use a new `Idempotency-Key`.",
                )),
            }
        })
    }
}
