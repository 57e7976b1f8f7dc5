mod list;
mod manage;

use paceline_api::{Plan, Workspace};
use paceline_core::{WorkspaceId, WorkspaceSummary};

pub(super) use self::list::list;
pub(super) use self::manage::{create, delete, restore, settings, suspend};
use super::gauge::{Gauge, Level};
use crate::app::App;
use crate::reply::Reply;

/// A workspace beside the limits of its plan.
pub(super) struct Standing {
    pub(super) workspace: Workspace,
    pub(super) plan: Plan,
    pub(super) allowance: Gauge,
    pub(super) live_keys: u64,
    /// Of its first page. Its other pages lie below.
    pub(super) path: String,
}

impl From<WorkspaceSummary> for Standing {
    fn from(WorkspaceSummary { workspace, plan, allowance, live_keys }: WorkspaceSummary) -> Self {
        Self { path: path(&workspace.id), workspace, plan, allowance: Gauge::of_allowance(&allowance), live_keys }
    }
}

impl Standing {
    pub(super) async fn of(app: &App, id: WorkspaceId) -> Reply<Self> {
        Ok(app.core.workspace_summary(id).await?.into())
    }

    pub(super) fn is_over_key_cap(&self) -> bool {
        self.plan.max_keys.is_some_and(|cap| self.live_keys > cap)
    }

    pub(super) fn is_pressed(&self) -> bool {
        !self.workspace.suspended && (self.is_over_key_cap() || self.allowance.level() != Level::Calm)
    }
}

pub(super) fn path(id: impl std::fmt::Display) -> String {
    format!("/console/workspaces/{id}")
}
