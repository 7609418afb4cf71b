//! Who sees what: ranges, chains, rooms, the filter, references and tear-away entities.

use tradelane::limits::MAX_CHAIN;
use tradelane::{
    Bits, ClientNotice, EntityError, EntityRef, Hertz, NetId, Protocol, Replicate, Room, Viewpoint, Visibility,
};
use tradelane_sim::{Direction, Guest, Link, Sim};

use crate::support::*;

fn spawn_at(sim: &mut Sim, position: [f64; 2], range: f64) -> NetId {
    let entity = spawn(sim, &Count(0));
    sim.server.place(entity, position).and(sim.server.set_visibility(entity, Visibility::Within { range })).unwrap();
    entity
}

fn look_from(sim: &mut Sim, guest: Guest, position: [f64; 2]) {
    sim.server.set_viewpoints(sim.id(guest).unwrap(), &[Viewpoint::At(position.into())]).unwrap();
}

/// Which of the entities a client has once all has arrived.
fn sees<const N: usize>(sim: &mut Sim, guest: Guest, entities: [NetId; N]) -> [bool; N] {
    wait(sim, 0.5);
    entities.map(|entity| sim[guest].contains(entity))
}

#[test]
fn each_entity_has_its_own_range_from_any_viewpoint() {
    let (mut sim, guest) = joined(Link::clean());
    let [station, loot] = [100_000.0, 50.0].map(|range| spawn_at(&mut sim, [0.0, 0.0], range));
    assert_eq!(sees(&mut sim, guest, [station, loot]), [false, false]);
    for (distance, expected) in
        [(105_000.0, [false, false]), (100_000.0, [true, false]), (50.0, [true, true]), (115_000.0, [false, false])]
    {
        look_from(&mut sim, guest, [-0.6 * distance, 0.8 * distance]);
        assert_eq!(sees(&mut sim, guest, [station, loot]), expected, "at {distance}");
    }
    let (drone, id) = (sim.server.spawn().unwrap(), sim.id(guest).unwrap());
    sim.server.set_viewpoints(id, &[Viewpoint::At([1e9, 0.0].into()), Viewpoint::Entity(drone)]).unwrap();
    for (height, expected) in [(60.0, [true, false]), (40.0, [true, true])] {
        sim.server.place(drone, [0.0, 0.0, height]).unwrap();
        assert_eq!(sees(&mut sim, guest, [station, loot]), expected);
    }
    assert_eq!(sim.server.place(drone, [f32::NAN, 0.0]), Err(EntityError::BadArgument("a position is finite")));
}

#[test]
fn what_travels_with_a_viewpoint_in_the_margin_of_its_range_neither_comes_nor_goes() {
    for step in [-500.0, -10.0, -5.0, 0.5, 5.0, 10.0, 500.0] {
        let (mut sim, guest) = joined(Link::clean());
        let escorts = [90.0, 120.0].map(|ahead| spawn_at(&mut sim, [ahead, 0.0], 100.0));
        look_from(&mut sim, guest, [0.0, 0.0]);
        assert_eq!(sees(&mut sim, guest, escorts), [true, false]);
        for x in (0..50).map(|steps| f64::from(steps) * step) {
            escorts.iter().for_each(|&escort| sim.server.place(escort, [x + 107.0, 0.0]).unwrap());
            look_from(&mut sim, guest, [x, 0.0]);
            assert_eq!(sees(&mut sim, guest, escorts), [true, false], "at {x}, in steps of {step}");
        }
    }
}

#[test]
fn r1_a_reference_is_null_while_its_target_is_away() {
    #[derive(Replicate, Default)]
    struct Aim(EntityRef);
    let (mut sim, guest) = joined_with(Protocol::new().component::<Aim>(), Link::clean());
    let b = sim.server.spawn().unwrap();
    let a = spawn(&mut sim, &Aim(b.into()));
    let mut bits_for_a = None;
    for (visibility, expected) in [(Visibility::Owner, None), (Visibility::Everyone, Some(b))].repeat(2) {
        sim.server.set_visibility(b, visibility).unwrap();
        wait(&mut sim, 0.5);
        assert_eq!(sim[guest].get::<Aim>(a).unwrap().0.get(), expected);
        let is_about_a = |notice: &ClientNotice| matches!(notice, ClientNotice::Added { entity, .. } | ClientNotice::Changed { entity, .. } if *entity == a);
        assert!(notices(&mut sim[guest]).iter().any(is_about_a));
        let bits = sim[guest].traffic().received.types[0].total;
        assert_eq!(*bits_for_a.get_or_insert(bits), bits);
    }
}

#[test]
fn r2_losing_one_of_two_reasons_is_no_despawn() {
    let (mut sim, guest) = joined(Link::clean());
    let (chest, id) = (spawn_at(&mut sim, [0.0, 0.0], 10.0), sim.id(guest).unwrap());
    look_from(&mut sim, guest, [0.0, 0.0]);
    sim.server.add_viewer(chest, id).unwrap();
    wait(&mut sim, 0.5);
    let before = lanes_received(&sim, guest);
    look_from(&mut sim, guest, [99.0, 0.0]);
    wait(&mut sim, 0.5);
    look_from(&mut sim, guest, [0.0, 0.0]);
    sim.server.remove_viewer(chest, id).unwrap();
    assert_eq!((sees(&mut sim, guest, [chest]), lanes_received(&sim, guest)), ([true], before));
    look_from(&mut sim, guest, [99.0, 0.0]);
    assert_eq!(sees(&mut sim, guest, [chest]), [false]);
}

#[test]
fn r3_pacing_across_the_edge_of_range_sends_nothing_again() {
    let (mut sim, guest) = joined(Link::clean());
    (0..1000).for_each(|n| _ = spawn_at(&mut sim, [100.0, f64::from(n) / 100.0], 100.0));
    let mut pace = |laps: u32| {
        for step in 0..laps * 200 {
            look_from(&mut sim, guest, [4.0 * (f64::from(step) * std::f64::consts::TAU / 200.0).sin(), 5.0]);
            sim.step(&mut ());
        }
        assert_eq!(sim[guest].entities().count(), 1000);
        lanes_received(&sim, guest)
    };
    assert_eq!(pace(1), pace(5));
}

#[test]
fn r9_a_chain_follows_its_transfer_and_others_get_no_byte() {
    let (mut sim, old) = joined(Link::clean());
    let [new, other] = [(); 2].map(|()| sim.join(Link::clean()).unwrap());
    let secret = Pilot { password: "swordfish".into(), ..Default::default() };
    let [chest, bag, gem] = [(); 3].map(|()| spawn(&mut sim, &secret));
    sim.server
        .set_owner(chest, sim.id(old))
        .and(sim.server.set_owner(bag, chest))
        .and(sim.server.set_owner(gem, bag))
        .unwrap();
    sim.server.set_visibility(bag, Visibility::Owner).unwrap();
    assert_eq!(sees(&mut sim, old, [chest, bag, gem]), [true; 3]);
    assert_eq!(sim[old].get(gem), Some(secret.clone()));

    let before = lanes_received(&sim, other);
    sim.server.set_owner(chest, sim.id(new)).unwrap();
    assert_eq!(
        [old, new, other].map(|guest| sees(&mut sim, guest, [chest, bag, gem])),
        [[true, false, false], [true; 3], [true, false, false]]
    );
    assert_eq!((sim[new].get(gem), sim[old].get(chest)), (Some(secret), Some(Pilot::default())));
    assert_eq!((sim.server.owner(gem), lanes_received(&sim, other) - before), (sim.id(new), Bits(0)));
    assert_eq!(sim.server.set_owner(chest, gem), Err(EntityError::OwnershipCycle { entity: chest, owner: gem }));

    sim.server.despawn(bag).unwrap();
    assert_eq!([new, other].map(|guest| sees(&mut sim, guest, [gem])), [[false]; 2]);
}

#[test]
fn a_viewer_of_a_chest_sees_its_contents_and_a_chain_has_a_limit() {
    let (mut sim, guest) = joined(Link::clean());
    let chain = [(); MAX_CHAIN].map(|()| spawn(&mut sim, &Count(0)));
    chain.windows(2).for_each(|pair| sim.server.set_owner(pair[1], pair[0]).unwrap());
    sim.server.set_visibility(chain[1], Visibility::Viewers).unwrap();
    assert_eq!(sees(&mut sim, guest, [chain[0], chain[15]]), [true, false]);
    sim.server.add_viewer(chain[0], sim.id(guest).unwrap()).unwrap();
    assert_eq!(sees(&mut sim, guest, chain), [true; MAX_CHAIN]);
    let top = sim.server.spawn().unwrap();
    assert_eq!(sim.server.set_owner(chain[0], top), Err(EntityError::ChainTooLong));
}

#[test]
fn a_client_never_shows_two_maps_at_once() {
    let (mut sim, guest) = joined(Link::lossy());
    for (map, _) in (0..2).flat_map(|map| (0..200).map(move |n| (map, n))) {
        let entity = spawn_at(&mut sim, [0.0, 0.0], 10.0);
        sim.server.set(entity, &Count(map)).and(sim.server.set_room(entity, Room(map.into()))).unwrap();
    }
    look_from(&mut sim, guest, [0.0, 0.0]);
    for map in [0, 1, 0, 1, 0, 1] {
        sim.server.set_rooms(sim.id(guest).unwrap(), [Room(map.into())]).unwrap();
        let of = |sim: &Sim, map| sim[guest].iter::<Count>().filter(|(_, count)| *count == Count(map)).count();
        for _ in 0..300 {
            sim.step(&mut ());
            assert!(of(&sim, 1 - map) == 0 || (of(&sim, 1 - map), of(&sim, map)) == (200, 0));
        }
        assert_eq!(of(&sim, map), 200);
    }
}

#[test]
fn the_filter_hides_an_entity_with_all_that_it_holds() {
    let (mut sim, guest) = joined(Link::clean());
    sim.server.set_filter(|sighting| sighting.get(sighting.entity) != Some(Count(13)));
    let [rogue, dagger] = [13, 0].map(|count| spawn(&mut sim, &Count(count)));
    sim.server.set_owner(dagger, rogue).and(sim.server.set_visibility(dagger, Visibility::Everyone)).unwrap();
    assert_eq!(sees(&mut sim, guest, [rogue, dagger]), [false; 2]);
    sim.server.set(rogue, &Count(1)).and(sim.server.refilter_entity(rogue)).unwrap();
    assert_eq!(sees(&mut sim, guest, [rogue, dagger]), [true; 2]);

    // Its holder might have been hiding it, in a room or by the filter.
    sim.server.set_room(rogue, Room(1)).and(sim.server.despawn(rogue)).unwrap();
    assert_eq!(sees(&mut sim, guest, [dagger]), [false]);
    sim.server.set_owner(dagger, None).unwrap();
    assert_eq!(sees(&mut sim, guest, [dagger]), [true]);
}

#[test]
fn a_send_rate_spaces_out_changes_for_all_but_the_owner_and_loses_not_the_last() {
    let (mut sim, owner) = joined(Link::clean());
    let (other, entity) = (sim.join(Link::clean()).unwrap(), spawn(&mut sim, &Count(0)));
    sim.server.set_owner(entity, sim.id(owner)).and(sim.server.set_send_rate(entity, Hertz::new(5))).unwrap();
    wait(&mut sim, 1.0);
    [owner, other].iter().for_each(|&guest| drop(notices(&mut sim[guest])));
    for count in 1..=120 {
        sim.server.set(entity, &Count(count)).unwrap();
        sim.step(&mut ());
    }
    wait(&mut sim, 0.5);
    assert_eq!(
        [owner, other].map(|guest| (notices(&mut sim[guest]).len(), sim[guest].get(entity))),
        [120, 11].map(|changes| (changes, Some(Count(120))))
    );
}

#[test]
fn a_torn_away_entity_reaches_those_in_range_once_and_is_then_theirs() {
    let (mut sim, near) = joined(Link::clean());
    let far = sim.join(Link::clean()).unwrap();
    look_from(&mut sim, near, [0.0, 0.0]);
    let debris = spawn_at(&mut sim, [1.0, 0.0], 10.0);
    sim.server.set(debris, &Count(7)).and(sim.server.tear_away(debris)).unwrap();
    step_over(&mut sim, near, Direction::Down, Link::cut());
    look_from(&mut sim, far, [0.0, 0.0]);
    assert_eq!([near, far].map(|guest| sees(&mut sim, guest, [debris])), [[true], [false]]);
    assert!(!sim.server.contains(debris) && sim[near].is_local(debris) && sim[near].get(debris) == Some(Count(7)));

    let (before, own) = (sim[near].traffic().sent.lane(tradelane::Lane::Ordered), sim[near].spawn_local());
    sim[near].set(debris, &Count(8)).and(sim[near].set(own, &Count(9))).unwrap();
    wait(&mut sim, 0.5);
    assert_eq!(sim[near].iter().collect::<Vec<_>>(), [(debris, Count(8)), (own, Count(9))]);
    assert_eq!((sim[near].traffic().sent.lane(tradelane::Lane::Ordered), sim.server.stats().entities), (before, 0));
    assert!(sim[near].despawn_local(debris) && !sim[near].contains(debris));
}

#[test]
fn a_ticks_work_does_not_grow_with_entities_that_are_unchanged_or_unseen() {
    let work = |still: u32, far: u32| {
        let (mut sim, guest) = joined(Link::clean());
        (0..still).for_each(|_| _ = spawn(&mut sim, &Count(0)));
        (0..far).for_each(|n| _ = spawn_at(&mut sim, [5000.0 + f64::from(n), 0.0], 100.0));
        let movers = [(); 20].map(|()| spawn_at(&mut sim, [0.0, 0.0], 100.0));
        look_from(&mut sim, guest, [0.0, 0.0]);
        wait(&mut sim, 10.0);
        let before = sim.server.stats().work;
        for tick in 0..300 {
            look_from(&mut sim, guest, [f64::from(tick) / 10.0, 0.0]);
            movers.iter().for_each(|&mover| {
                sim.server.set(mover, &Count(tick)).and(sim.server.place(mover, [0.0, f64::from(tick) / 10.0])).unwrap()
            });
            sim.step(&mut ());
        }
        assert_eq!(sim[guest].entities().count(), 20 + still as usize);
        sim.server.stats().work - before
    };
    let alone = work(0, 0);
    assert!((20 * 300..20 * 300 * 6).contains(&alone), "{alone}");
    assert_eq!([work(10_000, 0), work(0, 10_000)], [alone; 2]);
}

#[test]
fn an_entity_within_another_has_its_own_owner_and_the_others_vetoes() {
    let (mut sim, keeper) = joined(Link::clean());
    let [lodger, stranger] = [(); 2].map(|()| sim.join(Link::clean()).unwrap());
    let (chest, bag) = (spawn(&mut sim, &Count(1)), spawn(&mut sim, &Count(2)));
    let (client, forbidden) = (sim.id(lodger), sim.id(stranger));
    sim.server.set_owner(chest, sim.id(keeper)).unwrap();
    sim.server.set_owner(bag, tradelane::Owner::Within { entity: chest, client }).unwrap();
    sim.server.set_filter(move |sighting| (Some(sighting.client), sighting.entity) != (forbidden, chest));
    wait(&mut sim, 1.0);
    let sights = [keeper, lodger, stranger].map(|guest| (sim[guest].contains(bag), sim[guest].owns(bag)));
    assert_eq!(sights, [(true, false), (true, true), (false, false)]);

    sim[lodger].disconnect();
    wait(&mut sim, 1.0);
    assert!(sim.server.owner(bag).is_none() && !sim[keeper].owns(bag) && !sim[stranger].contains(bag));
}
