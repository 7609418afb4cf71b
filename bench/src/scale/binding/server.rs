//! Tradelane's server app.

use std::marker::PhantomData;
use std::time::Duration;

use anyhow::Result;
use bevy_app::{App, FixedUpdate};
use bevy_ecs::prelude::*;
use bevy_tasks::{ComputeTaskPool, TaskPoolBuilder};
use cpu_time::ThreadTime;
use tradelane::{Ray, Server, ServerStats, To, Visibility};
use tradelane_bevy::{
    Connection, NetEntity, NetServer, NetVisibility, Owner, ReplicateApp, Replicated, Requested, SendEvents, TickInput,
    Viewpoints,
};

use super::BodyComponent;
use crate::body::{Body, every_tick_at_30_hz};
use crate::scale::datagrams::Datagrams;
use crate::scale::engine::{Effort, Host};
use crate::scale::mailbox::Mailbox;
use crate::scale::played::{PlayedBody, Shot, Steer};
use crate::scale::workload::{RANGE_M, Scale};
use crate::scale::world::{Footfalls, Plain};

/// The CPU time that judging shots has taken.
#[derive(Resource, Default)]
struct ShotsTime(Duration);

pub(super) fn start<B: BodyComponent>(mut app: App, scale: &Scale, plain: &Plain) -> Result<Box<dyn Host>> {
    if scale.threads > 1 {
        ComputeTaskPool::get_or_init(|| TaskPoolBuilder::new().num_threads(scale.threads).build());
    }
    let entities = if scale.is_ranged {
        let visibility = NetVisibility(Visibility::Within { range: RANGE_M.into() });
        plain.spawn::<B>(app.world_mut(), (Replicated, visibility))
    } else {
        plain.spawn::<B>(app.world_mut(), Replicated)
    };
    if scale.is_played {
        app.init_resource::<ShotsTime>().add_observer(judge_shot).add_systems(FixedUpdate, send_footsteps);
    } else if scale.is_ranged {
        app.place_by::<Body>(|body| body.position.into());
    }
    assign_bodies(&mut app, *scale, entities.iter().copied().take(scale.clients).collect());

    let (mut server, mailbox) = (Server::new(app.protocol(), every_tick_at_30_hz())?, Mailbox::default());
    server.add_transport(mailbox.transport(0..scale.clients));
    app.insert_resource(NetServer::new(server));
    Ok(Box::new(ServerApp::<B> { app, mailbox, entities, movers: scale.movers, body: PhantomData }))
}

/// Gives each player one of `bodies` to see from and to drive. The server numbers players from 1, in the order that they connect.
fn assign_bodies(app: &mut App, scale: Scale, bodies: Vec<Entity>) {
    app.add_observer(move |added: On<Add, Connection>, connections: Query<&Connection>, mut commands: Commands| {
        let Ok(&Connection { client, .. }) = connections.get(added.entity) else { return };
        let Some(&body) = bodies.get(client.number() as usize - 1) else { return };
        if scale.is_ranged {
            commands.entity(added.entity).insert(Viewpoints(vec![body]));
        }
        if scale.is_played {
            commands.entity(body).insert((Owner(client), TickInput::<Steer>::default()));
        }
    });
}

fn send_footsteps(mut commands: Commands, mut footfalls: ResMut<Footfalls>) {
    footfalls.0.drain(..).for_each(|(mover, footstep)| commands.send_to_clients(To::All, mover, footstep));
}

/// A shot goes through all that is in its way, and counts if it meets what the player aimed at.
fn judge_shot(mut asked: On<Requested<Shot>>, server: Res<NetServer>, mut time: ResMut<ShotsTime>) {
    let (started, Shot { origin, direction }) = (ThreadTime::now(), *asked.action());
    let scene = asked.rewind(&server).without(asked.request().body());
    let hits = scene.cast_ray::<PlayedBody>(Ray::new(origin, direction, RANGE_M.into()));
    let is_hit = hits.iter().any(|hit| Some(hit.entity) == asked.request().target());
    time.0 += started.elapsed();
    if is_hit { asked.accept() } else { asked.refuse("missed") }
}

struct ServerApp<B> {
    app: App,
    mailbox: Mailbox,
    entities: Vec<Entity>,
    movers: usize,
    body: PhantomData<B>,
}

impl<B> ServerApp<B> {
    fn server(&self) -> &Server {
        self.app.world().resource::<NetServer>()
    }
}

impl<B: BodyComponent> Host for ServerApp<B> {
    fn write(&mut self, plain: &Plain) {
        plain.write::<B>(self.app.world_mut(), &self.entities);
    }

    fn deliver(&mut self, arrivals: &Datagrams) {
        self.mailbox.put(arrivals.iter());
    }

    fn update(&mut self) {
        self.app.update();
    }

    fn collect(&mut self, sent: &mut Datagrams) {
        self.mailbox.take_sent(sent);
    }

    fn tick(&self) -> u64 {
        self.server().tick().0
    }

    fn body(&self, number: usize) -> Option<Body> {
        self.app.world().get::<B>(self.entities[number]).map(|&body| body.into())
    }

    fn movers_seen(&self) -> usize {
        let (world, server) = (self.app.world(), self.server());
        let movers = self.entities[..self.movers].iter().filter_map(|&mover| world.get::<NetEntity>(mover));
        movers.map(|mover| server.seen_by(mover.id()).count()).sum()
    }

    fn effort(&self) -> Option<Effort> {
        let ServerStats { records_encoded: encodes, records_sent: records, work, .. } = self.server().stats();
        Some(Effort { encodes, records, work })
    }

    fn take_shots_time(&mut self) -> Option<Duration> {
        self.app.world_mut().get_resource_mut::<ShotsTime>().map(|mut time| std::mem::take(&mut time.0))
    }
}
