//! The ways that a player's game ends.

use tradelane::{ClientNotice, Disconnect, Hertz, Refusal, ServerConfig, ServerNotice, Status, To};
use tradelane_sim::{Direction, Link, Sim};

use crate::support::*;

fn departures(sim: &mut Sim) -> Vec<Disconnect> {
    let reason = |notice| if let ServerNotice::Left { reason, .. } = notice { Some(reason) } else { None };
    server_notices(&mut sim.server).into_iter().filter_map(reason).collect()
}

#[test]
fn a_shutdown_delivers_the_last_event_and_the_reason_at_half_loss() {
    let mut sim = Sim::new(protocol(), ServerConfig::default(), 1).unwrap();
    let guests = [(); 50].map(|()| sim.connect(Link::lossy()));
    wait(&mut sim, 10.0);
    sim.server.send_event(To::All, &Say("goodbye".into())).unwrap();
    sim.server.shutdown();
    wait(&mut sim, 2.1);
    assert!(sim.server.is_drained());
    for guest in guests {
        let seen = notices(&mut sim[guest]);
        assert!(
            matches!(seen[1..], [ClientNotice::Event(_), ClientNotice::Disconnected(Disconnect::Shutdown)]),
            "{seen:?}"
        );
    }
    assert_eq!(sim.join(Link::clean()), Err(Refusal::Interrupted(Disconnect::Shutdown)));
}

#[test]
fn a_client_that_leaves_is_heard_to_the_end_and_its_entities_lose_their_owner() {
    let (mut sim, guest) = joined(Link::lossy());
    let entity = spawn(&mut sim, &Count(1));
    sim.server.set_owner(entity, sim.id(guest)).unwrap();
    sim[guest].send_event(&Say("goodbye".into())).unwrap();
    sim[guest].disconnect();
    wait(&mut sim, 2.1);
    let seen = server_notices(&mut sim.server);
    assert!(
        matches!(seen[1..], [ServerNotice::Event { .. }, ServerNotice::Left { reason: Disconnect::Left, .. }]),
        "{seen:?}"
    );
    assert!(sim[guest].is_drained());

    let successor = sim.join(Link::clean()).unwrap();
    wait(&mut sim, 1.0);
    assert!(sim.server.owner(entity).is_none() && sim[successor].contains(entity) && !sim[successor].owns(entity));
}

#[test]
fn a_kick_carries_its_reason_cut_to_fit() {
    let (mut sim, guest) = joined(Link::clean());
    assert!(sim.server.kick(sim.id(guest).unwrap(), "é".repeat(5000)));
    wait(&mut sim, 0.5);
    assert_eq!(*sim[guest].status(), Status::Disconnected(Disconnect::Kicked("é".repeat(158) + "…")));
}

#[test]
fn a_kick_between_sends_delivers_a_last_event_whose_target_was_just_acked() {
    let rare_sends = ServerConfig { send_rate: Hertz::new(2), ..Default::default() };
    let mut sim = Sim::new(protocol(), rare_sends, 1).unwrap();
    let guest = sim.join(Link::clean()).unwrap();
    wait(&mut sim, 2.0);
    let (entity, id) = (spawn(&mut sim, &Count(1)), sim.id(guest).unwrap());
    while !sim[guest].contains(entity) {
        sim.step(&mut ());
    }
    // Long enough for the ack, and too short for the next send.
    wait(&mut sim, 0.25);
    sim.server.send_event_at(entity, id, &Say("goodbye".into())).unwrap();
    assert!(sim.server.kick(id, "enough"));
    wait(&mut sim, 2.1);
    let seen = notices(&mut sim[guest]);
    assert!(seen.iter().any(|notice| matches!(notice, ClientNotice::Event(_))), "{seen:?}");
}

#[test]
fn a_link_that_dies_in_either_direction_is_lost_at_the_timeout() {
    for direction in [Direction::Up, Direction::Down] {
        let (mut sim, guest) = joined(Link::clean());
        sim.cable(guest).set_one_way(direction, Link::cut());
        wait(&mut sim, 19.8);
        assert!(sim.id(guest).is_some() && departures(&mut sim).is_empty());
        wait(&mut sim, 0.5);
        assert_eq!(*sim[guest].status(), Status::Disconnected(Disconnect::Lost));
        assert_eq!(departures(&mut sim), [Disconnect::Lost]);
    }
}

#[test]
fn a_stall_shorter_than_the_timeout_ends_nothing() {
    let (mut sim, guest) = joined(Link::clean());
    sim.set_paused(guest, true);
    let entity = spawn(&mut sim, &Count(1));
    wait(&mut sim, 9.0);
    sim.set_paused(guest, false);
    wait(&mut sim, 2.0);
    let before = sim.server.tick();
    sim.skip(std::time::Duration::from_secs(9));
    sim.step(&mut ());
    assert_eq!(sim.server.tick().since(before), 16);
    wait(&mut sim, 5.0);
    assert!(sim.id(guest).is_some() && sim[guest].contains(entity));
}

/// Sends reliable events of up to 60 kB each, and ends the connection at once. Returns what the receiver and the sender then noticed.
fn last_words(link: &str, bytes: usize, seed: u64, is_kick: bool, afterwards: Option<Link>) -> [String; 2] {
    let mut sim = Sim::new(protocol(), ServerConfig::default(), seed).unwrap();
    let guest = sim.join(link.parse().unwrap()).unwrap();
    wait(&mut sim, 2.0);
    let (id, words) = (sim.id(guest).unwrap(), Say("x".repeat(bytes.min(60_000))));
    let events = std::iter::repeat_n(&words, bytes.div_ceil(60_000));
    if is_kick {
        events.for_each(|event| sim.server.send_event(id, event).unwrap());
        sim.server.kick(id, "enough");
    } else {
        events.for_each(|event| sim[guest].send_event(event).unwrap());
        sim[guest].disconnect();
    }
    afterwards.inspect(|&link| sim.cable(guest).set(link));
    while !(if is_kick { sim.server.is_drained() } else { sim[guest].is_drained() }) {
        sim.step(&mut ());
    }
    let [servers, clients] =
        [format!("{:?}", server_notices(&mut sim.server)), format!("{:?}", notices(&mut sim[guest]))];
    if is_kick { [clients, servers] } else { [servers, clients] }
}

#[test]
fn a_last_event_arrives_for_as_long_as_the_link_makes_progress() {
    // The last takes longer than the timeout.
    let cases = [
        ("lossy", 1000, 1000),
        ("lossy", 5000, 20),
        ("clean rate 256kbit", 20_000, 20),
        ("clean rate 256kbit", 900_000, 1),
    ];
    for (link, bytes, seeds) in cases {
        for (seed, is_kick) in (0..seeds).flat_map(|seed| [(seed, false), (seed, true)]) {
            let [receiver, sender] = last_words(link, bytes, seed, is_kick, None);
            let case = format!("{bytes} B on {link} with seed {seed}: {receiver}, {sender}");
            assert!(
                receiver.matches("target: None").count() == bytes.div_ceil(60_000) && !sender.contains("Undelivered"),
                "{case}"
            );
            assert!(receiver.contains(if is_kick { "Kicked" } else { "reason: Left" }), "{case}");
        }
    }
}

#[test]
fn the_sender_is_told_of_a_last_event_that_a_dead_link_did_not_take() {
    for is_kick in [false, true] {
        let [receiver, sender] = last_words("clean", 10, 1, is_kick, Some(Link::cut()));
        assert!(
            !receiver.contains("Event") && sender.contains("Undelivered") && sender.contains("messages: 1"),
            "{sender}"
        );
    }
}

#[test]
fn a_kick_delivers_an_event_whose_target_is_on_its_way_and_reports_one_whose_target_was_never_sent() {
    let (mut sim, guest) = joined("delay 200ms".parse().unwrap());
    let (id, on_its_way) = (sim.id(guest).unwrap(), spawn(&mut sim, &Count(1)));
    step_over(&mut sim, guest, Direction::Down, Link::cut());
    let new = spawn(&mut sim, &Count(2));
    [on_its_way, new].into_iter().for_each(|target| sim.server.send_event_at(target, id, &Say("bye".into())).unwrap());
    sim.server.kick(id, "enough");
    wait(&mut sim, 3.0);
    let target = |notice| if let ClientNotice::Event(event) = notice { event.target() } else { None };
    assert_eq!(notices(&mut sim[guest]).into_iter().filter_map(target).collect::<Vec<_>>(), [on_its_way]);
    assert!(format!("{:?}", server_notices(&mut sim.server)).contains("messages: 1"));
}

#[test]
fn a_kick_delivers_the_ordered_state_that_its_last_event_follows() {
    let (mut sim, guest) = joined_with(protocol().ordered_component::<Count>(), Link::clean());
    let (id, score, secret) = (sim.id(guest).unwrap(), spawn(&mut sim, &Count(1)), spawn(&mut sim, &Count(1)));
    wait(&mut sim, 1.0);
    [score, secret].into_iter().for_each(|entity| sim.server.set(entity, &Count(2)).unwrap());
    sim.server.set_visibility(secret, tradelane::Visibility::Owner).unwrap();
    sim.server.send_event(id, &Say("game over".into())).unwrap();
    sim.server.kick(id, "enough");
    wait(&mut sim, 1.0);
    assert_eq!([score, secret].map(|entity| sim[guest].get(entity)), [Some(Count(2)), Some(Count(1))]);
}

#[test]
fn the_sender_is_told_of_an_event_that_crosses_the_other_sides_close() {
    let (mut sim, guest) = joined(Link::clean());
    sim[guest].send_event(&Say("wait".into())).unwrap();
    sim.server.shutdown();
    wait(&mut sim, 1.0);
    assert!(matches!(notices(&mut sim[guest]).last(), Some(ClientNotice::Undelivered { messages: 1 })));

    let (mut sim, guest) = joined(Link::clean());
    sim.server.send_event(To::All, &Say("wait".into())).unwrap();
    sim[guest].disconnect();
    wait(&mut sim, 1.0);
    assert!(matches!(server_notices(&mut sim.server).last(), Some(ServerNotice::Undelivered { messages: 1, .. })));
}
