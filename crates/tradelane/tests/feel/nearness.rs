//! The server's short cuts to what is near, against looking at everything.

use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane::glam::DVec3;
use tradelane::{Action, NetId, Pose, Posed, Predicted, Protocol, Replicate, Scene, ServerConfig, Step};
use tradelane_sim::{Link, Sim};

/// It has no rate, so it is extrapolated from its last two states.
#[derive(Replicate, Default)]
struct Flea(#[replicate(step = 0.01)] DVec3);

impl Posed for Flea {
    fn pose(&self) -> Pose {
        Pose::at(self.0)
    }
}

impl Predicted for Flea {
    type Input = ();
    type Context = DVec3;

    fn step(&mut self, (): &(), step: &mut Step<DVec3>) {
        self.0 += *step.context;
    }
}

#[derive(Replicate)]
struct Swat;

impl Action for Swat {}

/// Looks just around where each entity is, which is where a short cut would miss it.
fn check<T: Posed>(scene: Scene) -> usize {
    let all: Vec<_> =
        scene.iter::<T>().filter_map(|(entity, _)| Some((entity, scene.pose(entity)?.position))).collect();
    for &(_, centre) in &all {
        let expected = all.iter().filter(|(_, place)| place.distance(centre) <= 0.5).map(|&(entity, _)| entity);
        assert_eq!(
            Vec::from_iter(scene.near::<T>(centre.into(), 0.5).map(|(entity, _)| entity)),
            Vec::from_iter(expected)
        );
    }
    all.len()
}

#[test]
fn near_finds_all_that_is_there_in_the_present_and_in_any_rewind() {
    let protocol = Protocol::new().posed::<Pose>().posed::<Flea>().predicted::<Flea>().action::<Swat>();
    let (mut sim, mut rng) = (Sim::new(protocol, ServerConfig::default(), 1).unwrap(), Pcg64Mcg::seed_from_u64(1));
    let player = sim.join(Link::clean()).map(|guest| sim.id(guest).unwrap()).unwrap();
    let mut bodies: Vec<(NetId, Pose)> = (0..12).map(|_| (sim.server.spawn().unwrap(), Pose::default())).collect();
    sim.server.set_owner(bodies[0].0, player).unwrap();
    let mut found = 0;
    for _ in 0..2500 {
        sim.step(&mut ());
        for number in 0..bodies.len() {
            let (carrier, (entity, pose)) = (bodies[1].0, &mut bodies[number]);
            let way = DVec3::from([(); 3].map(|()| rng.random_range(-300.0..300.0)));
            match rng.random_range(0..600) {
                0..8 => pose.velocity = way,
                8..20 => pose.velocity = DVec3::ZERO,
                20 => pose.position = way * 100.0,
                21 if number > 1 => pose.parent = pose.parent.0.map_or(carrier.into(), |_| Default::default()),
                22 if number > 1 => *entity = sim.server.despawn(*entity).and(sim.server.spawn()).unwrap(),
                _ => {}
            }
            let before = pose.position;
            *pose = pose.advanced(1.0 / 60.0);
            match number % 3 {
                2 => sim.server.step(*entity, &mut Flea(before), &(pose.position - before)).unwrap(),
                _ => sim.server.set(*entity, &*pose).unwrap(),
            }
            if rng.random_bool(0.1) {
                found += check::<Pose>(sim.server.scene()) + check::<Flea>(sim.server.scene());
            }
        }
        let past = sim.server.rewind_by(player, Duration::from_millis(rng.random_range(0..800)));
        found += check::<Pose>(past) + check::<Flea>(past);
    }
    assert!(found > 40_000, "{found}");
}
