//! A server, a folder to run commands in, and workspaces to run them as.

mod run;
mod user;

use std::path::PathBuf;
use std::sync::LazyLock;

use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};

use crate::node::{ADMIN_TOKEN, Node};
pub use run::Run;
pub use user::User;

pub struct Rig {
    pub node: Node,
    folder: TempDir,
}

impl Rig {
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// With more options for `serve`.
    pub fn start_with(options: &[&str]) -> Self {
        Self { node: Node::start_with(options), folder: tempfile::tempdir().unwrap() }
    }

    /// A new workspace without limits.
    pub fn user(&self) -> User {
        self.user_on("")
    }

    /// A new workspace on a plan of its own, whose limits are given in TOML.
    pub fn user_on(&self, limits: &str) -> User {
        self.with_key("").in_new_workspace(limits)
    }

    pub fn with_key(&self, key: &str) -> User {
        User { url: self.node.url(), key: key.into(), workspace: String::new(), folder: self.folder.path().into() }
    }

    /// Runs `paceline admin` with these words.
    pub fn admin(&self, words: &str) -> Run {
        (self.with_key(""))
            .run_with(|command| command.env("PACELINE_ADMIN_TOKEN", ADMIN_TOKEN).arg("admin").args(words.split(' ')))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The names in the folder, sorted.
    pub fn files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(&self.folder).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

/// On one runtime for all tests, so that a client's connections outlive the call.
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap());
    RUNTIME.block_on(work)
}

pub fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap()
}
