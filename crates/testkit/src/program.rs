//! Finding and running other programs.

use std::env;
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// Looks in `first`, then on the path, then in the folders that Debian leaves off a normal user's path.
pub(crate) fn find(name: &str, package: &str, first: Option<PathBuf>) -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = first.into_iter().chain(env::split_paths(&path)).chain(["/usr/sbin".into()]);
    folders
        .map(|folder| folder.join(name))
        .find(|file| file.is_file())
        .unwrap_or_else(|| panic!("this test needs `{name}`; on Debian or Ubuntu: apt-get install {package}"))
}

/// Runs a command to its successful end, and returns what it printed.
pub(crate) fn run(command: &mut Command) -> String {
    try_run(command).unwrap_or_else(|problem| panic!("{command:?} failed: {problem}"))
}

pub(crate) fn try_run(command: &mut Command) -> Result<String, String> {
    let output = command.stdin(Stdio::null()).output().map_err(|error| error.to_string())?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&[output.stdout, output.stderr].concat())) }
}
