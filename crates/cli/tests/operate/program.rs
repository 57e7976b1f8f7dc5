//! Runs of the program that end by themselves.

use std::path::Path;
use std::process::{Output, Stdio};

use paceline_testkit::{eventually, free_port};

use crate::node::paceline;

pub fn run(arguments: &[&str]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let mut command = paceline();
    command.args(arguments).env("PACELINE_LISTEN", format!("127.0.0.1:{}", free_port())).current_dir(folder.path());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    if !eventually(|| child.try_wait().unwrap().is_some()) {
        child.kill().unwrap();
    }
    child.wait_with_output().unwrap()
}

/// What a run that must succeed says on standard error.
#[track_caller]
pub fn succeeds(arguments: &[&str]) -> String {
    let output = run(arguments);
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{arguments:?}: {said}");
    said
}

/// The one line of a run that must fail, which must hold each of `words`.
#[track_caller]
pub fn fails_saying(arguments: &[&str], words: &[&str]) -> String {
    let output = run(arguments);
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(matches!(output.status.code(), Some(1 | 2)), "{arguments:?} ended with {}: {said}", output.status);
    let lines: Vec<_> = said.lines().filter(|line| !line.is_empty() && !line.contains("try '--help'")).collect();
    assert!(output.stdout.is_empty() && lines.len() == 1, "{arguments:?}: {said}");
    assert!(words.iter().all(|word| lines[0].contains(word)), "{arguments:?}: {said}");
    lines[0].to_owned()
}

pub fn name(path: &Path) -> &str {
    path.to_str().unwrap()
}
