//! Fields that are initial, conditional or the owner's, and components that are ordered.

use tradelane::{
    ClientNotice, Condition, NetId, Protocol, ProtocolError, Replicate, Server, ServerNotice, SetError, Tick, To,
};
use tradelane_sim::{Game, Link};

use crate::support::*;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Barrel {
    #[replicate(initial)]
    label: String,
    #[replicate(step = 0.01, when = is_at_rest)]
    height: f32,
    #[replicate(from = owner, validate = up_to_limit)]
    paint: u8,
    #[replicate(from = owner, to = owner)]
    memo: String,
    limit: u8,
}

fn is_at_rest(condition: &Condition) -> bool {
    condition.is_first || condition.is_owner || condition.get::<Count>().is_none_or(|Count(speed)| speed == 0)
}

fn up_to_limit(barrel: &Barrel, paint: u8) -> Option<u8> {
    (paint <= barrel.limit).then_some(paint)
}

fn barrels() -> Protocol {
    protocol().component::<Barrel>()
}

#[test]
fn an_initial_field_is_sent_once_as_it_is_when_a_client_first_sees_it() {
    let (mut sim, early) = joined_with(barrels(), Link::clean());
    let entity = spawn(&mut sim, &Barrel { label: "ale".into(), ..Default::default() });
    wait(&mut sim, 0.5);
    let before = lanes_received(&sim, early);
    sim.server.set(entity, &Barrel { label: "rum".into(), ..Default::default() }).unwrap();
    let late = sim.join(Link::clean()).unwrap();
    wait(&mut sim, 0.5);
    assert_eq!(lanes_received(&sim, early), before);
    sim.server.set(entity, &Barrel { label: "gin".into(), limit: 1, ..Default::default() }).unwrap();
    wait(&mut sim, 0.5);
    assert_eq!(
        [early, late].map(|guest| sim[guest].get::<Barrel>(entity).map(|barrel| (barrel.label, barrel.limit))),
        ["ale", "rum"].map(|label| Some((label.into(), 1)))
    );
}

#[test]
fn a_conditional_field_waits_for_its_condition_and_is_sent_when_that_turns_true() {
    let (mut sim, owner) = joined_with(barrels(), Link::clean());
    let (other, barrel) = (sim.join(Link::clean()).unwrap(), |height| Barrel { height, ..Default::default() });
    let entity = spawn(&mut sim, &barrel(9.0));
    sim.server.set_owner(entity, sim.id(owner)).and(sim.server.set(entity, &Count(5))).unwrap();
    wait(&mut sim, 1.0);
    let before = lanes_received(&sim, other);
    sim.server.set(entity, &barrel(3.0)).unwrap();
    let late = sim.join(Link::clean()).unwrap();
    wait(&mut sim, 1.0);
    assert_eq!(
        [owner, other, late].map(|guest| sim[guest].get(entity)),
        [3.0, 9.0, 3.0].map(|height| Some(barrel(height)))
    );
    assert_eq!(lanes_received(&sim, other), before);

    sim.server
        .set(entity, &Barrel { label: "new".into(), ..barrel(3.0) })
        .and(sim.server.set_owner(entity, None))
        .unwrap();
    wait(&mut sim, 0.5);
    assert_eq!(sim[owner].get(entity), Some(barrel(3.0)));

    sim.server.set(entity, &Count(0)).unwrap();
    wait(&mut sim, 0.5);
    assert_eq!(sim[other].get(entity), Some(barrel(3.0)));
}

struct Cellar(NetId, Barrel);

impl Game for Cellar {
    fn server_tick(&mut self, server: &mut Server, tick: Tick) {
        while let Some(notice) = server.poll() {
            let ServerNotice::Write(write) = notice else { continue };
            server.apply(&write, &mut self.1).unwrap();
        }
        self.1.height = tick.0 as f32;
        server.set(self.0, &self.1).unwrap();
    }
}

#[test]
fn an_owners_write_shows_at_once_never_flickers_and_is_undone_if_refused() {
    let (mut sim, owner) = joined_with(barrels(), Link::lossy());
    let other = sim.join(Link::clean()).unwrap();
    let mut cellar = Cellar(sim.server.spawn().unwrap(), Barrel { limit: 10, ..Default::default() });
    let entity = cellar.0;
    sim.server.set_owner(entity, sim.id(owner)).unwrap();
    (0..120).for_each(|_| sim.step(&mut cellar));

    for (paint, expected) in [(7, vec![7]), (11, vec![11, 7])] {
        sim[owner].set(entity, &Barrel { paint, memo: "mine".into(), limit: 99, ..Default::default() }).unwrap();
        let paint_after_a_frame = |_| {
            sim.step(&mut cellar);
            sim[owner].get::<Barrel>(entity).unwrap().paint
        };
        let mut shown: Vec<_> = (0..180).map(paint_after_a_frame).collect();
        shown.dedup();
        assert_eq!(shown, expected);
    }
    assert_eq!((cellar.1.paint, cellar.1.memo.as_str(), cellar.1.limit), (7, "mine", 10));
    assert_eq!(sim[other].get::<Barrel>(entity).map(|barrel| (barrel.paint, barrel.memo)), Some((7, String::new())));
    assert_eq!(sim[other].set(entity, &Barrel::default()), Err(SetError::NotOwned(entity)));
    assert_eq!(sim[owner].set(entity, &Count(1)), Err(SetError::NothingToWrite("Count".into())));
}

#[test]
fn r11_a_write_or_an_event_that_is_not_the_clients_to_send_is_ignored_and_counted() {
    let (mut sim, guest) = joined_with(barrels(), Link::clean());
    let entity = spawn(&mut sim, &Barrel::default());
    sim.server.set_owner(entity, sim.id(guest)).unwrap();
    wait(&mut sim, 0.5);
    sim.server.set_owner(entity, None).unwrap();
    sim[guest].set(entity, &Barrel { memo: "late".into(), ..Default::default() }).unwrap();
    sim[guest].send_event_at(entity, &Say("late".into())).unwrap();
    wait(&mut sim, 0.5);
    assert_eq!(sim.server.players().next().unwrap().ignored(), 2);

    // Packet 5000, with no acks, a clock of zero, no report or fragments, and an unreliable message of type 2: the server's `Say`.
    let fields: [(u64, u32); 9] =
        [(0, 1), (5000, 16), (0, 14), (1, 1), (1 | 1 << 1, 4), (1, 3), (1 | 2 << 1, 3), (0, 2), (0, 1)];
    let (packet, bits) = fields.iter().fold((0, 0), |(packet, at), (value, width)| (packet | value << at, at + width));
    sim.cable(guest).inject(tradelane_sim::Direction::Up, &u64::to_le_bytes(packet)[..bits.div_ceil(8) as usize]);
    wait(&mut sim, 0.06);
    assert_eq!(sim.server.players().next().unwrap().ignored(), 3);
    assert!(matches!(server_notices(&mut sim.server)[..], [ServerNotice::Joined(_)]));
}

#[test]
fn an_ordered_component_is_never_behind_the_events_that_follow_it() {
    let (mut sim, guest) = joined_with(protocol().ordered_component::<Count>(), Link::lossy());
    let (entity, mut changes, mut events) = (spawn(&mut sim, &Count(0)), 0, 0);
    for count in 1..600 {
        if count <= 300 {
            sim.server.set(entity, &Count(count)).unwrap();
            sim.server.send_event_at(entity, To::All, &Say(count.to_string())).unwrap();
        }
        sim.step(&mut ());
        for notice in notices(&mut sim[guest]) {
            changes += u32::from(matches!(notice, ClientNotice::Added { .. } | ClientNotice::Changed { .. }));
            events += u32::from(matches!(notice, ClientNotice::Event(_)));
            assert!(changes == events || changes == events + 1);
        }
    }
    assert_eq!((events, sim[guest].get(entity)), (300, Some(Count(300))));
}

#[test]
fn a_rule_where_it_cannot_apply_is_an_error() {
    let error = |protocol| Server::new(protocol, Default::default()).err().unwrap();
    assert_eq!(
        error(Protocol::new().component::<Vec<Barrel>>()),
        ProtocolError::MisplacedRule("Vec<Barrel>".into()).into()
    );
    assert_eq!(error(Protocol::new().server_event::<Barrel>()), ProtocolError::MisplacedRule("Barrel".into()).into());
    assert_eq!(
        error(Protocol::new().ordered_component::<Barrel>()),
        ProtocolError::GateOnOrdered("Barrel".into()).into()
    );
}

#[test]
fn a_component_that_is_removed_and_added_again_has_its_new_initial_fields_however_much_the_client_missed() {
    let labelled = |label: &str| Barrel { label: label.into(), ..Default::default() };
    for frames_without in [0, 1, 20] {
        let (mut sim, guest) = joined_with(barrels(), Link::clean());
        let barrel = spawn(&mut sim, &labelled("rum"));
        wait(&mut sim, 1.0);
        for (label, link) in [("tar", Link::cut()), ("oil", Link::clean()), ("ale", Link::lossy())] {
            sim.cable(guest).set(link);
            sim.server.remove::<Barrel>(barrel).unwrap();
            (0..frames_without).for_each(|_| sim.step(&mut ()));
            sim.server.set(barrel, &labelled(label)).unwrap();
            wait(&mut sim, 0.2);
            sim.cable(guest).set(Link::clean());
            wait(&mut sim, 2.0);
            sim.server.set(barrel, &Barrel { limit: 1, ..labelled("never sent") }).unwrap();
            wait(&mut sim, 1.0);
            assert_eq!(sim[guest].get(barrel), Some(Barrel { limit: 1, ..labelled(label) }), "{frames_without}");
        }
    }
}

#[test]
fn an_entity_that_waits_for_an_asset_name_keeps_its_initial_fields() {
    let (mut sim, guest) = joined_with(barrels(), Link::clean());
    // The name is behind this on the ordered lane, so the barrel is acked and updated before it can be shown.
    sim.server.send_event(To::All, &Say("x".repeat(60_000))).unwrap();
    wait(&mut sim, 0.05);
    let mut barrel = Barrel { label: "rum".into(), ..Default::default() };
    let entity = spawn(&mut sim, &barrel);
    sim.server.set(entity, &Pilot { model: "barrels/oak".into(), ..Default::default() }).unwrap();
    while !sim[guest].contains(entity) {
        barrel.limit += 1;
        sim.server.set(entity, &barrel).unwrap();
        sim.step(&mut ());
    }
    assert!(barrel.limit > 20);
    assert_eq!(sim[guest].get::<Barrel>(entity).unwrap().label, "rum");
}

#[test]
fn the_server_and_its_filter_read_back_every_field_whoever_is_sent_it() {
    let (mut sim, guest) = joined(Link::clean());
    let pilot = Pilot { name: "Ada".into(), password: "swordfish".into(), rumour: "rich".into(), ..Default::default() };
    let entity = spawn(&mut sim, &pilot);
    assert_eq!(sim.server.get(entity), Some(pilot.clone()));
    sim.server.set_filter(move |sighting| sighting.get(sighting.entity) == Some(pilot.clone()));
    wait(&mut sim, 1.0);
    assert!(sim[guest].contains(entity));
}
