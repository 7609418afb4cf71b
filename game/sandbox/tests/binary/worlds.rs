//! Worlds that are kept: saves, keys and the console.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::*;

#[test]
fn a_server_that_is_killed_fifty_times_keeps_its_items_and_gives_players_back_what_was_saved() {
    let ((_kept, world), mut rng) = (folder(), Pcg64Mcg::seed_from_u64(1));
    let (flags, mut states) = (format!("--world {world} --autosave 50ms --for 60s"), std::collections::BTreeSet::new());
    for _ in 0..50 {
        let mut served = Served::start(&format!("{flags} --bots 4 --script trade --view 1"));
        served.type_line("", " joined from");
        std::thread::sleep(Duration::from_millis(rng.random_range(300..1500)));
        drop(served);
        states.insert(check(&world).to_string());
    }
    let audit = check(&world);
    assert!(
        states.len() > 25 && audit["players"] == 4 && audit["items_held"].as_u64() > Some(0),
        "{} {audit}",
        states.len()
    );

    let bots = figures(text(&Served::start(&flags).bots(&format!("--count 4 --for 4s --profile {world}/bots")).stdout));
    for saved in audit["saved"].as_array().unwrap() {
        let found = bots["arrivals"].as_array().unwrap().iter().find(|bot| bot["name"] == saved["name"]).unwrap();
        assert_arrived_as_saved(saved, found);
    }
}

#[test]
fn the_console_runs_commands_and_a_server_saves_when_it_is_stopped() {
    let (_kept, world) = folder();
    let mut served = Served::start(&format!("--world {world} --for 60s --bots 1"));
    let name = served.type_line("", " joined from").split(' ').next().unwrap().to_owned();
    served.type_line("say a\u{1b}[2Jb", r"<[server]> a\u{1b}[2Jb");
    served.type_line("help", "/teleport PLAYER X Y Z: Moves");
    served.type_line(&format!("ban {name} for a test"), "removed from the server: you are banned: for a test");
    fails_with(&format!("serve --listen 127.0.0.1:0 --world {world} --for 1s"), "another server has the save open");
    served.type_line("/stop", "Stopping");
    // One save was for the ban.
    assert_eq!((&figures(&served.rest_of_output())["saves"], &check(&world)["players"]), (&2.into(), &1.into()));

    let mut served = Served::start(&format!("--world {world} --for 60s --bots 1"));
    served.type_line("", "did not get in: the server refused the login: you are banned: for a test");
    served.type_line("save", "Saved");
    #[cfg(unix)]
    {
        served.bots("--for 1s");
        assert!(
            Command::new("sh").args(["-c", &format!("kill -TERM {}", served.child.id())]).status().unwrap().success()
        );
        assert_eq!((&figures(&served.rest_of_output())["saves"], &check(&world)["players"]), (&2.into(), &2.into()));
    }
}

#[cfg(unix)]
#[test]
fn a_server_whose_output_is_not_read_plays_on_through_a_hangup_and_saves_at_sigterm() {
    let (_kept, world) = folder();
    let mut served = Served::start(&format!("--world {world} --for 60s"));
    let id = served.child.id();
    let signal = |name| Command::new("sh").args(["-c", &format!("kill -{name} {id}")]).status().unwrap();
    // The replies are more than a pipe holds.
    (0..150).for_each(|_| writeln!(served.child.stdin.as_ref().unwrap(), "help").unwrap());
    std::thread::sleep(Duration::from_secs(3));
    assert!(signal("HUP").success() && served.bots("--for 2s").status.success());
    assert!(signal("TERM").success() && served.child.wait().unwrap().success());
    assert_eq!(check(&world)["players"], 1);
}

#[test]
fn a_server_says_whether_its_world_is_new_and_warns_of_a_file_that_is_missing() {
    let (_kept, world) = folder();
    let serve = || sandbox(&format!("serve --listen 127.0.0.1:0 --for 100ms --world {world}")).output().unwrap().stdout;
    for start in ["Made a new world", "Opened"] {
        let output = serve();
        assert!(message_in(text(&output)).starts_with(start) && !text(&output).contains("WARN"), "{}", text(&output));
    }
    for file in ["world.db", "server.key"] {
        std::fs::remove_file(Path::new(&world).join(file)).unwrap();
        assert!(text(&serve()).contains(&format!("WARN {file} is missing")));
    }
}

#[test]
fn a_damaged_save_is_refused_and_left_as_it_is() {
    let (_kept, world) = folder();
    fails_with(&format!("check {world}"), "there is no save");
    Served::start(&format!("--world {world} --for 1s")).rest_of_output();
    let path = Path::new(&world).join("world.db");
    let mut bytes = std::fs::read(&path).unwrap();
    let place = bytes.windows(6).position(|word| word == b"ledger").unwrap();
    bytes[place + 16] ^= 1;
    std::fs::write(&path, &bytes).unwrap();
    for words in [format!("check {world}"), format!("serve --listen 127.0.0.1:0 --for 1s --world {world}")] {
        fails_with(&words, "the save is damaged, as the record world/ has changed");
        assert_eq!(std::fs::read(&path).unwrap(), bytes);
    }
}

#[test]
fn a_servers_key_is_pinned_on_first_use_and_another_is_refused_with_an_explanation() {
    let (_kept, folder) = folder();
    let (flags, bots) = (format!("--world {folder}/world --for 60s"), format!("--for 2s --profile {folder}/profile"));
    let mut served = Served::start(&flags);
    let address = served.address.split('#').next().unwrap().to_owned();
    let join = |served: &mut Served| {
        let with_key = std::mem::replace(&mut served.address, address.clone());
        (served.bots(&bots), served.address = with_key).0
    };
    assert!(join(&mut served).status.success());
    drop(served);
    let port = address.rsplit(':').next().unwrap();
    assert!(join(&mut Served::start_on(port, &flags)).status.success(), "it keeps its key");

    let mut stranger = Served::start_on(port, "--for 60s");
    let output = join(&mut stranger);
    let is_explained =
        ["someone is posing as it", "pinned in"].iter().all(|words| text(&output.stdout).contains(words));
    assert!(!output.status.success() && is_explained, "{output:?}");
    assert!(
        stranger.bots(&bots).status.success() && join(&mut stranger).status.success(),
        "a key in the address replaces it"
    );
    #[cfg(unix)]
    for key in ["world/server.key", "profile/bot-1.key"] {
        let permissions = Path::new(&folder).join(key).metadata().unwrap().permissions();
        assert_eq!(std::os::unix::fs::PermissionsExt::mode(&permissions) & 0o777, 0o600);
    }
}

#[test]
fn the_configuration_is_read_from_the_worlds_folder_and_flags_override_it() {
    let (_kept, world) = folder();
    std::fs::write(format!("{world}/config.toml"), "\u{feff}max_players = 1\r\nword_list = \"words.txt\"\r\n").unwrap();
    let serve = format!("serve --listen 127.0.0.1:0 --for 1s --world {world}");
    fails_with(&serve, "words.txt");
    std::fs::write(format!("{world}/words.txt"), "\u{feff}drat\r\n").unwrap();
    fails_with(&format!("{serve} --bots 2"), "more than --max-players 1");
    Served::start(&format!("--world {world} --for 60s --bots 2 --max-players 2")).type_line("say Drat!", "> ****!");
}
