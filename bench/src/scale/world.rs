//! The server of the scale workloads: a Bevy app full of entities that walk a plane.

use std::f32::consts::TAU;
use std::time::Duration;

use anyhow::Result;
use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use cpu_time::ThreadTime;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane::glam::{Quat, Vec3};
use tradelane::{Replicate, Server, Transport, Visibility};
use tradelane_bevy::{Connection, NetServer, NetVisibility, ReplicateApp, Replicated, TradelanePlugin, Viewpoints};

use crate::body::{Body, every_tick_at_30_hz};

pub const RANGE_M: f32 = 100.0;
const SIDE_M: f32 = 1000.0;
const SPEED_M_PER_S: f32 = 5.0;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Scale {
    Dense,
    Crowd,
    Idle,
}

impl Scale {
    /// Entities, those of them that are movers, and clients.
    pub fn counts(self) -> [usize; 3] {
        if self == Self::Dense { [1000, 1000, 16] } else { [10_000, 2000, 100] }
    }
}

#[derive(Component, Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Health(u16);

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
pub struct Name(String);

#[derive(Component)]
struct Steering {
    heading: f32,
    frequency: f32,
    phase: f32,
}

pub struct Plain {
    pub app: App,
    pub entities: Vec<Entity>,
    rng: Pcg64Mcg,
    seconds: f32,
}

impl Plain {
    pub fn new(scale: Scale, seed: u64, transport: impl Transport) -> Result<Self> {
        let (mut app, config) = (App::new(), every_tick_at_30_hz());
        app.add_plugins((TimePlugin, TradelanePlugin::default()))
            .insert_resource(TimeUpdateStrategy::ManualDuration(config.tick_rate.interval()))
            .replicate::<Body>()
            .replicate::<Health>()
            .replicate::<Name>();
        if scale != Scale::Dense {
            app.place_by::<Body>(|body| body.position.into());
        }
        let mut server = Server::new(app.protocol(), config)?;
        server.add_transport(transport);
        app.insert_resource(NetServer::new(server));

        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let ([entities, movers, _], visibility) =
            (scale.counts(), NetVisibility(Visibility::Within { range: RANGE_M.into() }));
        let spawn = |number| {
            let position = Vec3::new(rng.random_range(0.0..SIDE_M), 0.0, rng.random_range(0.0..SIDE_M));
            let steering = Steering {
                heading: rng.random_range(0.0..TAU),
                frequency: rng.random_range(0.2..1.0),
                phase: rng.random_range(0.0..TAU),
            };
            let name = Name((0..12).map(|_| rng.random_range('a'..='z')).collect());
            let mut entity =
                app.world_mut().spawn((Replicated, Body { position, ..Default::default() }, Health(1000), name));
            if number < movers {
                entity.insert(steering);
            }
            if scale != Scale::Dense {
                entity.insert(visibility);
            }
            entity.id()
        };
        let entities: Vec<_> = (0..entities).map(spawn).collect();
        // The first movers are the clients' own, in the order that they connect.
        let eyes = entities[..scale.counts()[2]].to_vec();
        app.add_observer(move |added: On<Add, Connection>, connections: Query<&Connection>, mut commands: Commands| {
            let Ok(Connection { client, .. }) = connections.get(added.entity) else { return };
            commands.entity(added.entity).insert(Viewpoints(vec![eyes[client.number() as usize - 1]]));
        });
        Ok(Self { app, entities, rng, seconds: 0.0 })
    }

    pub fn server(&self) -> &Server {
        self.app.world().resource::<NetServer>()
    }

    /// Moves everything by one tick, and changes the health of 1%.
    pub fn simulate(&mut self) {
        let delta = self.server().tick_rate().interval().as_secs_f32();
        self.seconds += delta;
        let world = self.app.world_mut();
        for (mut body, mut steering) in world.query::<(&mut Body, &mut Steering)>().iter_mut(world) {
            steering.heading += (steering.frequency * self.seconds + steering.phase).sin() * delta;
            let rotation = Quat::from_rotation_y(steering.heading);
            let velocity = rotation * Vec3::NEG_Z * SPEED_M_PER_S;
            *body = Body { position: body.position + velocity * delta, rotation, velocity };
        }
        for &entity in self.entities.sample(&mut self.rng, self.entities.len() / 100) {
            let mut health = world.get_mut::<Health>(entity).expect("every entity has health");
            health.0 = (health.0 + self.rng.random_range(1..1000)) % 1000;
        }
    }

    /// Runs the app's whole update, and returns the CPU time that it took.
    pub fn update(&mut self) -> Duration {
        let started = ThreadTime::now();
        self.app.update();
        started.elapsed()
    }
}
