//! Stations and carriers.

use tradelane::{AttachedTo, Pose};
use tradelane_kit::glam::DVec3;
use tradelane_kit::*;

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
