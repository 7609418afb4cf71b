//! Stations and carriers.

use tradelane::{AttachedTo, EntityError, Pose};
use tradelane_kit::glam::DVec3;
use tradelane_kit::*;
use tradelane_sim::Link;

use crate::sector::*;

#[test]
fn a_ship_docks_at_a_still_or_moving_station_and_launches_with_no_jump() {
    let station = Station { radius_m: 50.0, reach_m: 200.0, berths: 16 };
    for (seed, (link, speed)) in (0..).zip(bad_links().into_iter().flat_map(|link| [(link, 0.0), (link, 60.0)])) {
        let mut sector = Sector::new(seed);
        let [pilot, observer] = [(); 2].map(|()| sector.join(link));
        let ship = sector.add_ship(Some(pilot), flying(DVec3::ZERO, 0.0));
        sector.screen(pilot).stick = FULL;
        sector.warm_up();
        let ahead = sector.ship(ship).pose.point(DVec3::new(20.0, 0.0, -300.0));
        let carrier = sector.add_fixture(Pose { velocity: DVec3::NEG_Z * speed, ..Pose::at(ahead) });
        sector.run(1.5);
        let berth = station.each_berth().max_by(|a, b| a.position.z.total_cmp(&b.position.z)).unwrap();
        let tick = sector.sim.server.unpredicted_tick(ship);
        sector.sim.server.command_at(ship, tick, &ShipCommand::Dock { station: carrier, berth }).unwrap();
        sector.run(15.0);
        let docked = sector.ship(ship);
        assert!(matches!(docked.flight, Flight::Docked(_)) && docked.pose.velocity == DVec3::ZERO, "{docked:?}");
        for guest in [pilot, observer] {
            let drawn = sector.drawn(guest, carrier).take_aboard(carrier, &sector.drawn(guest, ship));
            assert!(drawn.position.distance(berth.position) < 0.02, "seed {seed}: {drawn:?}");
        }

        sector.sim.server.command(ship, &ShipCommand::Launch).unwrap();
        sector.run(5.0);
        let launched = sector.ship(ship);
        assert!(launched.pose.parent == AttachedTo::NOTHING && launched.pose.velocity.z > 60.0, "{launched:?}");
        for guest in [pilot, observer] {
            let longest = largest(sector.moves(guest, ship).iter().map(|moved| moved.length()));
            assert!(longest < 200.0 * FRAME_S, "seed {seed}: {guest:?} drew a move of {longest} m");
        }
    }
}

#[test]
fn berths_are_outside_the_station_apart_and_facing_away() {
    let berths: Vec<_> = Station { radius_m: 200.0, reach_m: 0.0, berths: 1024 }.each_berth().collect();
    for (place, berth) in berths.iter().enumerate() {
        assert!((berth.rotation * DVec3::NEG_Z).distance(berth.position / 212.0) < 1e-6);
        assert!(berths[..place].iter().all(|other| other.position.distance(berth.position) > 2.0 * Ship::RADIUS_M));
    }
}

#[test]
fn a_ship_that_docks_at_cruise_stays_outside_the_station() {
    let mut sector = Sector::new(1);
    let (station, ship) = (sector.add_fixture(Pose::at(HERE)), sector.add_npc(flying(DVec3::Z * 300.0, 300.0), CRUISE));
    let berths = Station { radius_m: 200.0, reach_m: 300.0, berths: 1024 }.each_berth();
    let berth = berths.max_by(|a, b| a.position.z.total_cmp(&b.position.z)).unwrap();
    sector.run(0.05);
    sector.sim.server.command(ship, &ShipCommand::Dock { station, berth }).unwrap();
    for _ in 0..900 {
        sector.step();
        assert!(sector.sim.server.scene().pose(ship).unwrap().position.distance(HERE) > 200.0 + Ship::RADIUS_M);
    }
    assert!(matches!(sector.ship(ship).flight, Flight::Docked(_)));
}

#[test]
fn ships_that_dock_at_each_other_get_one_error_at_most_and_fly_on() {
    let mut sector = Sector::new(1);
    let [a, b] = [0.0, 50.0].map(|x| sector.add_ship(None, flying(DVec3::X * x, 0.0)));
    sector.run(1.0);
    let dock_at = |station| ShipCommand::Dock { station, berth: Berth::default() };
    let mut second = sector.world.ships.remove(&b).unwrap();
    [(a, b), (b, a)].into_iter().for_each(|(ship, at)| sector.sim.server.command(ship, &dock_at(at)).unwrap());
    sector.step();
    let refused = sector.sim.server.step(b, &mut second, &sector.world.space);
    assert_eq!(
        (refused, second),
        (Err(EntityError::AttachmentCycle { entity: b, parent: a }), flying(DVec3::X * 50.0, 0.0))
    );

    sector.world.ships.insert(b, second);
    sector.sim.server.command(b, &dock_at(a)).unwrap();
    sector.run(1.0);
    assert_eq!([a, b].map(|ship| sector.ship(ship).pose.parent.0), [Some(b), None]);
}

#[test]
fn whatever_is_aboard_a_despawned_station_is_left_where_it_was() {
    let mut sector = Sector::new(1);
    let (guest, station) = (sector.join(Link::rough()), sector.add_fixture(Pose::at(HERE)));
    let ship = sector.add_ship(Some(guest), Ship::docked(station, Berth::default()));
    let seated = Character { parent: station.into(), position: DVec3::X, mode: Mode::Seated, ..Default::default() };
    let body = sector.add_character(Some(guest), seated);
    sector.warm_up();
    sector.world.fixtures.clear();
    sector.sim.server.despawn(station).unwrap();
    sector.run(4.0);
    assert_eq!((sector.ship(ship).flight, sector.world.characters[&body].mode), (Flight::Free, Mode::Walking));
    assert!(sector.drawn(guest, body).position.distance(HERE + DVec3::X) < 0.01);
    assert!(sector.drawn(guest, ship).position.distance(HERE) < 15.0);
}
