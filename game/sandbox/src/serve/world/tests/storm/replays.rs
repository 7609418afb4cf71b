//! Recording a storm, and running it again.

use std::fs::File;

use super::faults::Restarts;
use super::*;
use crate::player::{Controls, Deed, Session, TestLink};
use crate::recording::create;
use crate::replay::replay;

#[test]
fn a_server_a_bot_and_a_player_replay_tick_for_tick() {
    let folder = tempfile::tempdir().unwrap();
    let [server, bot, player] = ["server", "bot", "player"].map(|name| folder.path().join(name));
    let mut storm = Storm::new(5, 1, [None, None]);
    storm.rage(10.0, 2.0, Restarts::Never);
    // So that the recording starts from a world that has been lived in.
    storm.save();
    storm.host = Host::start(&storm.recipe, (&storm.disk, &storm.network), &mut storm.rng, create(&server).ok());
    storm.guests[0] = Guest::join("Ada", Script::Trade, &storm.network, &mut storm.rng, create(&bot).ok());

    let (network, transport) = (storm.network.clone(), storm.network.connect(Link::clean()).0);
    let login = key_for("Zoe").login_as("Zoe");
    let mut session =
        Session::recorded(login, ViewDistance::MIN, transport, move || network.now(), create(&player).ok()).unwrap();
    for frame in 0..1200 {
        let deed = match frame {
            200 => Some(Deed::Feel(TestLink::Rough)),
            600 => Some(Deed::Type("hello".into())),
            _ => None,
        };
        if frame == 300 {
            set_link(&storm.guests[0].line, cut());
            storm.guests[0].cut_until = Some(storm.network.now() + TIMEOUT * 2);
            storm.host.game.obey("give Zoe book 2");
            storm.save();
        }
        storm.frame();
        let controls = Controls { stick: glam::Vec2::Y, turn_deg: glam::Vec2::X, primary: true, ..Controls::NONE };
        match frame % 2 {
            0 => _ = session.frame(storm.network.now(), controls, deed),
            _ => session.keep_up(storm.network.now()),
        }
    }
    assert!(!storm.guests[0].bot.log.earlier.is_empty());
    assert!(session.client.owned::<Character>().is_some(), "{}", session.client.status());

    let last = [storm.host.game.server().digest(), storm.guests[0].bot.client.digest(), session.client.digest()];
    let told = ["Gave Zoe 2 book", "the connection was lost", "hello"];
    for ((path, digest), told) in [server, bot, player].into_iter().zip(last).zip(told) {
        let mut log = String::new();
        let (summary, outcome) = replay(File::open(&path).unwrap(), &mut |line| log += &line).unwrap();
        outcome.unwrap();
        assert!(
            summary.digest == digest.to_string() && summary.steps >= 1200 && log.contains(told),
            "{summary}\n{log}"
        );
        assert!(create(&path).is_err(), "a recording is never replaced");
    }
}
