//! Worlds in a real PostgreSQL, and a mock of Agones.

use std::time::Instant;

use tradelane_mocks::{Cluster, GameServer, Sidecar};

use super::*;

fn signal(served: &Served, name: &str) {
    assert!(Command::new("kill").args([name, &served.child.id().to_string()]).status().unwrap().success());
}

#[track_caller]
fn wait_until(mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed().as_secs() < 60, "gave up waiting");
        std::thread::sleep(Duration::from_millis(100));
    }
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn a_released_world_moves_into_a_database_whole_and_its_players_find_it_as_they_left_it() {
    let ((_folder, world), cluster) = (folder(), Cluster::start(None));
    let database = format!("--database {}", cluster.url());
    copy_folder(&fixture("version-1"), world.as_ref());
    assert!(sandbox(&format!("import {world} {database} --system sol")).status().unwrap().success());
    let saved = check(&world);
    assert_eq!(check(&database), saved);
    fails_with(&format!("import {world} {database} --system sol"), "has a world named sol already");
    fails_with(&format!("serve --world {world} {database} --system sol"), "has a world of its own");
    fails_with(&format!("serve {database}"), "--system NAME");

    let key_of = |served: &Served| served.address.split('#').nth(1).unwrap().to_owned();
    let served = Served::start(&format!("{database} --system sol"));
    assert_eq!(key_of(&served), key_of(&Served::start(&format!("--world {world}"))));
    let arrivals =
        figures(text(&served.bots(&format!("--count 4 --for 3s --profile {world}/profile")).stdout))["arrivals"].take();
    for found in arrivals.as_array().unwrap() {
        assert_arrived_as_saved(
            saved["saved"].as_array().unwrap().iter().find(|one| one["name"] == found["name"]).unwrap(),
            found,
        );
    }
    let listed = sandbox(&format!("worlds {database}")).output().unwrap();
    assert!(text(&listed.stdout).trim().ends_with(&served.address), "{listed:?}");

    for command in ["worlds", "check", &format!("import {world} --system vega")] {
        fails_with(command, "--database URL or TRADELANE_SANDBOX_DATABASE");
    }
    let with_variable = |command| sandbox(command).env("TRADELANE_SANDBOX_DATABASE", cluster.url()).output().unwrap();
    assert!(text(&with_variable("worlds").stdout).trim().ends_with(&served.address));
    assert!(with_variable("check").status.success());
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn a_game_plays_on_without_its_database_and_a_paused_server_that_was_replaced_writes_nothing() {
    let cluster = Cluster::start(None);
    let database = format!("--database {}", cluster.url());
    let flags = format!("{database} --system sol --autosave 200ms --for 3m");
    let mut old = Served::start(&format!("{flags} --bots 4 --script trade"));
    wait_until(|| old.type_line("players", "playing").starts_with('4'));
    old.type_line("save", "Saved");

    cluster.crash();
    old.type_line("", "takes no more players");
    let refused = old.bots("--for 2s");
    assert!(!refused.status.success() && format!("{refused:?}").contains("try again later"), "{refused:?}");
    assert!(old.type_line("players", "playing").starts_with('4'));
    cluster.resume();
    old.type_line("", "The database answers again");
    old.type_line("save", "Saved");
    assert_eq!(check(&database)["players"], 4);

    signal(&old, "-STOP");
    let mut new = Served::start(&format!("{database} --system sol --for 3m"));
    new.type_line("save", "Saved");
    let records = || cluster.sql("SELECT sum(checksum) FROM tradelane.record");
    let before = records();
    signal(&old, "-CONT");
    std::io::copy(&mut old.stdout, &mut std::io::sink()).unwrap();
    assert!(!old.child.wait().unwrap().success());
    assert_eq!((records(), &check(&database)["players"]), (before, &4.into()));
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn a_player_joins_anywhere_and_finds_its_character_and_a_ban_holds_in_every_system() {
    let ((_folder, folder), cluster) = (folder(), Cluster::start(None));
    let flags =
        |system| format!("--database {} --system {system} --for 3m --record {folder}/{system}.rec", cluster.url());
    let [mut sol, mut vega] = ["sol", "vega"].map(|system| Served::start(&flags(system)));
    let profile = format!("--profile {folder}/profile");
    let bot = |served: &Served, time| {
        let mut command = sandbox(&format!("bots {} {profile} --json --for {time}", served.address));
        command.stdout(Stdio::piped()).spawn().unwrap()
    };
    let traveller = bot(&sol, "2m");
    let name = sol.type_line("", " joined").split(' ').next().unwrap().to_owned();
    wait_until(|| sol.type_line(&format!("give {name} crystal 7"), &name).starts_with("Gave"));
    assert!(sol.type_line(&format!("jump {name} rigel"), "rigel").contains("no world named"));
    wait_until(|| sol.type_line(&format!("jump {name} vega"), "vega").contains("goes to"));
    wait_until(|| vega.type_line(&format!("give {name} crystal 1"), &name).starts_with("Gave"));
    Command::new("kill").args(["-INT", &traveller.id().to_string()]).status().unwrap();
    let before = figures(text(&traveller.wait_with_output().unwrap().stdout))["arrivals"][0]["items"].as_u64().unwrap();

    let again = figures(text(&bot(&sol, "4s").wait_with_output().unwrap().stdout));
    assert!([before + 1, before + 8].contains(&again["arrivals"][0]["items"].as_u64().unwrap()), "{again}");
    sol.type_line("", "is sent to its character in vega");

    let banned = bot(&vega, "1m");
    wait_until(|| vega.type_line("players", "playing").starts_with('1'));
    sol.type_line(&format!("ban {name} cheating"), "is banned");
    assert!(text(&banned.wait_with_output().unwrap().stdout).contains("you are banned: cheating"));
    for mut served in [sol, vega] {
        assert!(text(&bot(&served, "5s").wait_with_output().unwrap().stdout).contains("you are banned: cheating"));
        served.type_line("stop", "Stopping");
        served.rest_of_output();
    }
    assert_eq!(check(&format!("--database {}", cluster.url()))["players"], 1);
    for system in ["sol", "vega"] {
        let replayed = sandbox(&format!("replay {folder}/{system}.rec")).output().unwrap();
        assert!(replayed.status.success(), "{replayed:?}");
    }
    fails_with(&format!("serve --database {} --system sol --listen 0.0.0.0:0", cluster.url()), "--public HOST:PORT");
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn an_invitation_that_was_used_on_one_server_can_be_withdrawn_on_another_and_their_folders_make_no_worlds() {
    let ((_folder, folder), cluster) = (folder(), Cluster::start(None));
    let flags = |system| {
        format!("--database {} --system {system} --for 3m --autosave 1h --world {folder}/{system}", cluster.url())
    };
    let [mut sol, mut vega] = ["sol", "vega"].map(|system| Served::start(&flags(system)));
    let key = tradelane_host::player_key(format!("{folder}/profile/bot-1.key").as_ref()).unwrap();
    let (name, bot) = (format!("bot-{:.8}", key.identity().0), format!("--profile {folder}/profile --for 2s"));
    let list = |served: &mut Served| served.type_line("allow", "The allow list is");
    ["allow on".into(), format!("allow add {name}")]
        .iter()
        .for_each(|line| _ = sol.type_line(line, "The allow list is"));
    wait_until(|| list(&mut vega).contains(&name));
    assert!(vega.bots(&bot).status.success());
    wait_until(|| sol.type_line(&format!("allow remove {name}"), "The allow list is").contains("no names"));
    wait_until(|| list(&mut vega).contains("no names"));
    assert!(text(&vega.bots(&bot).stdout).contains("has an allow list"));

    for words in [
        format!("backup {folder}/sol {folder}/copy"),
        format!("check {folder}/sol"),
        format!("serve --world {folder}/sol"),
    ] {
        fails_with(&words, "is in a database");
    }
    fails_with("serve --public 0.0.0.0:7450", "that players can reach");
}

#[test]
fn under_agones_a_server_reports_its_players_and_saves_before_it_says_that_it_has_shut_down() {
    let ((_folder, world), sidecar) =
        (folder(), Sidecar::start(GameServer { capacity: Some(256), ..Default::default() }));
    let mut command = sandbox(&format!("serve --listen 127.0.0.1:0 --world {world} --bots 2"));
    command.env("AGONES_SDK_HTTP_PORT", sidecar.port().to_string());
    let mut served = Served::spawn(command);
    assert!(served.address.starts_with(Sidecar::ADDRESS));
    wait_until(|| sidecar.with(|told| told.players == 2 && told.states == ["Ready", "Allocated"]));

    signal(&served, "-TERM");
    wait_until(|| sidecar.with(|told| told.states.last() == Some(&"Shutdown")));
    assert_eq!(check(&world)["players"], 2);
    served.rest_of_output();
    assert_eq!(sidecar.with(|told| told.unknown.len()), 0);
}
