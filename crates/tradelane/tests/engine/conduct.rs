//! Clients that misbehave are cut off with a reason, and the others notice nothing.

use std::time::Duration;

use tradelane::limits::{FLOOD_BURST, LIE_BURST, MAX_DATAGRAMS_PER_SEND};
use tradelane::*;
use tradelane_sim::{Direction, Game, Guest, Link, Sim};

use crate::support::{Count, Say, protocol};

#[derive(Replicate, Default)]
struct Runner(i32);

impl Predicted for Runner {
    type Input = i8;
    type Context = ();

    fn step(&mut self, stick: &i8, _: &mut Step<()>) {
        self.0 += i32::from(*stick);
    }
}

#[derive(Default)]
struct Race {
    runners: Vec<(NetId, Runner)>,
    /// When each connection ended, and why.
    endings: Vec<(f64, String)>,
}

impl Game for Race {
    fn server_tick(&mut self, server: &mut Server, tick: Tick) {
        while let Some(notice) = server.poll() {
            match notice {
                ServerNotice::Joined(player) if server.player(player).is_some_and(|one| one.name() != "Eve") => {
                    let entity = server.spawn().unwrap();
                    server.set_owner(entity, player).unwrap();
                    self.runners.push((entity, Runner(0)));
                }
                ServerNotice::Left { reason, .. } => self.endings.push((tick.0 as f64 / 60.0, reason.to_string())),
                ServerNotice::Refused { reason, .. } => self.endings.push((tick.0 as f64 / 60.0, reason.to_string())),
                _ => {}
            }
        }
        for (entity, runner) in &mut self.runners {
            server.step(*entity, runner, &()).and(server.set(*entity, &Count(tick.0 as u32))).unwrap();
        }
    }

    fn client_tick(&mut self, _: Guest, client: &mut Client, tick: Tick) {
        let Some(me) = client.owned::<Runner>() else { return };
        client.set_input(me, &((tick.0 / 30 % 3) as i8)).and(client.predict::<Runner>(me, &())).unwrap();
    }
}

#[derive(Debug, PartialEq)]
struct Figures(Vec<(PredictionStats, LinkStats, Digest)>);

/// Two honest players and Eve share an upstream for a minute. From `from_s` on, she does something in each frame.
fn race(from_s: f64, mut misbehave: impl FnMut(&mut Sim, Guest)) -> (Figures, Vec<(f64, String)>, Status) {
    let (protocol, upstream) = (protocol().predicted::<Runner>(), Some(Bandwidth::from_kbit_per_s(256)));
    let mut sim = Sim::new(protocol.clone(), ServerConfig { upstream, ..Default::default() }, 1).unwrap();
    let (honest, mut race) = ([Link::typical(), Link::lossy()].map(|link| sim.connect(link)), Race::default());
    sim.run(Duration::from_secs(10), &mut race);
    let patient = ClientConfig { timeout: limits::MAX_TIMEOUT, ..ClientConfig::named("Eve") };
    let eve = sim.connect_as(protocol, patient, "delay 10ms limit 100000".parse().unwrap()).unwrap();
    for frame in 0..3600 {
        if f64::from(frame) >= from_s * 60.0 {
            misbehave(&mut sim, eve);
        }
        sim.step(&mut race);
    }
    let figures = honest.map(|guest| (sim[guest].prediction(), sim[guest].link(), sim[guest].digest()));
    let endings = race.endings.into_iter().map(|(at_s, reason)| (at_s - 10.0 - from_s, reason));
    (Figures(figures.into()), endings.collect(), sim[eve].status().clone())
}

/// Returns how she herself stands.
#[track_caller]
fn is_cut_off(from_s: f64, after_s: f64, reason: &str, misbehave: impl FnMut(&mut Sim, Guest)) -> Status {
    let (figures, endings, status) = race(from_s, misbehave);
    assert!(
        matches!(&endings[..], [(at_s, why)] if (at_s - after_s).abs() < 0.5 && why.contains(reason)),
        "{endings:?}"
    );
    assert_eq!(figures, race(0.0, |_, _| {}).0);
    status
}

fn is_left_alone(misbehave: impl FnMut(&mut Sim, Guest)) -> bool {
    race(2.0, misbehave).1.is_empty()
}

fn misbehaved(offence: Offence) -> Status {
    Status::Disconnected(Disconnect::Misbehaved(offence))
}

fn hello() -> [u8; 3] {
    [1, PROTOCOL_VERSION as u8, 0]
}

#[test]
fn a_flood_of_packets_is_cut_off() {
    // She also sends one of her own.
    let flood =
        |each: usize| move |sim: &mut Sim, eve| (1..each).for_each(|_| sim.cable(eve).inject(Direction::Up, &hello()));
    assert!(is_left_alone(flood(MAX_DATAGRAMS_PER_SEND - 1)));
    let status = is_cut_off(2.0, FLOOD_BURST.as_secs_f64(), "too many packets", flood(MAX_DATAGRAMS_PER_SEND * 2));
    assert_eq!(status, misbehaved(Offence::PacketFlood));
}

#[test]
fn a_flood_of_events_is_cut_off() {
    let flood =
        |each| move |sim: &mut Sim, eve: Guest| (0..each).for_each(|_| _ = sim[eve].send_event(&Say(String::new())));
    assert!(is_left_alone(flood(16)));
    // That is 2,000 a second too many, and a burst may have 20,000.
    let status = is_cut_off(2.0, 10.0, "too many events", flood(50));
    assert_eq!(status, misbehaved(Offence::MessageFlood));
}

#[test]
fn a_client_that_keeps_speaking_for_anothers_entity_is_cut_off() {
    let lie = |every: u64| {
        move |sim: &mut Sim, eve: Guest| {
            let victim = sim[eve].entities().next().filter(|_| sim.server.tick().0.is_multiple_of(every));
            victim.map(|victim| sim[eve].send_event_at(victim, &Say("I give up".into())));
        }
    };
    assert!(is_left_alone(lie(3)));
    assert_eq!(is_cut_off(2.0, LIE_BURST.as_secs_f64(), "not its to send", lie(1)), misbehaved(Offence::Lies));
}

#[test]
fn what_an_outage_holds_back_about_an_entity_that_was_lost_meanwhile_is_no_lie() {
    let (mut sim, ada) = crate::support::joined_with(protocol(), Link::clean());
    let own = sim.server.spawn().unwrap();
    sim.server.set_owner(own, sim.id(ada).unwrap()).unwrap();
    sim.run(Duration::from_secs(1), &mut ());
    sim.cable(ada).set(Link::cut());
    sim.server.despawn(own).unwrap();
    for _ in 0..900 {
        sim[ada].send_event_at(own, &Say("still here".into())).unwrap();
        sim.run(Duration::from_millis(10), &mut ());
    }
    sim.cable(ada).set(Link::clean());
    sim.run(Duration::from_secs(10), &mut ());
    assert_eq!(sim.server.players().next().map(|player| player.ignored()), Some(900), "{}", sim[ada].status());
}

#[test]
fn a_client_that_acks_what_was_never_sent_is_cut_off_at_once() {
    // Packet 5000, which acks packet 30000.
    let packet = (5000u64 << 1 | 1 << 17 | 30_000 << 18 | 1 << 34 | 1 << 41).to_le_bytes();
    let status = is_cut_off(2.0, 0.0, "bad data", |sim, eve| sim.cable(eve).inject(Direction::Up, &packet));
    assert!(matches!(status, Status::Disconnected(Disconnect::BadData(why)) if why.contains("ack")));
}

#[test]
fn a_client_that_never_acks_is_cut_off() {
    let deafen = |sim: &mut Sim, eve| sim.cable(eve).set_one_way(Direction::Down, Link::cut());
    is_cut_off(2.0, 20.0, "nothing from the server was acknowledged", deafen);
}

#[test]
fn a_client_that_never_finishes_joining_is_cut_off() {
    is_cut_off(0.0, 20.0, "joining timed out", |sim, eve| {
        sim.set_paused(eve, true);
        sim.cable(eve).inject(Direction::Up, &hello());
    });
}

#[test]
fn what_piles_up_while_the_server_stalls_is_no_flood() {
    let (network, mut server) = (tradelane_sim::Network::new(1), Server::new(protocol(), Default::default()).unwrap());
    let mut client = Client::new(protocol(), Default::default(), network.connect(Link::clean()).0).unwrap();
    server.add_transport(network.listen());
    let mut events = 0;
    for frame in 0..1200 {
        network.advance(Hertz::new(60).interval());
        client.receive(network.now());
        (0..15).for_each(|_| _ = client.send_event(&Say(String::new())));
        client.send();
        if !(100..1000).contains(&frame) {
            server.receive(network.now());
            events += std::iter::from_fn(|| server.poll()).count();
            while server.next_tick().is_some() {}
            server.send();
        }
    }
    assert!(server.players().len() == 1 && events > 15_000, "{events}: {}", client.status());
}

#[test]
fn a_client_may_ask_to_send_less_often() {
    let mut sim = Sim::new(protocol(), ServerConfig::default(), 1).unwrap();
    let packets = [None, Some(20), Some(200)].map(|most| {
        let config = ClientConfig { max_send_rate: most.map(Hertz::new), ..Default::default() };
        let guest = sim.connect_as(protocol(), config, Link::clean()).unwrap();
        sim.run(Duration::from_secs(5), &mut ());
        let before = sim[guest].traffic().sent.packets;
        sim.run(Duration::from_secs(10), &mut ());
        (sim[guest].traffic().sent.packets - before + 5) / 10
    });
    assert_eq!(packets, [60, 20, 60]);
}
