//! A child process that serves until it is stopped.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::program::{find, try_run};

/// Generous, since tests may share a busy machine.
const PATIENCE: Duration = Duration::from_mins(1);

pub(crate) struct Server {
    command: Command,
    log: PathBuf,
    stop_signal: &'static str,
    child: Option<Child>,
}

impl Server {
    pub(crate) fn new(mut command: Command, folder: &Path, stop_signal: &'static str) -> Self {
        let log = folder.join("server.log");
        let file = File::options().create(true).append(true).open(&log).expect("the log opens");
        let copy = file.try_clone().expect("the log opens twice");
        command.current_dir(folder).stdin(Stdio::null()).stdout(file).stderr(copy);
        Self { command, log, stop_signal, child: None }
    }

    /// Stops the server if it runs, starts it, and waits until it is `ready`.
    pub(crate) fn restart(&mut self, ready: impl Fn() -> bool) {
        self.stop();
        let child = self.command.spawn();
        let child = child.unwrap_or_else(|error| panic!("{:?} did not start: {error}", self.command));
        let child = self.child.insert(child);
        let mut exited = false;
        let settled = eventually(|| {
            exited = !matches!(child.try_wait(), Ok(None));
            exited || ready()
        });
        assert!(settled && !exited, "{:?} did not come up:\n{}", self.command, self.log());
    }

    pub(crate) fn stop(&mut self) {
        if self.child.as_mut().is_some_and(|child| matches!(child.try_wait(), Ok(None))) {
            self.signal(self.stop_signal);
        }
        if let Some(mut child) = self.child.take() {
            child.wait().expect("a child can be waited for");
        }
    }

    pub(crate) fn signal(&self, name: &str) {
        signal(name, self.id()).expect("a child can be signalled");
    }

    pub(crate) fn freeze_with_children(&self) -> Frozen {
        let mut pgrep = Command::new(find("pgrep", "procps", None));
        // The parent goes first, so that it starts no more children and their ids stay theirs.
        self.signal("STOP");
        let children = try_run(pgrep.args(["-P", &self.id().to_string()]));
        let children: Vec<u32> = children.unwrap_or_default().lines().map(|id| id.parse().unwrap()).collect();
        children.iter().for_each(|child| drop(signal("STOP", *child)));
        Frozen(children.into_iter().chain([self.id()]).collect())
    }

    fn id(&self) -> u32 {
        self.child.as_ref().expect("the server is running").id()
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Suspended processes, which carry on when this is dropped.
#[must_use]
pub struct Frozen(Vec<u32>);

impl Drop for Frozen {
    fn drop(&mut self) {
        self.0.iter().for_each(|id| drop(signal("CONT", *id)));
    }
}

/// Sends a signal such as `TERM` to a process.
pub fn signal(name: &str, id: u32) -> Result<(), String> {
    // The shell's own `kill` is there even where procps is not installed.
    try_run(Command::new("sh").args(["-c", &format!("kill -s {name} {id}")])).map(drop)
}

pub(crate) fn private_folder() -> TempDir {
    TempDir::with_prefix("paceline-test-").expect("the temporary folder is writable")
}

/// Whether `condition` came to hold within a minute.
#[must_use]
pub fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        if Instant::now() > deadline {
            return false;
        }
        thread::sleep(Duration::from_millis(15));
    }
    true
}
