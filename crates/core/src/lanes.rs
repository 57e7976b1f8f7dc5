//! Whose turn a database job takes, so that no kind of caller can crowd out another.

use paceline_sql::Lane;

use crate::{WebhookId, WorkspaceId};

pub(crate) const OPERATOR: Lane = Lane(0);
pub(crate) const VISITORS: Lane = Lane(-1);
pub(crate) const KEY_LOOKUPS: Lane = Lane(-2);
pub(crate) const ANYONE: Lane = Lane(-3);
pub(crate) const COUNTS: Lane = Lane(-4);
pub(crate) const MAINTENANCE: Lane = Lane(-5);

impl WorkspaceId {
    pub(crate) fn lane(self) -> Lane {
        Lane(self.0)
    }
}

impl WebhookId {
    pub(crate) fn lane(self) -> Lane {
        Lane(self.0)
    }
}
