//! Looking inside a running server, and afterwards.

use super::*;

#[test]
fn a_server_is_watched_over_http_and_its_recording_and_a_bots_replay() {
    let folder = tempfile::tempdir().unwrap();
    let [world, of_server, of_bot] =
        ["world", "server.rec", "bot.rec"].map(|name| folder.path().join(name).display().to_string());
    let mut served =
        Served::start(&format!("--world {world} --http 127.0.0.1:0 --record {of_server} --bots 2 --quiet"));
    let http = served.type_line("", "Watch it at").rsplit("//").next().unwrap().to_owned();
    let played = served.bots(&format!("--script trade --for 4s --record {of_bot}"));
    served.type_line("save", "Saved");
    assert!(played.status.success() && get(&http, "/health").ends_with("\r\n\r\nok\n"));
    assert!(get(&http, "/metrics").contains(r#"role="component",type="Character",field="position"}"#));

    let taken = sandbox(&format!("serve --http {http}")).output().unwrap();
    assert!(text(&taken.stderr).starts_with(&format!("error: cannot serve HTTP on {http}: ")));
    served.type_line("stop", "Stopping");
    let output = served.rest_of_output();
    assert!(!output.contains("round trip"), "{output}");

    let replay = |path: &str| sandbox(&format!("replay {path} --json")).output().unwrap();
    let [server, bot] = [&of_server, &of_bot].map(|path| figures(text(&replay(path).stdout)));
    assert!(server["ok"] == true && server["peak_players"] == 3, "{server}");
    assert!(server["last_tick"].as_u64() >= figures(&output)["ticks"].as_u64());
    assert!(bot["ok"] == true && bot["of"] == "bot" && bot["datagrams_in"].as_u64() > Some(30), "{bot}");

    let mut bytes = std::fs::read(&of_bot).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    std::fs::write(&of_bot, bytes).unwrap();
    let damaged = replay(&of_bot);
    assert!(
        !damaged.status.success() && text(&damaged.stderr).ends_with(&format!("step {} is damaged\n", bot["steps"]))
    );
}

#[test]
fn a_server_that_does_not_start_leaves_no_recording_in_the_way() {
    let folder = tempfile::tempdir().unwrap();
    let (served, path) = (Served::start("--quiet"), folder.path().join("server.rec"));
    let port = served.address.split('#').next().unwrap();
    let output = sandbox(&format!("serve --listen {port} --record {}", path.display())).output().unwrap();
    assert!(!output.status.success() && !path.exists());
}
