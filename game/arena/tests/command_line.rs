//! What the program says when it cannot play.

use std::net::UdpSocket;
use std::process::Command;

#[track_caller]
fn assert_fails(arguments: &[&str], saying: &str) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tradelane-arena"));
    let output = command.args(arguments).env_remove("DISPLAY").output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && said.contains(saying) && !said.contains("panicked"), "{said}");
}

#[test]
fn bad_arguments_are_explained() {
    assert_fails(&["--join", "nowhere"], "write HOST:PORT");
    assert_fails(&["--host", "--join", "127.0.0.1:1"], "cannot be used with");
    assert_fails(&["--bots", "8"], "--bots");
    assert_fails(&["--name", " "], "name");
}

#[test]
fn a_port_that_is_taken_is_named() {
    let taken = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    assert_fails(&["--host", &address], &format!("cannot open UDP {address}"));
}

#[test]
#[cfg(target_os = "linux")]
fn having_no_display_is_an_error() {
    assert_fails(&[], "needs a display");
}
