//! The real binary, over real sockets on loopback.
#![cfg(feature = "server")]

use std::io::{BufRead, BufReader, Read};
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
        let mut child =
            sandbox(&format!("serve --listen 127.0.0.1:0 --json {flags}")).stdout(Stdio::piped()).spawn().unwrap();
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

#[test]
fn bots_from_this_process_and_another_play_together_until_the_server_stops() {
    let mut served = Served::start("--bots 4 --for 8s");
    let output = served.bots("--count 2 --for 60s");
    assert!(output.status.success() && text(&output.stdout).contains("2 of 2: the server shut down"), "{output:?}");
    let bots = figures(text(&output.stdout));
    assert_eq!((&bots["joined"], &bots["connected"]), (&2.into(), &0.into()));
    assert!(bots["distance_m"].as_f64() > Some(1.0) && bots["inputs_on_time"].as_f64() > Some(0.0), "{bots}");

    let log = served.rest_of_output();
    for expected in
        ["local bot 4 joined from 127.0.0.1:", "round trip", "loss in", "B/s out", "corrections", "\n  bot 2 "]
    {
        assert!(log.contains(expected), "no {expected:?} in:\n{log}");
    }
    let server = figures(&log);
    assert_eq!(server["peak_players"], 6);
    for key in ["cpu_s", "player_s", "packets_in", "packets_out", "socket_calls"] {
        assert!(server[key].as_f64() > Some(0.0), "{key}: {server}");
    }
    assert!(server["ticks"].as_u64() > server["late_ticks"].as_u64(), "{server}");
}

#[test]
fn refused_bots_say_why_and_fail() {
    let mut served = Served::start("--max-players 1 --for 120s");
    let output = served.bots("--count 2 --for 4s");
    assert!(!output.status.success() && text(&output.stdout).contains("1 of 2: the server is full"), "{output:?}");
    assert_eq!(figures(text(&output.stdout))["connected"], 1);

    served.address.replace_range(served.address.len() - 64.., &"0".repeat(64));
    let output = served.bots("--for 60s");
    assert!(!output.status.success() && text(&output.stdout).contains("someone is posing as it"), "{output:?}");
}

#[test]
fn wrong_arguments_say_what_to_write() {
    for (words, advice) in [
        ("serve --for 20", "such as 30s"),
        ("serve --listen 7450", "such as 127.0.0.1:7450"),
        ("serve --bots 5 --max-players 4", "raise that"),
        ("serve --upstream 512", "such as 512kbit"),
        ("bots localhost", "write HOST:PORT"),
        ("bots localhost:7450#abc", "64 hexadecimal digits"),
    ] {
        let output = sandbox(words).output().unwrap();
        assert!(!output.status.success() && text(&output.stderr).contains(advice), "{words}: {output:?}");
    }
}
