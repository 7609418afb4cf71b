//! Props on blocks.

use tradelane::{Hertz, Pose};
use tradelane_kit::glam::DVec3;
use tradelane_kit::*;
use tradelane_sim::Link;
use tradelane_voxel::Block;

use crate::country::*;

struct Yard {
    country: Country<Character>,
    props: PropWorld<()>,
    last: Prop,
}

impl Yard {
    fn new(shape: PropShape, pose: Pose) -> Self {
        let mut props = PropWorld::new(DVec3::NEG_Y * 20.0);
        props.insert((), shape, &pose);
        let last = Prop { position: pose.position, ..Prop::default() };
        Self { country: Country::on_plain(Character::default(), Link::clean()), props, last }
    }

    fn after(&mut self, seconds: u32) -> DVec3 {
        for _ in 0..seconds * 60 {
            self.country.run(0.01);
            self.props.follow_terrain(self.country.rules.world.blocks(), Hertz::new(60).interval());
            self.props.step(Hertz::new(60).interval(), |(), prop| self.last = prop);
        }
        self.last.position
    }
}

#[test]
fn a_crate_sleeps_on_blocks_and_wakes_when_they_are_dug() {
    let mut yard = Yard::new(PropShape::default(), Pose::at(DVec3::new(8.0, 25.0, 8.0)));
    yard.country.build([6, 0, 6], [9, 0, 9], KINDS.slab);
    assert!((yard.after(5).y - 0.9375).abs() < 0.02 && yard.props.awake() == 0, "{:?}", yard.last);
    yard.country.build([5, -12, 5], [10, 0, 10], Block::AIR);
    assert!((yard.after(5).y + 11.5).abs() < 0.02 && yard.props.awake() == 0, "{:?}", yard.last);
}

#[test]
fn a_ball_rolls_over_seams_and_a_fast_one_does_not_pass_through_a_wall() {
    let ball = |speed: f64| Pose { velocity: DVec3::X * speed, ..Pose::at(DVec3::new(-20.0, 0.5, 3.0)) };
    let mut yard = Yard::new(PropShape::Ball { radius_m: 0.5 }, ball(12.0));
    assert!(yard.after(3).x > -5.0 && (yard.last.position.y - 0.5).abs() < 0.02, "{:?}", yard.last);
    let mut yard = Yard::new(PropShape::Ball { radius_m: 0.5 }, ball(200.0));
    yard.country.build([20, 0, -9], [20, 20, 15], KINDS.hills.stone);
    assert!(yard.after(2).x < 19.6, "{:?}", yard.last);
}

#[test]
fn a_prop_waits_above_land_that_is_not_loaded() {
    let start = DVec3::new(1000.0, 5.0, 0.0);
    let mut yard = Yard::new(PropShape::default(), Pose::at(start));
    assert_eq!((yard.after(2), yard.last.velocity), (start, DVec3::ZERO));
    let mut send_player = |to: DVec3| {
        yard.country.sim.server.command(yard.country.entity, &CharacterCommand::Teleport(to)).unwrap();
        yard.after(5)
    };
    // It stays where it fell once that is unloaded again.
    for player_at in [start, DVec3::ZERO, start] {
        let resting = send_player(player_at);
        assert!(resting.distance(start.with_y(0.5)) < 0.1, "{player_at}: {resting}");
    }
}
