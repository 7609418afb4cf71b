//! Characters among blocks.

use tradelane_kit::glam::DVec3;
use tradelane_kit::*;
use tradelane_sim::Link;
use tradelane_voxel::*;

use crate::country::*;

fn standing(link: Link) -> Country<Character> {
    Country::on_plain(Character { position: DVec3::new(0.5, 0.0, 0.5), ..Default::default() }, link)
}

#[test]
fn it_climbs_slabs_and_single_blocks_at_full_speed_but_not_a_wall() {
    let mut country = standing(Link::rough());
    country.build([-3, 0, -3], [3, 0, -20], KINDS.slab);
    for (height, z) in [(0, -5), (1, -7), (2, -8), (4, -12)] {
        country.build([-3, 0, z], [3, height, -20], KINDS.hills.stone);
    }
    country.rules.input.forward = 1.0;
    let path = country.path(4.0);
    let mut heights: Vec<_> = path.iter().map(|feet| (feet.y * 100.0).round()).collect();
    heights.dedup();
    assert_eq!(heights, [0.0, 44.0, 100.0, 200.0, 300.0]);
    let on_the_way = path.windows(2).filter(|pair| (-10.0..-1.0).contains(&pair[0].z));
    assert!(on_the_way.clone().count() > 100 && on_the_way.into_iter().all(|pair| pair[0].z - pair[1].z > 0.08));
    assert!(country.position().distance(DVec3::new(0.5, 3.0, -10.7)) < 0.002 && country.corrections() == 0);
}

#[test]
fn it_does_not_climb_under_a_roof_and_stays_crouched_beneath_one() {
    let mut country = standing(Link::clean());
    country.build([-3, 0, -3], [3, 0, -9], KINDS.slab);
    country.build([-3, 2, -3], [3, 2, -9], KINDS.hills.stone);
    country.rules.input.forward = 1.0;
    country.run(2.0);
    assert!(country.position().distance(DVec3::new(0.5, 0.0, -1.7)) < 0.002);
    country.rules.input.crouch = true;
    country.run(1.5);
    country.rules.input = CharacterInput::default();
    country.run(1.0);
    assert!(country.position().z < -3.0 && country.rules.body.is_crouching && country.corrections() == 0);
}

#[test]
fn it_floats_dives_and_swims_across_a_pool_and_out() {
    let mut country = standing(Link::rough());
    country.build([-5, -8, -2], [5, -1, -16], KINDS.hills.water);
    let mut hold = |input: CharacterInput, seconds| {
        country.rules.input = input;
        country.run(seconds);
        (country.position(), country.rules.body.is_swimming(country.rules.world.blocks(), country.sim.server.tick()))
    };
    let ahead = CharacterInput { forward: 1.0, ..Default::default() };
    hold(ahead, 1.5);
    let (floating, is_swimming) = hold(CharacterInput::default(), 4.0);
    assert!(is_swimming && (floating.y + 1.35).abs() < 0.03, "{floating}");
    assert!(hold(CharacterInput { crouch: true, ..Default::default() }, 4.0).0.y == -8.0);
    let upwards = CharacterInput { look: Some(Look { yaw_deg: 0.0, pitch_deg: 80.0 }), ..ahead };
    let (surfaced, is_swimming) = hold(upwards, 4.0);
    assert!(is_swimming && (-1.35..-0.9).contains(&surfaced.y), "{surfaced}");
    let (ashore, is_swimming) = hold(CharacterInput { look: Some(Look::default()), ..ahead }, 6.0);
    assert!(!is_swimming && ashore.y == 0.0 && ashore.z < -18.0, "{ashore}");
    assert_eq!(country.corrections(), 0);
}

#[test]
fn digging_the_ground_under_its_own_feet_brings_no_correction() {
    for seed in 0..8 {
        let view = ViewConfig { distance: ViewDistance::new(2), has_light: false, ..Default::default() };
        let body = Character { position: DVec3::new(0.5, 0.0, 0.5), ..Default::default() };
        let mut country =
            Country::new(Hills::new(KINDS.hills, seed).with_clearing(9.0), body, (Link::rough(), view), seed);
        let mut digs = 0;
        for frame in 0..3600 {
            let Country { sim, rules, guest, entity } = &mut country;
            let digger = sim[*guest].predicted::<Character>(*entity).unwrap();
            let below = BlockPos::containing(digger.position - DVec3::Y * 0.5);
            digs +=
                u32::from(digger.is_grounded && rules.copy.edit(&mut sim[*guest], *entity, below, Block::AIR).is_ok());
            // A command has the client replay ticks from before its latest digs.
            if frame % 37 == 0 {
                sim.server.command(*entity, &CharacterCommand::Impulse(DVec3::ZERO)).unwrap();
            }
            sim.step(rules);
        }
        let replays = country.sim[country.guest].prediction().replays;
        assert!(digs > 100 && country.position().y < -100.0 && replays > 90, "seed {seed}: {digs} {replays}");
        assert_eq!(country.corrections(), 0, "seed {seed}");
    }
}

#[test]
fn it_waits_at_land_that_has_not_arrived_and_falls_through_none() {
    let mut country = standing(Link::clean());
    (country.rules.is_stalled, country.rules.input.forward) = (true, 1.0);
    assert!(country.path(20.0).iter().all(|feet| feet.y == 0.0) && (-64.0..-62.0).contains(&country.position().z));
    let far = DVec3::new(5000.0, 0.0, 0.0);
    country.sim.server.command(country.entity, &CharacterCommand::Teleport(far)).unwrap();
    country.run(3.0);
    assert_eq!(country.position(), far);

    // The server has the land well before the client does.
    country.sim.cable(country.guest).set("delay 400ms".parse().unwrap());
    country.rules.is_stalled = false;
    for _ in 0..300 {
        country.run(0.01);
        assert_eq!(country.sim[country.guest].predicted::<Character>(country.entity).unwrap().position.y, 0.0);
    }
    assert!(country.position().y == 0.0 && country.position().z < -10.0);
}

#[test]
fn it_moves_as_precisely_100_km_out_as_at_the_origin() {
    let [near, far] = [0, 100_000].map(|x| {
        let start = DVec3::new(f64::from(x) + 0.5, 0.0, 0.5);
        let mut country = Country::on_plain(Character { position: start, ..Default::default() }, Link::clean());
        country.build([x - 9, 0, -4], [x + 9, 0, -9], KINDS.slab);
        country.build([x + 4, 0, 0], [x + 4, 3, -20], KINDS.hills.stone);
        country.rules.input = CharacterInput { forward: 1.0, right: 0.7, jump: true, ..Default::default() };
        let path: Vec<_> = country.path(4.0).into_iter().map(|feet| feet - start).collect();
        assert_eq!(country.corrections(), 0);
        path
    });
    assert!(near[239].z < -10.0 && near.iter().zip(far).all(|(near, far)| near.distance(far) < 1e-6));
}

#[test]
fn one_that_is_put_a_little_inside_a_floor_or_a_wall_comes_back_out() {
    let mut country = standing(Link::clean());
    country.build([-9, 20, -9], [9, 20, 9], KINDS.hills.stone);
    country.build([-9, 21, -4], [9, 25, -4], KINDS.hills.stone);
    country.rules.input.forward = 1.0;
    for inside in [DVec3::new(0.5, 20.99, 0.5), DVec3::new(0.5, 20.6, 0.5), DVec3::new(0.5, 21.0, -2.709)] {
        country.sim.server.command(country.entity, &CharacterCommand::Teleport(inside)).unwrap();
        country.run(2.0);
        assert!(country.position().distance(DVec3::new(0.5, 21.0, -2.7)) < 0.002, "{inside}: {}", country.position());
    }
}
