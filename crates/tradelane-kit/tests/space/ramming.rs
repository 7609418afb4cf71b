//! Ships that hit each other.

use tradelane_kit::glam::DVec3;
use tradelane_sim::Link;

use crate::sector::*;

#[test]
fn s3_two_ships_that_ram_each_other_converge_with_no_storm_of_corrections() {
    for seed in 0..12 {
        let mut sector = Sector::new(seed);
        let guests = [(); 2].map(|()| sector.join(Link::rough()));
        let aside = DVec3::X * (seed % 4) as f64 * 2.0;
        let starts = [flying(DVec3::ZERO, 0.0), facing_back(flying(aside + DVec3::NEG_Z * 300.0, 0.0))];
        let ships = [0, 1].map(|side| sector.add_ship(Some(guests[side]), starts[side]));
        sector.warm_up();
        guests.iter().for_each(|&guest| sector.screen(guest).stick = FULL);
        // Head on, they bounce and come back several times.
        for _ in 0..600 {
            sector.step();
            let [a, b] = ships.map(|ship| sector.ship(ship).pose.position);
            assert!(a.distance(b) > 5.0, "seed {seed}: {}", a.distance(b));
        }
        guests.iter().for_each(|&guest| sector.screen(guest).stick = IDLE);
        sector.run(5.0);
        let corrections = guests.map(|guest| sector.corrections(guest));
        for (guest, ship) in guests.into_iter().zip(ships) {
            assert!(sector.world.bumps.iter().any(|(bumped, bump)| *bumped == ship && bump.speed_m_per_s > 100.0));
            assert!(sector.corrections(guest) <= 8, "seed {seed}: {corrections:?}");
            assert_eq!(sector.sim[guest].predicted(ship), Some(sector.ship(ship)));
            ships.iter().for_each(|&one| {
                assert!(sector.drawn(guest, one).position.distance(sector.ship(one).pose.position) < 0.01)
            });
        }
    }
}

#[test]
fn a_collision_keeps_momentum_even_between_cruising_ships() {
    let mut sector = Sector::new(1);
    sector.world.space.handling.acceleration_m_per_s2 = 0.0;
    sector.world.space.handling.cruise_acceleration_m_per_s2 = 0.0;
    let ships = [flying(DVec3::ZERO, 300.0), facing_back(flying(DVec3::new(3.0, 0.0, -203.0), 290.0))];
    let ships = ships.map(|ship| sector.add_ship(None, ship));
    sector.run(1.0);
    let [a, b] = ships.map(|ship| sector.ship(ship).pose.velocity);
    assert!((a + b).distance(DVec3::NEG_Z * 10.0) < 1.0 && a.z > 0.0 && a.x < 0.0, "{a} {b}");
    assert_eq!(sector.world.bumps.len(), 2);
}

#[test]
fn ships_that_start_inside_each_other_drift_apart_unhurt() {
    let mut sector = Sector::new(1);
    let ships = [0.0, 1.0].map(|x| sector.add_ship(None, flying(DVec3::X * x, 0.0)));
    sector.run(3.0);
    let [a, b] = ships.map(|ship| sector.ship(ship).pose.position);
    assert!((7.9..8.5).contains(&a.distance(b)) && sector.world.bumps.is_empty(), "{a} {b}");
}

#[test]
fn s3_leaning_on_a_parked_ship_brings_no_storm_of_corrections() {
    for (link, aside_m) in bad_links().into_iter().flat_map(|link| [(link, 0.0), (link, 0.5)]) {
        let mut sector = Sector::new(2);
        let guest = sector.join(link);
        sector.add_ship(Some(guest), flying(DVec3::ZERO, 0.0));
        let parked = sector.add_ship(None, flying(DVec3::new(aside_m, 0.0, -30.0), 0.0));
        sector.warm_up();
        sector.screen(guest).stick = FULL;
        sector.run(10.0);
        let at_first = sector.corrections(guest);
        assert!(at_first <= 16 && sector.ship(parked).pose.position.z < -35.0, "{link:?}: {at_first}");
        sector.run(20.0);
        assert!(sector.corrections(guest) <= at_first + 2, "{link:?}: {}", sector.corrections(guest));
    }
}
