//! Props that rapier simulates.

use tradelane::{Hertz, Lane, NetId, Pose};
use tradelane_kit::glam::DVec3;
use tradelane_kit::*;
use tradelane_sim::Link;

use crate::sector::*;

fn add_prop(sector: &mut Sector, shape: PropShape, pose: Pose) -> NetId {
    let entity = sector.spawn(None);
    sector.world.props.insert(entity, shape, &pose);
    entity
}

#[test]
fn a_player_pushes_a_prop_uncorrected_and_it_is_drawn_smoothly_until_it_sleeps_again() {
    for shape in [PropShape::default(), PropShape::Ball { radius_m: 0.5 }] {
        let mut sector = Sector::new(1);
        let guest = sector.join(Link::rough());
        sector.add_character(Some(guest), Character { position: HERE, ..Default::default() });
        let prop = add_prop(&mut sector, shape, Pose::at(HERE + DVec3::new(0.0, 0.5, -3.0)));
        sector.warm_up();
        assert_eq!(sector.world.props.awake(), 0);
        sector.screen(guest).feet.forward = 1.0;
        sector.run(1.5);
        sector.screen(guest).feet.forward = 0.0;
        sector.run(25.0);
        let (drawn, truth) = (sector.drawn(guest, prop), sector.sim.server.scene().pose(prop).unwrap());
        assert!(truth.position.z < -6.0 && drawn == truth && sector.world.props.awake() == 0, "{drawn:?} {truth:?}");
        assert!(sector.largest_jump_m(guest, prop) < 0.04, "{}", sector.largest_jump_m(guest, prop));
        assert_eq!(sector.corrections(guest), 0);
    }
}

#[test]
fn props_cost_nothing_asleep_and_wake_when_what_they_lie_on_goes() {
    let mut sector = Sector::new(1);
    let guest = sector.join(Link::rough());
    let stack = [0.5, 1.6, 2.7].map(|y| add_prop(&mut sector, PropShape::default(), Pose::at(HERE + DVec3::Y * y)));
    // It stands against the stack.
    sector.add_character(None, Character { position: HERE + DVec3::X * 0.8, ..Default::default() });
    sector.warm_up();
    let cost = |sector: &Sector| {
        let stats = sector.sim.server.stats();
        (stats.work, stats.records_encoded, sector.sim[guest].traffic().received.lane(Lane::Latest))
    };
    let before = cost(&sector);
    sector.run(5.0);
    assert_eq!((cost(&sector), sector.world.props.awake()), (before, 0));

    sector.world.props.remove(stack[0]);
    sector.run(3.0);
    assert!((sector.drawn(guest, stack[2]).position.y - 1.5).abs() < 0.02);
    sector.world.props.shove(stack[2], DVec3::NEG_X * 8.0);
    sector.run(3.0);
    assert!((sector.drawn(guest, stack[2]).position.y - 0.5).abs() < 0.02);
}

#[test]
fn a_prop_that_is_not_a_number_harms_no_other() {
    let mut sector = Sector::new(1);
    let sound = add_prop(&mut sector, PropShape::default(), Pose::at(HERE + DVec3::Y * 2.0));
    add_prop(&mut sector, PropShape::Ball { radius_m: f64::NAN }, Pose::at(DVec3::NAN));
    sector.run(3.0);
    assert!((sector.sim.server.scene().pose(sound).unwrap().position.y - 0.5).abs() < 0.02);
    assert_eq!((sector.world.props.awake(), sector.sim.server.adjusted().count()), (0, 0));
}

#[test]
fn a_ship_knocks_a_crate_onwards_at_any_speed_and_numbers_that_are_not_finite_do_no_harm() {
    let ship = Figure { radius_m: Ship::RADIUS_M, height_m: 2.0 * Ship::RADIUS_M };
    for (speed_m_per_s, phase) in
        [10.0, 80.0, 140.0, 300.0].into_iter().flat_map(|speed| (0..5).map(move |phase| (speed, phase)))
    {
        let (mut props, mut last) = (PropWorld::new(DVec3::NEG_Y * 20.0), Prop::default());
        props.add_ground(FlatGround::default());
        props.insert("crate", PropShape::default(), &Pose::at(DVec3::Y * 0.5));
        props.shove("crate", DVec3::NAN);
        for tick in -200..200 {
            let x = (f64::from(tick) + f64::from(phase) / 5.0) * speed_m_per_s / 60.0;
            props.push_with("ship", ship, if tick == -190 { DVec3::NAN } else { DVec3::X * x });
            props.step(Hertz::new(60).interval(), |_, prop| last = prop);
        }
        assert!(last.position.x > 3.0 && last.position.y > 0.4, "{speed_m_per_s} {phase}: {last:?}");
    }
}
