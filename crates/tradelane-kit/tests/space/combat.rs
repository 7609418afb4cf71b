//! Guns, bolts and armour.

use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use tradelane::{ClientNotice, Pose, Protocol, Ray, Server, ServerConfig, Volume};
use tradelane_kit::glam::{DQuat, DVec3};
use tradelane_kit::*;
use tradelane_sim::Link;

use crate::sector::*;

#[test]
fn a_bolt_shows_at_once_and_hits_the_crossing_ship_that_its_shooter_sees_it_hit() {
    for (seed, link) in (0..9).zip(bad_links().into_iter().cycle()) {
        let mut sector = Sector::new(seed);
        let guest = sector.join(link);
        let ship = sector.add_ship(Some(guest), flying(DVec3::ZERO, 0.0));
        let target = sector.add_npc(flying(DVec3::new(-180.0, 0.0, -600.0), 0.0), ShipInput { right: 1.0, ..IDLE });
        sector.warm_up();
        let client = &mut sector.sim[guest];
        let (mut fire, seen) =
            (Fire::new(Weapon::Launcher, &client.predicted(ship).unwrap()), client.drawn().pose(target).unwrap());
        // In the round trip the target moves by more than its width.
        fire.towards = seen.advanced(seen.position.distance(fire.from) / 500.0).position - fire.from;
        client.act(ship, &fire).unwrap();
        let mut most_drawn = 0;
        for tick in 0..150 {
            sector.step();
            let drawn = sector.sim[guest].drawn().iter::<Bolt>().count();
            assert!(drawn == 1 || !(1..70).contains(&tick), "seed {seed}: {drawn} on tick {tick}");
            most_drawn = most_drawn.max(drawn);
        }
        assert_eq!((most_drawn, &sector.world.hits[..]), (1, &[Some(target)][..]), "seed {seed}");
    }
}

#[test]
fn scenery_stops_shots_and_a_bolt_that_misses_ends() {
    let mut sector = Sector::new(1);
    sector.world.space = Space::new(Volume::Ball { centre: (HERE + DVec3::NEG_Z * 100.0).into(), radius: 10.0 });
    let guest = sector.join(Link::clean());
    let ship = sector.add_ship(Some(guest), flying(DVec3::ZERO, 0.0));
    let [_, exposed] = [0.0, 50.0].map(|x| sector.add_ship(None, flying(DVec3::new(x, 0.0, -204.0), 0.0)));
    sector.warm_up();
    for weapon in [Weapon::Gun, Weapon::Launcher] {
        for x in [0.0, 50.0, -50.0] {
            let fire = Fire { towards: DVec3::new(x, 0.0, -200.0), ..Fire::new(weapon, &sector.ship(ship)) };
            sector.sim[guest].act(ship, &fire).unwrap();
            sector.run(3.5);
        }
    }
    assert_eq!(sector.world.hits, [None, Some(exposed), None].repeat(2));
    assert_eq!(sector.sim[guest].iter::<Bolt>().count(), 0);
}

#[test]
fn a_shot_that_is_too_soon_or_from_elsewhere_is_refused_with_its_reason() {
    let mut sector = Sector::new(1);
    let guest = sector.join(Link::clean());
    let ship = sector.add_ship(Some(guest), flying(DVec3::ZERO, 0.0));
    sector.warm_up();
    let honest = Fire::new(Weapon::Gun, &sector.ship(ship));
    let lies = [
        Fire { from: HERE + DVec3::X * 100.0, ..honest },
        Fire { velocity: DVec3::X * 1000.0, ..honest },
        Fire { towards: DVec3::Z, ..honest },
        Fire { towards: DVec3::NAN, ..honest },
    ];
    lies.iter().chain([&honest; 2]).for_each(|fire| _ = sector.sim[guest].act(ship, fire).unwrap());
    sector.run(1.0);
    let outcomes = sector.screen(guest).notices.iter().filter_map(|notice| match notice {
        ClientNotice::Verdict(verdict) => Some(verdict.outcome.clone()),
        _ => None,
    });
    let expected = [Err(Misfire::Astray); 4].into_iter().chain([Ok(()), Err(Misfire::TooSoon)]);
    assert!(outcomes.eq(expected.map(|outcome| outcome.map_err(String::from))));
}

#[test]
fn the_shield_takes_damage_first_and_alone_recharges() {
    let mut armour = Armour::default();
    [f32::NAN, -5.0, 130.0].into_iter().for_each(|damage| armour.take(damage));
    armour.take_bump(Bumped { speed_m_per_s: 40.0 });
    assert_eq!((armour.shield, armour.hull), (0.0, 70.0));
    let shields = [(); 9].map(|()| {
        armour.recharge(Duration::from_secs(1));
        armour.shield
    });
    assert_eq!((shields, armour.hull), ([0.0, 0.0, 20.0, 40.0, 60.0, 80.0, 100.0, 100.0, 100.0], 70.0));
    armour.take_bump(Bumped { speed_m_per_s: 300.0 });
    assert!(armour.is_destroyed());
}

#[test]
fn a_shot_that_tries_only_nearby_bodies_hits_what_a_ray_against_all_of_them_hits() {
    let protocol = Protocol::new().predicted::<Ship>().predicted::<Character>();
    let (mut server, mut random) = (Server::new(protocol, ServerConfig::default()).unwrap(), Pcg64::seed_from_u64(1));
    let mut point = |size_m: f64| (DVec3::from_array(random.random()) - 0.5) * size_m;
    for _ in 0..40 {
        let [ship, character] = [(); 2].map(|()| server.spawn().unwrap());
        let pose = Pose { rotation: DQuat::from_scaled_axis(point(6.0)), ..Pose::at(point(30.0)) };
        server.set(ship, &Ship::at(pose)).unwrap();
        server.set(character, &Character { position: point(30.0), ..Character::default() }).unwrap();
    }
    let (scene, space, mut hits) = (server.scene(), Space::new(Vec::<Volume>::new()), 0);
    for length_m in [1.0, 8.0, 60.0].repeat(500) {
        let (from, way) = (point(30.0), point(length_m));
        let ray = Ray::new(from, way, way.length());
        let ships = scene.cast_ray::<Ship>(ray).into_iter().map(|hit| (hit.distance, hit.entity));
        let characters = scene.cast_ray::<Character>(ray).into_iter().map(|hit| (hit.distance, hit.entity));
        let expected = ships.chain(characters).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, entity)| entity);
        assert_eq!(first_hit(from, way, scene, &space).flatten(), expected, "from {from} along {way}");
        hits += usize::from(expected.is_some());
    }
    assert!(hits > 200, "{hits}");
}
