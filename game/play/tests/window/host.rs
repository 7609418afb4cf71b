//! The program as a host.

use tradelane_sandbox::{Controls, Destination, Game, Profile, Stage, server_address};
use tradelane_store::{Sqlite, Store};
use tradelane_voxel::ViewDistance;

use crate::desk::Desk;
use crate::{take_turn, until};

#[test]
fn a_host_takes_a_guest_and_on_closing_saves_and_tells_it() {
    let (_turn, folder) = (take_turn(), tempfile::tempdir().unwrap());
    let mut desk = Desk::open(folder.path(), &["--host", "--listen", "127.0.0.1:0", "--name", "Ada"]);
    let invitation = desk.output.by_ref().map(Result::unwrap).find(|line| line.contains("Listening")).unwrap();
    let address = server_address(invitation.rsplit(' ').next().unwrap()).unwrap();
    // The same profile, as with two windows on one machine.
    let mut guest =
        Game::start(Profile(folder.path().into()), "Bob", Destination::Join(address), ViewDistance::MIN, None);
    let mut frame = || guest.frame(Controls::default(), []);
    until("both play", || {
        Some(frame()).filter(|frame| frame.stage == Stage::Playing && frame.picture.players.len() == 2)
    });

    assert!(desk.program.terminate());
    let reason = until("the guest is told", || if let Stage::Over(reason) = frame().stage { reason } else { None });
    assert_eq!(reason, "the server shut down");
    let mut save = Sqlite::open(&folder.path().join("worlds/World/world.db")).unwrap();
    assert_eq!(save.load().unwrap().bytes("player").count(), 2);
}

#[test]
fn a_failed_start_leads_to_the_menu_with_the_reason_and_the_menu_starts_a_game() {
    let (_turn, folder) = (take_turn(), tempfile::tempdir().unwrap());
    let taken = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let mut desk =
        Desk::open(folder.path(), &["--host", "--listen", &taken.local_addr().unwrap().to_string(), "--name", "Ada"]);
    desk.wait_for("already in use");
    desk.click("Single player");
    desk.wait_for("Your name");
    desk.send("key Return");
    let name = desk
        .output
        .by_ref()
        .find_map(|line| Some(line.unwrap().strip_suffix(" joined")?.rsplit(' ').next()?.to_owned()))
        .unwrap();
    assert!(std::fs::read_to_string(folder.path().join("settings.toml")).unwrap().contains(&name));
}
