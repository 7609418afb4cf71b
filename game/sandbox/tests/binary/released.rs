//! A world's folder, a profile and recordings, as version 0.1.0 wrote them. Never write these fixtures again.

use std::fs;

use super::*;

/// The fingerprint that version 0.1.0 printed for the fixture's `server.key`.
const SERVER_KEY: &str = "275b83865c341cf31fba2aefb033d377e908ef04ed121d1205afbac655846e15";

#[test]
fn a_released_world_opens_whole_and_its_players_have_their_places_and_items() {
    let (kept, world) = folder();
    copy_folder(&fixture("version-1"), kept.path());
    let released = figures(&fs::read_to_string(fixture("version-1/check.json")).unwrap());
    let players = released["saved"].as_array().unwrap();
    let is_as_released = || {
        let audit = check(&world);
        for (key, value) in released.as_object().unwrap().iter().filter(|(key, _)| *key != "saved") {
            assert_eq!(&audit[key], value, "{key}");
        }
        for (now, then) in audit["saved"].as_array().unwrap().iter().zip(players) {
            assert!(["name", "position", "items"].iter().all(|key| now[key] == then[key]), "{now} {then}");
        }
    };
    is_as_released();
    // Once this has saved, the file is of the newest version.
    let mut served = Served::start(&format!("--world {world} --for 60s --quiet"));
    served.type_line("ban", ": griefing");
    served.type_line("allow", "It has zoe");
    served.type_line("say Drat", "> ****");
    served.type_line("stop", "Stopping");
    served.rest_of_output();
    is_as_released();

    let mut served = Served::start(&format!("--world {world} --for 60s --quiet"));
    assert!(served.address.ends_with(SERVER_KEY), "{}", served.address);
    let banned = served.type_line("ban", ": griefing");
    served.type_line(&format!("unban {}", banned.split(':').next().unwrap()), "may join");
    let flags = format!("--count {} --view 1 --for 5s --profile {world}/profile", players.len());
    let (bots, mut docked) = (figures(text(&served.bots(&flags).stdout)), 0);
    for saved in players {
        let found = bots["arrivals"].as_array().unwrap().iter().find(|bot| bot["name"] == saved["name"]).unwrap();
        assert_arrived_as_saved(saved, found);
        docked += usize::from(found["position"][1].as_f64().is_some_and(|y| (y - 40_900.0).abs() < 215.0));
    }
    assert_eq!(docked, 1, "{bots}");
}

#[test]
fn a_released_profile_still_pins_its_server() {
    let known = tradelane_quic::KnownServers(fixture("version-1/profile/known_servers"));
    let trust = known.trust(&"127.0.0.1:55526".parse().unwrap()).unwrap();
    assert_eq!(trust, tradelane_quic::Trust::Key(SERVER_KEY.parse().unwrap()));
}

#[cfg(unix)]
#[test]
fn a_released_world_is_whole_wherever_in_its_migration_the_server_is_killed() {
    use std::os::unix::process::ExitStatusExt;

    let (kept, world) = folder();
    copy_folder(&fixture("version-1"), kept.path());
    let (released, mut kills_with_a_changed_file) = (check(&world), 0);
    // The system kills the server at its first write beyond a size, in the journal or in the save itself.
    for blocks in (4..).step_by(12) {
        let serve = format!("serve --listen 127.0.0.1:0 --for 1ms --world {world}");
        let output = sandbox_after(&format!("ulimit -c 0; ulimit -f {blocks}"), &serve).output().unwrap();
        let is_changed =
            fs::read(kept.path().join("world.db")).unwrap() != fs::read(fixture("version-1/world.db")).unwrap();
        assert_eq!(check(&world), released, "at {blocks} blocks");
        if text(&output.stdout).contains("The world is migrated") {
            break;
        }
        assert!(output.status.signal().is_some(), "{output:?}");
        kills_with_a_changed_file += usize::from(is_changed);
    }
    assert!(kills_with_a_changed_file >= 3, "{kills_with_a_changed_file}");
}
