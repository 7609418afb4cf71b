//! The real binary, over real sockets on loopback.
#![cfg(feature = "server")]

mod commands;
mod watching;
mod worlds;

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Output, Stdio};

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

    /// Types a line on its console, and returns the first line since that has the `expected` text.
    fn type_line(&mut self, line: &str, expected: &str) -> String {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
        self.stdout.by_ref().lines().map(Result::unwrap).find(|line| line.contains(expected)).unwrap()
    }

    fn start_on(port: &str, flags: &str) -> Self {
        let mut child = sandbox(&format!("serve --listen 127.0.0.1:{port} --json {flags}"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        let invitation =
            stdout.by_ref().lines().map(Result::unwrap).find(|line| line.starts_with("Join with")).unwrap();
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
