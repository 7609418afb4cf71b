//! The real binary, over real sockets on loopback.
#![cfg(feature = "server")]

mod backups;
#[cfg(all(feature = "fleet", unix))]
mod chaos;
mod commands;
mod durability;
#[cfg(all(feature = "fleet", unix))]
mod fleet;
mod large_worlds;
mod operating;
mod released;
mod restarts;
mod watching;
mod worlds;

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Output, Stdio};
use std::time::Duration;

use serde_json::Value;

fn sandbox(words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tradelane-sandbox"));
    command.args(words.split(' '));
    command
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

fn figures(stdout: &str) -> Value {
    serde_json::from_str(stdout.lines().last().unwrap()).unwrap()
}

/// A line of the log without its time and its level. A reply has neither.
fn message_in(line: &str) -> &str {
    line.split_once("Z ").filter(|(time, _)| time.len() == 26).and_then(|(_, rest)| rest.get(6..)).unwrap_or(line)
}

fn get(address: &str, path: &str) -> String {
    let (mut stream, mut response) = (std::net::TcpStream::connect(address).unwrap(), String::new());
    write!(stream, "GET {path} HTTP/1.0\r\n\r\n").and(stream.read_to_string(&mut response)).unwrap();
    response
}

#[track_caller]
fn fails_with(words: &str, cause: &str) {
    let output = sandbox(words).output().unwrap();
    assert!(!output.status.success() && text(&output.stderr).contains(cause), "{words}: {output:?}");
}

/// Runs the program after some shell commands. Every shell then counts a file's size in blocks of 512 bytes.
#[cfg(unix)]
fn sandbox_after(script: &str, words: &str) -> Command {
    let (program, mut shell) = (sandbox(words), Command::new("sh"));
    shell.env("POSIXLY_CORRECT", "1").args(["-c", &format!("{script}; exec \"$@\""), "sh"]);
    shell.arg(program.get_program()).args(program.get_args());
    shell
}

fn copy_folder(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() { copy_folder(&from, &to) } else { _ = std::fs::copy(from, to).unwrap() }
    }
}

fn folder() -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    // Only the last part of its path is used, as the rest may have spaces.
    std::env::set_current_dir(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let name = folder.path().file_name().unwrap().to_str().unwrap().into();
    (folder, name)
}

#[track_caller]
fn check(world: &str) -> Value {
    let output = sandbox(&format!("check {world} --json")).output().unwrap();
    let audit = figures(text(&output.stdout));
    assert!(output.status.success() && audit["ok"] == true, "{output:?}");
    audit
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/saves").join(name)
}

/// Compares a player in `check`'s figures with a bot's arrival.
#[track_caller]
fn assert_arrived_as_saved(saved: &Value, found: &Value) {
    let position = |player: &Value| serde_json::from_value::<Option<[f64; 3]>>(player["position"].clone()).unwrap();
    // One that was saved in the air has begun to fall, and one that was dead starts at the spawn.
    let is_placed = position(saved)
        .zip(position(found))
        .is_none_or(|(a, b)| (a[0] - b[0]).hypot(a[2] - b[2]) < 0.01 && a[1] >= b[1] - 0.01);
    // The released version's figures have no credits.
    let has_credits = found["credits"].as_u64() == Some(saved["credits"].as_u64().unwrap_or(0));
    assert!(is_placed && has_credits && found["items"] == saved["items"], "{saved} {found}");
}

struct Served {
    child: Child,
    stdout: BufReader<ChildStdout>,
    /// With its key.
    address: String,
}

impl Served {
    fn start(flags: &str) -> Self {
        Self::start_on("0", flags)
    }

    /// Types a line on its console, and returns the first reply or logged message since that has the `expected` text.
    fn type_line(&mut self, line: &str, expected: &str) -> String {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
        let mut lines = self.stdout.by_ref().lines().map(|line| message_in(&line.unwrap()).to_owned());
        lines.find(|line| line.contains(expected) && !line.starts_with("The console runs")).unwrap()
    }

    fn start_on(port: &str, flags: &str) -> Self {
        Self::spawn(sandbox(&format!("serve --listen 127.0.0.1:{port} --json {flags}")))
    }

    fn spawn(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        let invitation = stdout.by_ref().lines().map(Result::unwrap).find(|line| line.contains("Join with")).unwrap();
        Self { child, stdout, address: invitation.rsplit(' ').next().unwrap().into() }
    }

    fn bots(&self, flags: &str) -> Output {
        sandbox(&format!("bots {} --json {flags}", self.address)).output().unwrap()
    }

    fn rest_of_output(&mut self) -> String {
        let mut rest = String::new();
        self.stdout.read_to_string(&mut rest).unwrap();
        assert!(self.child.wait().unwrap().success());
        rest
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        _ = (self.child.kill(), self.child.wait());
    }
}
