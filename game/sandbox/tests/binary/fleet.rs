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
