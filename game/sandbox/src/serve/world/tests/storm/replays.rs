//! Recording a storm, and running it again.

use std::fs::File;

use tradelane_host::Feed;
use tradelane_host::recording::{Opening, create};
use tradelane_record::{RecordingError, Replay};

use super::faults::Restarts;
use super::*;
use crate::player::{Controls, Deed, Move, Session, TestLink};
use crate::recording::{GAME, Moment, Subject};
use crate::replay::replay;

#[test]
fn a_server_a_bot_and_a_player_replay_tick_for_tick() {
    let folder = tempfile::tempdir().unwrap();
    let [server, bot, player] = ["server", "bot", "player"].map(|name| folder.path().join(name));
    let mut storm = Storm::new(5, 1, [None, None]);
    storm.rage(10.0, 2.0, Restarts::Never);
    // Saves first, so that the recording starts from a world that has been played in.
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
            storm.host.game.run_command("give Zoe book 2");
            storm.save();
        }
        storm.frame();
        let controls = Controls { stick: glam::Vec2::Y, turn_deg: glam::Vec2::X, primary: true, ..Controls::NONE };
        match frame % 2 {
            0 => _ = session.frame(storm.network.now(), controls, deed),
            _ => session.keep_up(storm.network.now()),
        }
    }
    assert!(!storm.guests[0].bot.stats.earlier.is_empty());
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

/// How many of a recording's inputs can be read as `I`, which must be all.
fn inputs<I: serde::de::DeserializeOwned>(file: &[u8]) -> usize {
    let (mut replay, _): (_, Opening<Subject>) = Replay::open(file, GAME).unwrap();
    std::iter::from_fn(|| replay.next_input::<I>().unwrap()).count()
}

#[test]
fn recordings_of_version_1_open_whole_and_say_where_they_depart() {
    let server = &include_bytes!("../../../../../tests/saves/version-1/server.rec")[..];
    let bot = &include_bytes!("../../../../../tests/saves/version-1/bot.rec")[..];
    let player = &include_bytes!("../../../../../tests/saves/version-1/player.rec")[..];
    assert_eq!([inputs::<Feed>(server), inputs::<Moment>(bot), inputs::<Move>(player)], [41, 77, 61]);
    for (file, of) in [(server, "server"), (bot, "bot"), (player, "player")] {
        let (summary, outcome) = replay(file, &mut drop).unwrap();
        assert!(
            summary.of == of && summary.steps > 0 && summary.build.starts_with("0.1.0 "),
            "{summary:?} {outcome:?}"
        );
        // A later build need not replay them exactly, but nothing else may stop it.
        if let Err(error) = outcome {
            let is_departure =
                matches!(error.downcast_ref(), Some(&RecordingError::Diverged { step, .. }) if step == summary.steps);
            assert!(is_departure, "{of}: {error:#}");
        }
    }
}
