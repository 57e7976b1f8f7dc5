//! The real binary, serving on a loopback port of its own.
#![allow(dead_code, reason = "each test binary uses a part")]

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub const ADMIN_TOKEN: &str = "the-admin-token-of-the-tests";

pub struct Node {
    child: Child,
    port: u16,
    options: Vec<String>,
    folder: TempDir,
}

/// The binary, with none of the caller's `PACELINE_` variables.
pub fn paceline() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_paceline"));
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("PACELINE_")) {
        command.env_remove(name);
    }
    command
}

impl Node {
    /// On a new SQLite file.
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// With more options for `serve`.
    pub fn start_with(options: &[&str]) -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), paceline_testkit::free_port());
        let options: Vec<_> = options.iter().map(ToString::to_string).collect();
        let mut node = Self { child: spawn(folder.path(), port, &options), port, options, folder };
        node.wait_until_listening();
        node
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// The SQLite file, unless the options name another database.
    pub fn database(&self) -> PathBuf {
        self.folder.path().join("paceline.db")
    }

    /// Standard error since the last start.
    pub fn log(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("stderr")).unwrap()
    }

    /// Standard output since the last start.
    pub fn output(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("stdout")).unwrap()
    }

    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// Sends a signal such as `TERM`, and waits for the end.
    pub fn stop(&mut self, signal: &str) -> ExitStatus {
        self.signal(signal);
        self.ending()
    }

    pub fn signal(&self, signal: &str) {
        paceline_testkit::signal(signal, self.pid()).unwrap();
    }

    pub fn ending(&mut self) -> ExitStatus {
        assert!(
            paceline_testkit::eventually(|| self.child.try_wait().unwrap().is_some()),
            "it runs on: {}",
            self.log()
        );
        self.child.wait().unwrap()
    }

    /// After a kill or a stop, on the same port and database.
    pub fn restart(&mut self) {
        self.child = spawn(self.folder.path(), self.port, &self.options);
        self.wait_until_listening();
    }

    fn wait_until_listening(&mut self) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !self.log().contains("Listening on") {
            let is_starting = self.child.try_wait().unwrap().is_none() && Instant::now() < deadline;
            assert!(is_starting, "the server did not start: {}", self.log());
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("The log of the server on port {}:\n{}", self.port, self.log());
        }
    }
}

fn spawn(folder: &Path, port: u16, options: &[String]) -> Child {
    paceline()
        .args(["serve", "--listen", &format!("127.0.0.1:{port}")])
        .args(options)
        .env("PACELINE_ADMIN_TOKEN", ADMIN_TOKEN)
        .current_dir(folder)
        .stdout(File::create(folder.join("stdout")).unwrap())
        .stderr(File::create(folder.join("stderr")).unwrap())
        .spawn()
        .unwrap()
}
