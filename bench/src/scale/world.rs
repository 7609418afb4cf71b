//! The game of the scale workloads: entities that walk a plane.

use std::f32::consts::TAU;

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use rand::seq::index;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Serialize};
use tradelane::Replicate;
use tradelane::glam::Vec3;

use super::played::{Footstep, Steer, TICKS_PER_FOOTSTEP, TICKS_PER_SHOT, Turn, walked};
use super::workload::{Scale, TICK};
use crate::body::Body;

/// The footsteps of a played workload's last step, for the server's game to send.
#[derive(Resource, Default)]
pub struct Footfalls(pub Vec<(Entity, Footstep)>);

/// Changes on 1% of entities each tick.
#[derive(Component, Replicate, Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Health(u16);

/// Twelve random letters, which never change. The checks identify an entity by its name.
#[derive(Component, Replicate, Serialize, Deserialize, Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Name(String);

struct Steering {
    heading: f32,
    frequency: f32,
    phase: f32,
}

/// The workload's world: the state of every entity by its number, apart from any engine.
pub struct Plain {
    pub(super) bodies: Vec<Body>,
    pub(super) healths: Vec<Health>,
    pub(super) names: Vec<Name>,
    /// One for each mover.
    steering: Vec<Steering>,
    /// The entities whose health the last step changed.
    health_changed: Vec<usize>,
    /// How many of the first movers are driven by clients. The server moves their bodies, and not [`step`](Self::step).
    players: usize,
    steps: usize,
    rng: Pcg64Mcg,
    seconds: f32,
}

impl Plain {
    pub(super) fn new(scale: &Scale) -> Self {
        let mut rng = Pcg64Mcg::seed_from_u64(scale.seed);
        let (mut bodies, mut names, mut steering) = (Vec::new(), Vec::new(), Vec::new());
        for number in 0..scale.entities {
            let position = Vec3::new(rng.random_range(0.0..scale.side_m), 0.0, rng.random_range(0.0..scale.side_m));
            let (heading, frequency, phase) =
                (rng.random_range(0.0..TAU), rng.random_range(0.2..1.0), rng.random_range(0.0..TAU));
            bodies.push(Body { position, ..Default::default() });
            names.push(Name((0..12).map(|_| rng.random_range('a'..='z')).collect()));
            steering.extend((number < scale.movers).then_some(Steering { heading, frequency, phase }));
        }
        let healths = vec![Health(1000); scale.entities];
        Self {
            bodies,
            healths,
            names,
            steering,
            health_changed: Vec::new(),
            players: scale.players(),
            steps: 0,
            rng,
            seconds: 0.0,
        }
    }

    /// Moves everything by one tick, and changes the health of 1%.
    pub(super) fn step(&mut self) {
        let delta = TICK.as_secs_f32();
        (self.seconds, self.steps) = (self.seconds + delta, self.steps + 1);
        for steering in &mut self.steering {
            steering.heading += (steering.frequency * self.seconds + steering.phase).sin() * delta;
        }
        for (body, steering) in self.bodies.iter_mut().zip(&self.steering).skip(self.players) {
            *body = walked(*body, steering.heading);
        }
        self.health_changed = index::sample(&mut self.rng, self.healths.len(), self.healths.len() / 100).into_vec();
        for &number in &self.health_changed {
            let Health(health) = &mut self.healths[number];
            *health = (*health + self.rng.random_range(1..1000)) % 1000;
        }
    }

    /// What a player does in a frame. Players shoot in turn.
    pub(super) fn turn(&self, player: usize, frame: usize, is_moving: bool) -> Turn {
        let heading = is_moving.then(|| self.steering[player].heading.to_degrees());
        Turn { steer: Steer { heading }, shoots: (frame + player).is_multiple_of(TICKS_PER_SHOT) }
    }

    pub(super) fn is_any_player_moving(&self) -> bool {
        self.bodies[..self.players].iter().any(|body| body.velocity != Vec3::ZERO)
    }

    pub(super) fn movers(&self) -> &[Body] {
        &self.bodies[..self.steering.len()]
    }

    /// Spawns every entity with its body as a `B`, and with an engine's `markers`. Returns them by number.
    pub fn spawn<B: Component + From<Body>>(&self, world: &mut World, markers: impl Bundle + Clone) -> Vec<Entity> {
        world.init_resource::<Footfalls>();
        let states = self.bodies.iter().zip(&self.healths).zip(&self.names);
        states
            .map(|((&body, &health), name)| world.spawn((B::from(body), health, name.clone(), markers.clone())).id())
            .collect()
    }

    /// Writes what the last step changed, and no more, to the `entities` that [`spawn`](Self::spawn) gave.
    pub fn write<B: Component<Mutability = Mutable> + From<Body>>(&self, world: &mut World, entities: &[Entity]) {
        const WHOLE: &str = "entities keep the components that they were spawned with";
        for (&body, &entity) in self.movers().iter().zip(entities).skip(self.players) {
            *world.get_mut::<B>(entity).expect(WHOLE) = body.into();
        }
        for &number in &self.health_changed {
            *world.get_mut::<Health>(entities[number]).expect(WHOLE) = self.healths[number];
        }
        if self.players > 0 {
            let is_left = (self.steps / TICKS_PER_FOOTSTEP).is_multiple_of(2);
            let due = (self.steps % TICKS_PER_FOOTSTEP..self.steering.len()).step_by(TICKS_PER_FOOTSTEP);
            let footsteps = due.map(|number| (entities[number], Footstep { is_left, surface: (number % 5) as u8 }));
            world.resource_mut::<Footfalls>().0.extend(footsteps);
        }
    }
}
