//! A child process that serves until it is stopped.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::program::try_run;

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
        let id = self.child.as_ref().expect("the server is running").id();
        // The shell's own `kill` is there even where procps is not installed.
        let sent = try_run(Command::new("sh").args(["-c", &format!("kill -s {name} {id}")]));
        sent.expect("a child can be signalled");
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

pub(crate) fn private_folder() -> TempDir {
    TempDir::with_prefix("paceline-test-").expect("the temporary folder is writable")
}

/// Whether `condition` came to hold in time.
pub(crate) fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        if Instant::now() > deadline {
            return false;
        }
        thread::sleep(Duration::from_millis(15));
    }
    true
}
