//! Hosting and joining.

use super::*;

#[test]
fn bots_from_this_process_and_another_play_together_until_the_server_stops() {
    let mut served = Served::start("--bots 4 --for 8s");
    let output = served.bots("--count 2 --for 60s");
    assert!(output.status.success() && text(&output.stdout).contains("2 of 2: the server shut down"), "{output:?}");
    let bots = figures(text(&output.stdout));
    assert_eq!((&bots["joined"], &bots["connected"]), (&2.into(), &0.into()));
    assert!(bots["distance_m"].as_f64() > Some(1.0) && bots["inputs_on_time"].as_f64() > Some(0.0), "{bots}");

    let log = served.rest_of_output();
    assert!(log.contains(" joined from 127.0.0.1:"), "{log}");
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
        ("bots localhost:port", "write HOST:PORT"),
        ("bots localhost:7450#abc", "64 hexadecimal digits"),
    ] {
        let output = sandbox(words).output().unwrap();
        assert!(!output.status.success() && text(&output.stderr).contains(advice), "{words}: {output:?}");
    }
}
