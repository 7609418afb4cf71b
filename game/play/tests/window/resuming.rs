//! A person plays on through a crash and a restart of a dedicated server, with no click.

use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use crate::desk::{Desk, Process};
use crate::{take_turn, until};

/// Has a copy of this test be the server, with these arguments, one a line.
const SERVE: &str = "TEST_SERVER_ARGUMENTS";

fn logged(log: &Receiver<String>, words: &str) -> Option<String> {
    std::iter::from_fn(|| log.recv_timeout(Duration::from_secs(2)).ok()).find(|line| line.contains(words))
}

#[test]
fn a_person_plays_on_through_a_kill_and_a_clean_restart_with_no_click() {
    if let Ok(arguments) = std::env::var(SERVE) {
        return assert_eq!(tradelane_sandbox::run_with(arguments.lines()), ExitCode::SUCCESS);
    }
    let (_turn, folder) = (take_turn(), tempfile::tempdir().unwrap());
    let serve = |address: &str| {
        let arguments = format!(
            "sandbox\nserve\n--for=200s\n--listen={address}\n--world={}",
            folder.path().join("world").display()
        );
        let mut copy = Command::new(std::env::current_exe().unwrap());
        copy.args(["--exact", std::thread::current().name().unwrap()]).env(SERVE, arguments).stdin(Stdio::null());
        let ((server, lines), (line, log)) = (Process::start(&mut copy), channel());
        std::thread::spawn(move || lines.map_while(Result::ok).try_for_each(|text| line.send(text)));
        (server, log)
    };
    let (server, log) = serve("127.0.0.1:0");
    let invitation = until("the server starts", || logged(&log, "Join with"));
    let address = invitation.rsplit([' ', '#']).nth(1).unwrap();
    let desk = Desk::open(folder.path(), &["--join", address, "--name", "Ada"]);
    // Chat opens only in the world, so a line that the server hears shows that the person is playing.
    let plays = |log: &Receiver<String>| {
        until("Ada joins", || logged(log, "Ada joined"));
        until("Ada is in the world", || {
            desk.send("key t sleep 0.5 key h i sleep 0.5 key Return");
            logged(log, "<Ada> ")
        });
    };
    plays(&log);

    drop(server);
    let (mut server, log) = serve(address);
    plays(&log);

    assert!(server.terminate());
    desk.wait_for("Reconnecting");
    let (_server, log) = serve(address);
    plays(&log);
}
