//! What a server has confirmed is on disk, whatever befalls it or its files.

use std::fs;

use tradelane_kit::Roster;
use tradelane_store::{Reader, Sqlite, Store};

use super::*;

/// A server that will not save by itself, and that one player has joined. Returns that player's name too.
fn visited(world: &str) -> (Served, String) {
    let mut served = Served::start(&format!("--world {world} --for 60s --autosave 1h --quiet"));
    let bots = figures(text(&served.bots(&format!("--for 1s --view 1 --profile {world}-profile")).stdout));
    assert_eq!(bots["joined"], 1);
    let name = served.type_line("", " joined from").split(' ').next().unwrap().to_owned();
    (served, name)
}

#[test]
fn each_change_to_the_roster_survives_a_kill_that_follows_its_confirmation() {
    let (_kept, folder) = folder();
    let world = format!("{folder}/world");
    let (mut served, name) = visited(&world);
    type Check = fn(&mut Roster, &str) -> bool;
    let changes: [(&str, &str, Check); 10] = [
        ("ban {} spam", "{} is banned", |all, name| all.named(name).is_ok_and(|one| one.ban.is_some())),
        ("unban {}", "{} may join", |all, name| all.named(name).is_ok_and(|one| one.ban.is_none())),
        ("op {} give", "has the permission", |all, name| all.named(name).is_ok_and(|one| one.permissions.len() == 1)),
        ("deop {}", "has the permissions", |all, name| all.named(name).is_ok_and(|one| one.permissions.is_empty())),
        ("mute {}", "is muted", |all, name| all.named(name).is_ok_and(|one| one.is_muted)),
        ("unmute {}", "may chat", |all, name| all.named(name).is_ok_and(|one| !one.is_muted)),
        ("allow add Zoe", "The allow list", |all, _| all.allowed().eq(["zoe"])),
        ("allow on", "The allow list", |all, _| all.has_allow_list),
        ("allow remove Zoe", "The allow list", |all, _| all.allowed().count() == 0),
        ("allow off", "The allow list", |all, _| !all.has_allow_list),
    ];
    for (command, confirmation, is_made) in changes {
        served.type_line(&command.replace("{}", &name), &confirmation.replace("{}", &name));
        drop(served);
        let records = Sqlite::open(&Path::new(&world).join("world.db")).unwrap().load().unwrap();
        assert!(
            is_made(&mut Roster::restore(&records, Reader::of(records.clone())).unwrap(), &name),
            "`{command}` was lost"
        );
        served = Served::start(&format!("--world {world} --for 60s --autosave 1h --quiet"));
    }
    served.type_line("ban", "Banned:");
    served.type_line(&format!("mute {name}\nstop"), "is muted");
}

#[cfg(unix)]
#[test]
fn a_world_whose_files_are_deleted_or_moved_under_its_server_is_written_again_whole() {
    let (_kept, folder) = folder();
    let mishaps: [fn(&str); 3] = [
        |world| fs::remove_dir_all(world).unwrap(),
        |world| fs::rename(world, format!("{world}-moved")).unwrap(),
        |world| ["world.db", "server.key"].iter().for_each(|file| fs::remove_file(format!("{world}/{file}")).unwrap()),
    ];
    for (number, mishap) in mishaps.into_iter().enumerate() {
        let world = format!("{folder}/{number}");
        fs::create_dir(&world).unwrap();
        fs::write(format!("{world}/config.toml"), "word_list = \"words.txt\"\n").unwrap();
        fs::write(format!("{world}/words.txt"), "drat\n").unwrap();
        let (mut served, _) = visited(&world);
        served.type_line("save", "Saved");
        let files = || ["server.key", "config.toml", "words.txt"].map(|file| fs::read(format!("{world}/{file}")).ok());
        let before = files();
        mishap(&world);
        let reply = served.type_line("save", "Sav");
        served.type_line("stop", "Stopping");
        served.rest_of_output();
        let audit = check(&world);
        assert_eq!((&audit["players"], &audit["chests"], files()), (&1.into(), &4.into(), before));
        assert!(reply.starts_with(&format!("Saved. Warning: {world}/world.db was missing")), "{reply}");
    }
}

#[cfg(unix)]
#[test]
fn a_file_that_takes_the_place_of_a_running_servers_save_is_never_written_to() {
    let (_kept, folder) = folder();
    let world = format!("{folder}/world");
    let ((mut served, name), path) = (visited(&world), format!("{world}/world.db"));
    served.type_line("save", "Saved");
    let backup = fs::read(fixture("version-1.db")).unwrap();
    fs::write(format!("{world}/backup"), &backup).unwrap();
    fs::rename(format!("{world}/backup"), &path).unwrap();
    let replies = ["save".into(), format!("mute {name}")].map(|line| served.type_line(&line, "Warning"));
    assert!(sandbox(&format!("backup {world} {folder}/copy")).status().unwrap().success());
    served.type_line("stop", "Stopping");
    assert!(served.child.wait().unwrap().success() && fs::read(&path).unwrap() == backup);
    let rescued = format!("{world}/rescued-1");
    assert!(replies.iter().all(|reply| reply.ends_with(&format!("is saved in {rescued}"))), "{replies:?}");
    assert!([&rescued, &format!("{folder}/copy")].iter().all(|world| check(world)["saved"][0]["name"] == name));
    let key = |address: &str| address.split('#').nth(1).map(String::from);
    assert_eq!(key(&Served::start(&format!("--world {rescued} --for 60s")).address), key(&served.address));
    fs::write(&path, "damaged").unwrap();
    let restarted = sandbox(&format!("serve --listen 127.0.0.1:0 --world {world} --for 1s")).output().unwrap();
    assert!(text(&restarted.stdout).contains(&format!("A world was rescued into {rescued},")));
}

#[cfg(unix)]
#[test]
fn a_file_that_is_copied_into_a_running_servers_save_is_never_read_or_written_and_saves_fail() {
    let (_kept, folder) = folder();
    let world = format!("{folder}/world");
    let ((mut served, _), path) = (visited(&world), format!("{world}/world.db"));
    served.type_line("save", "Saved");
    fs::copy(fixture("version-1.db"), &path).unwrap();
    assert!(served.type_line("save", "the last save stands").contains("another file was copied into world.db"));
    fails_with(&format!("backup {world} {folder}/copy"), "the world is not there to copy");
    assert!(text(&served.bots("--for 5s").stdout).contains("cannot read its list of players"));
    served.type_line("stop", "Stopping");
    assert!(
        !served.child.wait().unwrap().success()
            && fs::read(&path).unwrap() == fs::read(fixture("version-1.db")).unwrap()
    );
}

/// Runs the program on a disk that takes no file over 512 bytes.
#[cfg(unix)]
fn on_a_full_disk(words: &str) -> Output {
    sandbox_after("trap '' XFSZ; ulimit -f 1", words).output().unwrap()
}

#[cfg(unix)]
#[test]
fn on_a_full_disk_the_settings_and_a_pin_are_written_whole_or_not_at_all() {
    let (_kept, world) = folder();
    let (serve, config) =
        (format!("serve --listen 127.0.0.1:0 --for 100ms --world {world}"), format!("{world}/config.toml"));
    assert!(sandbox(&serve).output().unwrap().status.success());
    let template = fs::read_to_string(&config).unwrap();
    fs::remove_file(&config).unwrap();
    assert!(text(&on_a_full_disk(&serve).stdout).contains("No config.toml was written"));
    assert!(sandbox(&serve).output().unwrap().status.success());
    let is_config_whole = fs::read_to_string(&config).unwrap() == template;

    let (served, known, pins) = (Served::start("--for 60s"), format!("{world}/known_servers"), "#".repeat(480));
    fs::write(&known, &pins).unwrap();
    let output = on_a_full_disk(&format!("bots {} --for 20s --profile {world}", served.address));
    assert!(text(&output.stderr).contains("known_servers"), "{output:?}");
    assert_eq!((is_config_whole, fs::read_to_string(&known).unwrap() == pins), (true, true));
}

#[test]
fn a_pilot_with_a_passenger_is_in_its_lane_after_a_logout_a_stop_and_a_kill_that_follows_a_save() {
    let (_kept, world) = folder();
    fs::copy(fixture("version-2.db"), format!("{world}/world.db")).unwrap();
    // The keys of that save's pilot and passenger.
    for (bot, name) in [("bot-1", "Ada"), ("bot-2", "Bea")] {
        let path = Path::new(&world).join(format!("bots/{bot}.key"));
        tradelane_store::read_or_make_key(&path, "player", format!("{name:32}").as_bytes()).unwrap();
    }
    let progress = || {
        let audit = check(&world);
        let [a, b] = [0, 1].map(|player| &audit["saved"][player]["ship"]);
        assert!(a["flight"] == "lane" && a["number"] == b["number"] && a["is_pilot"] != b["is_pilot"], "{audit}");
        assert!(a["velocity"][0] == 2500.0 && audit["ships"] == 9, "{audit}");
        a["position"][0].as_f64().unwrap()
    };
    let flags = format!("--world {world} --for 60s --autosave 1h --quiet");
    for is_killed in [false, true] {
        let (before, mut served) = (progress(), Served::start(&format!("{flags} --bots 2 --view 1")));
        (0..2).for_each(|_| _ = served.type_line("", " joined from"));
        std::thread::sleep(Duration::from_secs(2));
        if is_killed {
            served.type_line("save", "Saved");
        } else {
            served.type_line("stop", "Stopping");
            served.rest_of_output();
        }
        drop(served);
        assert!(progress() > before, "they were back, and the ship went on");
    }

    let (mut least_x, served) = (progress(), Served::start(&flags));
    for _ in 0..2 {
        let bots = figures(text(&served.bots(&format!("--count 2 --view 1 --for 3s --profile {world}/bots")).stdout));
        let arrivals = [0, 1].map(|bot| &bots["arrivals"][bot]);
        let x = arrivals.map(|arrival| arrival["position"][0].as_f64().unwrap());
        assert!(arrivals.iter().all(|one| one["lane"] == 1) && x[0].min(x[1]) > least_x - 5.0, "{least_x} {bots}");
        least_x = x[0].min(x[1]) + 100.0;
    }
}
