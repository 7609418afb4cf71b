//! Trade lanes.

use tradelane::NetId;
use tradelane_kit::glam::DVec3;
use tradelane_kit::*;
use tradelane_sim::{Guest, Link};

use crate::sector::*;

const ENTER: ShipInput = ShipInput { take_lane: true, ..FULL };
const LENGTH_M: f64 = 40_000.0;

/// Four ships in line, which enter a quarter of a second apart and stop when they are out.
fn convoy(link: Link, stall_at_s: Option<f64>) -> (Sector, [(Guest, NetId); 4], [Vec<Ship>; 4]) {
    let mut sector = Sector::new(3);
    sector.world.space.lanes.push(TradeLane::between([HERE, HERE + DVec3::NEG_Z * LENGTH_M]));
    let players = [0.0, 1.0, 2.0, 3.0].map(|place| {
        let guest = sector.join(link);
        (guest, sector.add_ship(Some(guest), flying(DVec3::Z * (200.0 + place * 20.0), 0.0)))
    });
    sector.warm_up();
    players.iter().for_each(|&(guest, _)| sector.screen(guest).stick = ENTER);
    let mut paths = [(); 4].map(|()| Vec::new());
    for tick in 0..60 * 36 {
        let is_stalled = stall_at_s.is_some_and(|start| (start..start + 10.0).contains(&(f64::from(tick) / 60.0)));
        sector.sim.set_paused(players[1].0, is_stalled);
        if tick == 60 * 5 {
            players.iter().for_each(|&(guest, _)| sector.screen(guest).stick = IDLE);
        }
        sector.step();
        paths.iter_mut().zip(players).for_each(|(path, (_, ship))| path.push(sector.ship(ship)));
    }
    (sector, players, paths)
}

#[test]
fn s1_a_ship_that_stalls_in_a_lane_moves_and_hurts_nobody_and_leaves_where_it_should() {
    let (_, _, undisturbed) = convoy(Link::clean(), None);
    let fastest = largest(undisturbed[1].iter().map(|ship| ship.pose.velocity.length()));
    assert_eq!(fastest, 2500.0);
    // In mid-lane, and over its exit.
    for stall_at_s in [7.0, 18.0] {
        let (sector, players, paths) = convoy(Link::clean(), Some(stall_at_s));
        assert!(paths == undisturbed && sector.world.bumps.is_empty());
        for (place, (guest, ship)) in players.into_iter().enumerate() {
            let beyond_gate = HERE + DVec3::NEG_Z * LENGTH_M - sector.ship(ship).pose.position;
            assert!((30.0..60.0).contains(&beyond_gate.z) && sector.ship(ship).flight == Flight::Free, "{beyond_gate}");
            assert!(sector.drawn(guest, ship).position.distance(sector.ship(ship).pose.position) < 0.01);
            assert!(place == 1 || sector.corrections(guest) == 0);
        }
    }
}

#[test]
fn s1_holds_on_bad_links_where_others_see_the_stalled_ship_go_on_smoothly() {
    for link in [Link::rough(), Link::lossy()] {
        let (sector, players, _) = convoy(link, Some(18.0));
        assert!(sector.world.bumps.is_empty());
        for (guest, ship) in players {
            assert!(sector.sim.id(guest).is_some());
            assert!(sector.ship(ship).pose.position.distance(HERE + DVec3::NEG_Z * LENGTH_M) < 60.0);
        }
        let (watcher, stalled) = (players[0].0, players[1].1);
        assert!(sector.drawn(watcher, stalled).position.distance(sector.ship(stalled).pose.position) < 0.01);
        // It moves 17 m a frame.
        assert!(sector.largest_jump_m(watcher, stalled) < 4.0, "{}", sector.largest_jump_m(watcher, stalled));
    }
}

#[test]
fn a_lane_is_entered_either_way_but_only_in_a_gate_and_facing_through() {
    let lanes = [TradeLane::between([HERE, HERE + DVec3::NEG_Z * LENGTH_M])];
    let trip = |ship: Ship| ship.trip_from_here(&lanes).map(|trip| trip.is_return);
    assert_eq!(trip(flying(DVec3::X * 149.0, 0.0)), Some(false));
    assert_eq!(trip(flying(DVec3::X * 151.0, 0.0)), None);
    assert_eq!(trip(facing_back(flying(DVec3::ZERO, 0.0))), None);
    assert_eq!(trip(facing_back(flying(DVec3::NEG_Z * LENGTH_M, 0.0))), Some(true));
}

#[test]
fn a_ship_that_enters_sideways_at_cruise_still_stops_in_the_shelter() {
    let mut sector = Sector::new(1);
    let axis = DVec3::new(0.85, 0.0, -0.52).normalize();
    let lane = TradeLane::between([HERE, HERE + axis * LENGTH_M]);
    sector.world.space.lanes.push(lane);
    let ship = sector.add_npc(flying(DVec3::new(-75.0, 0.0, -125.0), 300.0), ShipInput { take_lane: true, ..IDLE });
    sector.run(30.0);
    let pose = sector.ship(ship).pose;
    assert!(pose.velocity == DVec3::ZERO && pose.position.distance(lane.gates[1]) < lane.shelter_radius_m, "{pose:?}");
}
