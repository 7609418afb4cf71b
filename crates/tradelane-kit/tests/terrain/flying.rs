//! Ships and shots among blocks.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use tradelane::{Pose, Scene, Volume};
use tradelane_kit::glam::{DQuat, DVec3};
use tradelane_kit::*;
use tradelane_sim::Link;
use tradelane_voxel::{Bounds, Matter};

use crate::country::*;

fn hovering(link: Link) -> Country<Ship> {
    Country::on_plain(Ship::at(Pose::at(DVec3::Y * 10.0)), link)
}

#[test]
fn a_ship_lands_skims_the_ground_and_bounces_off_a_thin_wall_with_no_correction() {
    let mut country = hovering(Link::rough());
    country.build([-20, 0, -60], [20, 30, -60], KINDS.hills.stone);
    country.rules.input = ShipInput { up: -0.1, ..Default::default() };
    country.run(4.0);
    assert!((country.position().y - Ship::RADIUS_M).abs() < 0.02 && country.rules.bumps == 0, "{}", country.position());
    country.rules.input.throttle = 1.0;
    let path = country.path(2.0);
    let first_bounce = path.windows(2).position(|pair| pair[1].z > pair[0].z).unwrap();
    assert!(path[first_bounce].z < -53.5 && path.iter().all(|at| at.z > -55.01 && at.y > 3.99), "{path:?}");
    assert!(country.rules.bumps > 0 && country.corrections() == 0);
}

#[test]
fn a_cruising_ship_waits_unhurt_for_land_that_the_server_has_not_made() {
    let mut country = hovering(Link::clean());
    (country.rules.is_stalled, country.rules.input.cruise) = (true, true);
    country.run(6.0);
    assert!(country.position().z > -64.0 && country.rules.body.is_cruising());
    country.rules.is_stalled = false;
    country.run(2.0);
    assert!(country.position().z < -500.0 && country.rules.bumps == 0, "{}", country.position());
}

#[test]
fn a_shot_stops_at_a_block_and_goes_through_water() {
    let mut country = hovering(Link::clean());
    country.build([0, 10, -9], [0, 10, -9], KINDS.hills.water);
    country.build([0, 10, -20], [0, 10, -20], KINDS.slab);
    let space = Ship::context(country.rules.copy.blocks());
    let hit = |y, length| first_hit(DVec3::new(0.5, y, 0.0), DVec3::NEG_Z * length, Scene::default(), &space);
    assert_eq!([hit(10.2, 2000.0), hit(10.2, 18.9), hit(10.6, 2000.0)], [Some(None), None, None]);
}

#[test]
fn a_block_that_is_put_inside_a_landed_ship_neither_sinks_it_nor_holds_it() {
    for y in [5, 7] {
        let mut country = Country::on_plain(Ship::at(Pose::at(DVec3::new(0.5, 4.01, 0.5))), Link::clean());
        country.build([0, y, 0], [0, y, 0], KINDS.hills.stone);
        country.rules.input = ShipInput { throttle: 0.2, up: -0.1, ..Default::default() };
        assert!(
            country.path(2.0).iter().all(|at| at.y > 3.95) && country.position().z < -10.0,
            "{}",
            country.position()
        );
    }
}

#[test]
fn a_sweep_through_blocks_meets_what_a_sweep_against_each_block_meets() {
    let (mut country, mut random) = (hovering(Link::clean()), Pcg64::seed_from_u64(1));
    for block in [KINDS.hills.stone, KINDS.slab].repeat(20) {
        let at = [-6..6, 4..16, -6..6].map(|range| random.random_range(range));
        country.build(at, at, block);
    }
    let blocks = country.rules.world.blocks();
    let cuboid = |solid: Bounds| Volume::Cuboid {
        centre: solid.centre().into(),
        rotation: DQuat::IDENTITY.into(),
        half_extents: ((solid.max - solid.min) / 2.0).into(),
    };
    let solids = blocks.boxes_in(Bounds::new([-9.0, 1.0, -9.0], [9.0, 19.0, 9.0]), Matter::Solid, None);
    let (each_block, mut hits) = (Vec::from_iter(solids.into_iter().map(cuboid)), 0);
    for radius_m in [0.0, 0.3, 1.5].repeat(200) {
        let [from, to] = [(); 2].map(|()| DVec3::from_array(random.random()) * 14.0 + DVec3::new(-7.0, 3.0, -7.0));
        let expected = each_block.sweep(radius_m, from, to - from).map(|touch| touch.fraction);
        // Blocks treat a start that is inside one of them in a way of their own.
        if expected != Some(0.0) {
            let found = blocks.sweep(radius_m, from, to - from).map(|touch| touch.fraction);
            assert!(
                (found.unwrap_or(2.0) - expected.unwrap_or(2.0)).abs() < 1e-3,
                "{found:?} for {expected:?}, from {from}"
            );
            hits += usize::from(found.is_some());
        }
    }
    assert!(hits > 100, "{hits}");
}
