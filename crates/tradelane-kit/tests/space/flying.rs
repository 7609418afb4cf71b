//! One ship, by itself and with scenery.

use tradelane::{Hertz, Pose, Predicted, Step, Tick, Volume};
use tradelane_kit::glam::{DQuat, DVec3};
use tradelane_kit::*;
use tradelane_sim::Link;

use crate::sector::*;

fn after(seconds: f64, mut ship: Ship, input: ShipInput, space: &Space) -> Ship {
    (0..(seconds * 60.0) as u64).for_each(|tick| ship.step(&input, &mut Step::new(Tick(tick), Hertz::new(60), space)));
    ship
}

fn in_void(seconds: f64, ship: Ship, input: ShipInput) -> Ship {
    after(seconds, ship, input, &Space::new(Vec::<Volume>::new()))
}

#[test]
fn it_moves_and_turns_on_all_six_axes_of_its_own() {
    let rotation = DQuat::from_scaled_axis(DVec3::new(0.3, 2.0, -1.0));
    let own = |input| {
        let Pose { velocity, spin, rotation, .. } =
            in_void(3.0, Ship::at(Pose { rotation, ..Pose::default() }), input).pose;
        [rotation.conjugate() * velocity, (rotation.conjugate() * spin).map(f64::to_degrees)].map(DVec3::round)
    };
    let (moves, turns) = (|velocity| [velocity, DVec3::ZERO], |spin| [DVec3::ZERO, spin]);
    assert_eq!(own(FULL), moves(DVec3::NEG_Z * 80.0));
    assert_eq!(own(ShipInput { throttle: -0.25, ..IDLE }), moves(DVec3::Z * 20.0));
    assert_eq!(own(ShipInput { thrust: true, ..IDLE }), moves(DVec3::NEG_Z * 140.0));
    assert_eq!(own(ShipInput { right: 1.0, ..IDLE }), moves(DVec3::X * 30.0));
    assert_eq!(own(ShipInput { up: 1.0, ..IDLE }), moves(DVec3::Y * 30.0));
    assert_eq!(own(ShipInput { pitch: 1.0, ..IDLE }), turns(DVec3::X * 60.0));
    assert_eq!(own(ShipInput { yaw: 1.0, ..IDLE }), turns(DVec3::Y * 60.0));
    assert_eq!(own(ShipInput { roll: 1.0, ..IDLE }), turns(DVec3::Z * 120.0));
}

#[test]
fn it_cruises_only_once_charged_and_stops_with_no_input() {
    let speed = |ship: Ship| ship.pose.velocity.length().round();
    assert_eq!(speed(in_void(1.95, Ship::default(), CRUISE)), 80.0);
    let cruising = in_void(4.0, Ship::default(), CRUISE);
    assert!(cruising.is_cruising() && speed(cruising) == 300.0);
    let stopped = in_void(3.2, cruising, ShipInput::default());
    assert_eq!((speed(stopped), stopped.charge), (0.0, 0.0));
}

#[test]
fn at_cruise_it_bounces_off_a_thin_wall_and_a_graze_sets_it_spinning() {
    let wall = |turn| Volume::Cuboid {
        centre: (HERE + DVec3::NEG_Z * 52.0).into(),
        rotation: DQuat::from_rotation_y(turn).into(),
        half_extents: [200.0, 200.0, 0.05],
    };
    let head_on = after(0.2, flying(DVec3::ZERO, 300.0), CRUISE, &Space::new(wall(0.0)));
    assert!(head_on.pose.position.z > -48.0 && (110.0..=120.0).contains(&head_on.pose.velocity.z), "{head_on:?}");
    assert!(!head_on.is_cruising() && head_on.pose.spin.length() < 0.01, "{head_on:?}");
    let grazed = after(0.2, flying(DVec3::ZERO, 300.0), CRUISE, &Space::new(wall(1.2)));
    assert!(grazed.pose.spin.y.abs() > 1.0 && grazed.pose.velocity.z < -150.0, "{grazed:?}");
}

#[test]
fn pushing_into_a_corner_of_the_scenery_is_never_corrected_and_never_gets_through() {
    let mut sector = Sector::new(1);
    let rock = Volume::Ball { centre: (HERE + DVec3::new(0.0, 50.0, -250.0)).into(), radius: 100.0 };
    sector.world.space = Space::new((FlatGround::default(), rock));
    let guest = sector.join(Link::clean());
    let ship = sector.add_ship(Some(guest), flying(DVec3::Y * 20.0, 0.0));
    sector.run(2.0);
    sector.screen(guest).stick = ShipInput { up: -0.5, ..FULL };
    for _ in 0..600 {
        sector.step();
        let position = sector.ship(ship).pose.position;
        assert!(position.y > 3.9 && rock.sweep(3.9, position, DVec3::ZERO).is_none(), "{position}");
    }
    assert!(!sector.world.bumps.is_empty());
    assert_eq!(sector.corrections(guest), 0);
}

#[test]
fn a_replay_bounces_off_the_scenery_and_other_ships_as_the_server_does() {
    for is_scenery in [true, false] {
        let mut sector = Sector::new(2);
        let guest = sector.join("delay 200ms".parse().unwrap());
        let ship = sector.add_ship(Some(guest), flying(DVec3::ZERO, 0.0));
        let obstacle = DVec3::X * 20.0;
        match is_scenery {
            true => sector.world.space = Space::new(Volume::Ball { centre: (HERE + obstacle).into(), radius: 4.0 }),
            false => _ = sector.add_ship(None, flying(obstacle, 0.0)),
        }
        sector.warm_up();
        // The bounce is within the round trip that the client has to replay.
        sector.sim.server.command(ship, &ShipCommand::Impulse(DVec3::X * 120.0)).unwrap();
        sector.run(3.0);
        let furthest = largest(sector.path(guest, ship).iter().map(|pose| pose.position.x - HERE.x));
        assert!(sector.world.bumps.iter().any(|&(bumped, _)| bumped == ship));
        assert!(furthest < sector.ship(ship).pose.position.x - HERE.x + 20.0, "{furthest}");
        assert_eq!(sector.corrections(guest), 0);
        assert_eq!(sector.sim[guest].predicted(ship), Some(sector.ship(ship)));
    }
}
