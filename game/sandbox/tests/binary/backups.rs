//! Backing a world up, and using a copy that is read-only.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;

use super::*;

#[track_caller]
fn backup(world: &str, target: &str) -> Value {
    let output = sandbox(&format!("backup {world} {target} --json")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    figures(text(&output.stdout))
}

#[test]
fn a_backup_of_a_running_or_a_killed_server_is_a_whole_world_that_can_be_served() {
    let (_kept, folder) = folder();
    let world = format!("{folder}/world");
    let mut served =
        Served::start(&format!("--world {world} --for 120s --autosave 50ms --bots 4 --script trade --view 1"));
    (0..4).for_each(|_| _ = served.type_line("", " joined from"));
    for number in 0..10 {
        let target = format!("{folder}/copies/{number}");
        assert!(backup(&world, &target)["was_running"] == true && check(&target)["players"] == 4);
    }
    fails_with(&format!("backup {world} {folder}/copies/0"), "a backup replaces nothing");
    fails_with(&format!("backup {world} {world}/copies/0"), "cannot be within its world");
    fails_with(&format!("backup {folder}/copies {folder}/nothing"), "there is no save");
    let key = served.address.split('#').nth(1).unwrap().to_owned();
    drop(served);

    let last = format!("{folder}/last");
    assert!(backup(&world, &last)["was_running"] == false && check(&last) == check(&world));
    assert!(Path::new(&last).join("bots/bot-4.key").exists() && Path::new(&last).join("config.toml").exists());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3, "a failed backup leaves nothing");
    assert!(Served::start(&format!("--world {folder}/copies/9 --for 60s")).address.ends_with(&key));
}

#[test]
fn a_read_only_backup_is_checked_and_a_server_starts_with_a_key_that_is_not_its_own_to_change() {
    let folder = tempfile::tempdir().unwrap();
    let set_mode = |path: &Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    let [program, world] = ["sandbox", "world"].map(|name| folder.path().join(name));
    copy_folder(&fixture("version-1"), &world);
    // Nothing is read-only to root, so it has another user run the program.
    let is_root = folder.path().metadata().unwrap().uid() == 0;
    assert!(Command::new("cp").arg(env!("CARGO_BIN_EXE_tradelane-sandbox")).arg(&program).status().unwrap().success());
    let run = |words: &str| {
        let mut command = Command::new(&program);
        if is_root {
            command.uid(65534).gid(65534);
        }
        let output = command.current_dir(folder.path()).args(words.split(' ')).output().unwrap();
        assert!(output.status.success(), "{words}: {output:?}");
    };
    for (path, mode) in
        [(folder.path(), 0o777), (&world.join("server.key"), 0o444), (&world.join("world.db"), 0o444), (&world, 0o555)]
    {
        set_mode(path, mode);
    }
    run("check world");
    run("backup world copy");

    set_mode(&world, 0o777);
    set_mode(&world.join("world.db"), 0o666);
    run("serve --listen 127.0.0.1:0 --for 1ms --world world");
}

#[test]
fn a_damaged_world_is_copied_under_another_name_and_an_interrupted_backup_is_cleared_away() {
    let (kept, folder) = folder();
    let [world, abandoned] = ["world", ".tradelane-backup-x"].map(|name| kept.path().join(name));
    [&world, &abandoned].iter().for_each(|copy| copy_folder(&fixture("version-1"), copy));
    let key = fs::read(world.join("server.key")).unwrap();
    fs::write(world.join("server.key"), "junk").unwrap();
    fails_with(&format!("check {folder}/world"), "server.key");
    fails_with(&format!("backup {folder}/world {folder}/first"), "first.damaged");

    let mut bytes = fs::read(world.join("world.db")).unwrap();
    // Some of these are in free pages.
    while let Some(place) = bytes.windows(6).position(|word| word == b"health") {
        bytes[place] ^= 1;
    }
    fs::write(world.join("world.db"), &bytes).and(fs::write(world.join("server.key"), key)).unwrap();
    fails_with(&format!("backup {folder}/world {folder}/second"), "the record player/");
    assert!(
        fs::read(kept.path().join("second.damaged/world.db")).unwrap() == bytes && !kept.path().join("second").exists()
    );
    assert!(!abandoned.exists());
}
