//! Bodies that the server drives.

use tradelane_kit::glam::DVec3;
use tradelane_kit::*;
use tradelane_sim::Link;

use crate::sector::*;

#[test]
fn s5_an_autopilot_takes_over_and_hands_back_in_mid_turn_with_no_jump() {
    for (seed, link) in (0..18).zip(bad_links().into_iter().cycle()) {
        let mut sector = Sector::new(seed);
        let [pilot, observer] = [link, Link::clean()].map(|link| sector.join(link));
        let ship = sector.add_ship(Some(pilot), flying(DVec3::ZERO, 0.0));
        sector.screen(pilot).stick = ShipInput { yaw: 1.0, roll: 0.3, ..FULL };
        sector.warm_up();
        let target = sector.ship(ship).pose.point(DVec3::new(500.0, 300.0, 300.0));
        let mut off_course_deg = Vec::new();
        for _ in 0..240 {
            let input = sector.ship(ship).steer_to(target);
            sector.sim.server.drive(ship, &input).unwrap();
            sector.step();
            let now = sector.ship(ship);
            off_course_deg.push(now.ahead().angle_between(target - now.pose.position).to_degrees());
        }
        assert!(off_course_deg[239] < off_course_deg[0] - 60.0 && sector.sim[pilot].is_driven(ship));
        sector.sim.server.release(ship);
        sector.run(3.0);
        let spin = sector.ship(ship).pose.rotation.conjugate() * sector.ship(ship).pose.spin;
        assert!(spin.y > 1.0 && !sector.sim[pilot].is_driven(ship) && !sector.sim.server.is_driven(ship), "{spin}");

        for guest in [pilot, observer] {
            let turns = sector
                .path(guest, ship)
                .windows(2)
                .map(|pair| pair[0].rotation.angle_between(pair[1].rotation))
                .collect::<Vec<_>>();
            let mut jumps = Vec::from_iter(sector.moves(guest, ship).windows(2).map(|pair| pair[0].distance(pair[1])));
            // In these frames the ship speeds up from rest, which the pilot cannot foresee. A state that is 0.2 s late then
            // changes the drawn move by 0.11 m, which no handover has caused.
            let watched_m = largest(jumps.drain(2 * 144..4 * 144));
            assert!(
                watched_m < if guest == pilot && link != Link::clean() { 0.2 } else { 0.1 },
                "seed {seed}: {watched_m} m"
            );
            let (jump_m, turn_deg) = (largest(jumps), largest(turns).to_degrees());
            // It flies 0.56 m and turns 0.49° in a frame.
            let most_m = if guest == pilot && link == Link::lossy() { 0.2 } else { 0.1 };
            assert!(jump_m < most_m && turn_deg < 0.8, "seed {seed}: {guest:?} drew {jump_m} m and {turn_deg}°");
        }
        assert!(sector.corrections(pilot) <= usize::from(link == Link::lossy()), "seed {seed}");
    }
}

#[test]
fn a_driven_ship_does_not_snap_when_its_pilot_hears_late_that_it_has_set_off() {
    for delay_ms in [200, 300, 400, 500] {
        let mut sector = Sector::new(1);
        let pilot = sector.join(format!("delay {delay_ms}ms").parse().unwrap());
        let ship = sector.add_ship(Some(pilot), flying(DVec3::ZERO, 0.0));
        sector.sim.server.drive(ship, &ShipInput::default()).unwrap();
        sector.warm_up();
        let start = sector.ship(ship).pose.position;
        sector.sim.server.drive(ship, &FULL).unwrap();
        sector.run(6.0);

        // At full speed it flies 0.56 m in a frame, and it may go up to twice as fast to catch up.
        let longest_m = largest(sector.moves(pilot, ship).iter().map(|step| step.length()));
        assert!(longest_m < 1.12, "{longest_m} m in one frame, at {delay_ms} ms");
        let [drawn, flown] = [sector.path(pilot, ship).last().unwrap().position, sector.ship(ship).pose.position];
        assert!(drawn.distance(start) > flown.distance(start) && flown.distance(start) > 400.0);
    }
}

#[test]
fn a_patrol_and_a_creature_go_round_their_routes() {
    let mut sector = Sector::new(1);
    let corners = |size| [DVec3::X, DVec3::Z, DVec3::NEG_X, DVec3::NEG_Z].map(|corner| HERE + corner * size);
    let (mut patrol, mut stroll) = (Route::new(corners(700.0)), Route::new(corners(30.0)));
    let ship = sector.add_ship(None, flying(DVec3::Y * 100.0, 0.0));
    let creature = sector.add_character(None, Character { position: HERE, ..Default::default() });
    let (mut flown, mut walked) = (Vec::new(), Vec::new());
    for _ in 0..60 * 70 {
        let (flier, walker) = (sector.ship(ship), sector.world.characters[&creature].clone());
        sector.sim.server.drive(ship, &patrol.fly(&flier)).unwrap();
        sector.sim.server.drive(creature, &stroll.walk(&walker)).unwrap();
        sector.step();
        flown.extend(corners(700.0).iter().position(|corner| corner.distance(flier.pose.position) < 150.0));
        walked.extend(corners(30.0).iter().position(|corner| corner.distance(walker.position) < 1.0));
    }
    for mut visits in [flown, walked] {
        visits.dedup();
        assert_eq!(visits[..5], [0, 1, 2, 3, 0]);
    }
}

#[test]
fn an_autopilot_finds_its_way_into_a_lane_from_any_side() {
    for offset in [DVec3::X, DVec3::NEG_Y, DVec3::Z, DVec3::NEG_Z * 4.0, DVec3::ZERO] {
        let mut sector = Sector::new(1);
        sector.world.space.lanes.push(TradeLane::between([HERE, HERE + DVec3::Y * 40_000.0]));
        let (ship, trip) =
            (sector.add_ship(None, flying(offset * 800.0, 300.0)), LaneTrip { lane: 0, is_return: false });
        let has_entered = (0..60 * 45).any(|_| {
            let input = sector.ship(ship).steer_into(trip, &sector.world.space.lanes);
            sector.sim.server.drive(ship, &input).unwrap();
            sector.step();
            sector.ship(ship).flight == Flight::InLane(trip)
        });
        assert!(has_entered, "from {offset}");
    }
}
