//! What an operator does: the control socket, logs, the environment, limits by address, and a full disk.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;

use super::*;

#[test]
fn console_commands_reach_a_running_server_through_a_socket_that_only_its_user_can_open() {
    let (_kept, folder) = folder();
    // A socket's own path could not be this long.
    let world = format!("{folder}/{}", "w".repeat(if cfg!(target_os = "linux") { 150 } else { 1 }));
    let console = |words: &str| sandbox(&format!("console {world} {words}")).output().unwrap();
    let mut served = Served::start(&format!("--world {world} --for 60s --bots 1 --view 1"));
    let name = served.type_line("", " joined from").split(' ').next().unwrap().to_owned();
    assert_eq!(text(&console(&format!("op {name}")).stdout), format!("{name} has the permission `op`\n"));
    fails_with(&format!("console {world} teleport nobody -1 2 3"), "nobody is not in the game");
    assert_eq!(Path::new(&world).join("control").metadata().unwrap().permissions().mode() & 0o777, 0o700);

    let mut script = sandbox(&format!("console {world}")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    script.stdin.take().unwrap().write_all("\u{feff}save\r\n\r\nsvae\r\nstop".as_bytes()).unwrap();
    let output = script.wait_with_output().unwrap();
    assert!(
        !output.status.success()
            && text(&output.stdout) == "Saved\nthere is no command /svae: /help lists them\nStopping\n",
        "{output:?}"
    );
    assert!(served.rest_of_output().contains(&format!("The console runs op {name}")));
    fails_with(&format!("console {world} help"), "no server");
}

#[test]
fn a_redirected_log_is_events_with_times_and_no_table_as_text_or_as_json() {
    let log_of = |flags: &str| {
        let output =
            sandbox(&format!("serve --listen 127.0.0.1:0 --bots 1 --view 1 --for 3s {flags}")).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    let (plain, json) = (log_of("--log-level info"), log_of("--log-format json"));
    assert!(
        plain.contains(" joined from") && plain.lines().all(|line| line.starts_with("20") && message_in(line) != line),
        "{plain}"
    );
    let events = Vec::from_iter(json.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    assert!(events.iter().all(|event| event["timestamp"].is_string() && event["message"].is_string()), "{json}");
    assert!(
        events.iter().any(|event| event["host.event"] == "joined" && event["host.address"] == "127.0.0.1"),
        "{json}"
    );
}

#[test]
fn a_variable_overrides_the_file_and_a_flag_overrides_both() {
    let (_kept, world) = folder();
    std::fs::write(format!("{world}/config.toml"), "max_players = 1\nhttp = \"127.0.0.1:0\"").unwrap();
    let serve = |variable: &str, value: &str, flags: &str| {
        let words = format!("serve --listen 127.0.0.1:0 --for 1ms --world {world} {flags}");
        let output = sandbox(&words).env(format!("TRADELANE_SANDBOX_{variable}"), value).output().unwrap();
        format!("{}{}", text(&output.stdout), text(&output.stderr))
    };
    assert!(serve("MAX_PLAYERS", "2", "--bots 9").contains("--max-players 2:"));
    assert!(serve("MAX_PLAYERS", "2", "--bots 9 --max-players 3").contains("--max-players 3:"));
    assert!(serve("TOWN_SIZE", "many", "--quiet").contains("in TRADELANE_SANDBOX_TOWN_SIZE: write a number"));
    let misspelt = serve("MAXPLAYERS", "2", "--quiet");
    assert!(
        misspelt.contains("TRADELANE_SANDBOX_MAXPLAYERS names no setting") && misspelt.contains("Watch it at"),
        "{misspelt}"
    );
    assert!(!serve("HTTP", "127.0.0.1:0", "--http none").contains("Watch it at"));
}

#[test]
fn one_machine_cannot_take_every_seat_or_make_players_without_end_and_its_ban_lasts() {
    let (_kept, folder) = folder();
    let flags = format!("--world {folder}/world --for 120s --max-per-address 2 --limit-loopback true");
    let mut served = Served::start(&flags);
    let join = |served: &Served, flags: &str| {
        String::from_utf8(served.bots(&format!("--for 2s --view 1 {flags}")).stdout).unwrap()
    };
    let operator = format!("--profile {folder}/operator");
    join(&served, &operator);
    let name = served.type_line("", " joined from").split(' ').next().unwrap().to_owned();
    served.type_line(&format!("op {name}"), "has the permission");

    assert!(
        join(&served, "--count 3")
            .contains("1 of 3: the server refused the login: this server takes at most 2 players from one address")
    );
    assert!(join(&served, "--count 2").contains("1 of 2: the server refused the login: too many new players"));
    served.type_line("ban 127.0.0.1 flooding", "127.0.0.1/32 is banned");
    drop(served);
    let served = Served::start(&flags);
    assert!(join(&served, "--count 1").contains("your address is banned: flooding"));
    assert_eq!(figures(&join(&served, &operator))["joined"], 1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_shows_in_health_metrics_and_the_log_and_so_does_its_end() {
    let (_kept, world) = folder();
    let serve = format!("serve --listen 127.0.0.1:0 --http 127.0.0.1:0 --autosave 200ms --for 60s --world {world}");
    let mut served = Served::spawn(sandbox_after("trap '' XFSZ", &serve));
    let (http, id) =
        (served.type_line("", "Watch it at").rsplit("//").next().unwrap().to_owned(), served.child.id().to_string());
    let limit_files = |bytes| {
        assert!(Command::new("prlimit").args(["--pid", &id, &format!("--fsize={bytes}:")]).status().unwrap().success())
    };
    let metric = |name: &str| {
        get(&http, "/metrics").lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<f64>().ok()).unwrap()
    };

    limit_files("1");
    while served.type_line("", "Saves have been failing for").contains("for 0 s") {}
    assert!(get(&http, "/health").contains(" 503 ") && get(&http, "/alive").contains(" 200 "));
    assert!(metric("tradelane_save_failing_seconds") > 0.5 && metric("tradelane_failed_saves_total") >= 2.0);

    limit_files("unlimited");
    served.type_line("", "Saves work again, after failing for");
    assert!(metric("tradelane_save_failing_seconds") == 0.0 && get(&http, "/health").contains(" 200 "));
    assert!(metric("sandbox_loaded_chunks") > 0.0);
}

#[test]
fn a_stop_through_the_socket_returns_once_the_world_and_the_port_are_free_and_fails_if_the_save_does() {
    let (_kept, world) = folder();
    let flags = format!("--world {world} --for 60s --bots 2 --view 1");
    let mut served = Served::start(&flags);
    (0..2).for_each(|_| _ = served.type_line("", " joined from"));
    assert!(sandbox(&format!("console {world} stop")).output().unwrap().status.success());
    drop(std::net::UdpSocket::bind(served.address.split('#').next().unwrap()).unwrap());
    assert_eq!(check(&world)["players"], 2);

    let _served =
        Served::spawn(sandbox_after("trap '' XFSZ; ulimit -f 1", &format!("serve --listen 127.0.0.1:0 {flags}")));
    fails_with(&format!("console {world} stop"), "Saving failed");
}

#[test]
fn a_json_log_has_the_error_that_ends_the_server() {
    let (_kept, world) = folder();
    std::fs::write(format!("{world}/world.db"), "damaged").unwrap();
    let output = sandbox(&format!("serve --world {world} --log-format json")).output().unwrap();
    assert_eq!(figures(text(&output.stdout))["host.event"], "fatal");
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_shows_a_table_of_the_players() {
    let serve = "\"$SANDBOX\" serve --listen 127.0.0.1:0 --bots 1 --view 1 --for 4s";
    let mut terminal = Command::new("script");
    terminal
        .args(["-qec", serve, "/dev/null"])
        .env("SANDBOX", env!("CARGO_BIN_EXE_tradelane-sandbox"))
        .env("TERM", "xterm");
    let output = terminal.env_remove("NO_COLOR").output().unwrap();
    for expected in ["round trip", "loss in", "B/s out", "corrections", "\n  bot-"] {
        assert!(text(&output.stdout).contains(expected), "no {expected:?} in {output:?}");
    }
}
