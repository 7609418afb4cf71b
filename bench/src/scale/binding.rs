//! Tradelane, through its Bevy binding, as an engine of the scale workloads.

use anyhow::{Context, Result, bail};
use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use tradelane::{Client, ClientConfig, ClientNotice, NetId, Server, ServerStats, Status, Time, Visibility};
use tradelane_bevy::{
    Connection, NetClient, NetEntity, NetServer, NetVisibility, ReplicateApp, Replicated, TradelanePlugin, Viewpoints,
};

use super::datagrams::{Datagram, Datagrams};
use super::engine::{Effort, Engine, Guest, Host, Sighting, TIMED_CLIENTS, count_changed};
use super::mailbox::Mailbox;
use super::workload::{RANGE_M, Scale, TICK};
use super::world::{Health, Name, Plain};
use crate::body::{Body, every_tick_at_30_hz};

/// Tradelane with its default settings, but for the rates and the number of players.
pub struct Tradelane;

fn new_app() -> App {
    let mut app = App::new();
    app.add_plugins((TimePlugin, TradelanePlugin::default()))
        .insert_resource(TimeUpdateStrategy::ManualDuration(TICK))
        .replicate::<Body>()
        .replicate::<Health>()
        .replicate::<Name>();
    app
}

impl Engine for Tradelane {
    fn name(&self) -> &'static str {
        "tradelane"
    }

    fn host(&self, scale: &Scale, plain: &Plain) -> Result<Box<dyn Host>> {
        let (mut app, mailbox) = (new_app(), Mailbox::default());
        let entities = if scale.is_ranged {
            let visibility = NetVisibility(Visibility::Within { range: RANGE_M.into() });
            let entities = plain.spawn::<Body>(app.world_mut(), (Replicated, visibility));
            app.place_by::<Body>(|body| body.position.into());
            assign_viewpoints(&mut app, entities[..scale.clients].to_vec());
            entities
        } else {
            plain.spawn::<Body>(app.world_mut(), Replicated)
        };
        let mut server = Server::new(app.protocol(), every_tick_at_30_hz())?;
        server.add_transport(mailbox.transport(0..scale.clients));
        app.insert_resource(NetServer::new(server));
        Ok(Box::new(ServerApp { app, mailbox, entities, movers: scale.movers }))
    }

    fn guest(&self, number: usize) -> Result<Box<dyn Guest>> {
        let (mut app, mailbox) = (new_app(), Mailbox::default());
        let client = Client::new(app.protocol(), ClientConfig::default(), mailbox.transport(number..number + 1))?;
        if number >= TIMED_CLIENTS {
            return Ok(Box::new(BareClient { client, mailbox, now: Time::ZERO, changed: Vec::new() }));
        }
        app.insert_resource(NetClient::new(client));
        Ok(Box::new(ClientApp { app, mailbox }))
    }
}

/// Gives each player one of `viewpoints`. The server numbers players from 1, in the order that they connect.
fn assign_viewpoints(app: &mut App, viewpoints: Vec<Entity>) {
    app.add_observer(move |added: On<Add, Connection>, connections: Query<&Connection>, mut commands: Commands| {
        let Ok(Connection { client, .. }) = connections.get(added.entity) else { return };
        commands.entity(added.entity).insert(Viewpoints(vec![viewpoints[client.number() as usize - 1]]));
    });
}

struct ServerApp {
    app: App,
    mailbox: Mailbox,
    entities: Vec<Entity>,
    movers: usize,
}

impl ServerApp {
    fn server(&self) -> &Server {
        self.app.world().resource::<NetServer>()
    }
}

impl Host for ServerApp {
    fn write(&mut self, plain: &Plain) {
        plain.write::<Body>(self.app.world_mut(), &self.entities);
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

    fn movers_seen(&self) -> usize {
        let (world, server) = (self.app.world(), self.server());
        let movers = self.entities[..self.movers].iter().filter_map(|&mover| world.get::<NetEntity>(mover));
        movers.map(|mover| server.seen_by(mover.id()).count()).sum()
    }

    fn effort(&self) -> Option<Effort> {
        let ServerStats { records_encoded: encodes, records_sent: records, work, .. } = self.server().stats();
        Some(Effort { encodes, records, work })
    }
}

struct ClientApp {
    app: App,
    mailbox: Mailbox,
}

impl Guest for ClientApp {
    fn deliver(&mut self, datagram: Datagram) {
        self.mailbox.put([datagram]);
    }

    fn update(&mut self) {
        self.app.update();
    }

    fn collect(&mut self, sent: &mut Datagrams) {
        self.mailbox.take_sent(sent);
    }

    fn bodies_changed(&mut self) -> usize {
        count_changed::<Body>(&mut self.app)
    }

    fn has_joined(&self) -> Result<bool> {
        has_joined(self.app.world().resource::<NetClient>())
    }

    fn sightings(&mut self) -> Result<Vec<Sighting>> {
        let world = self.app.world_mut();
        let mut copies = world.query::<(&NetEntity, Option<&Name>, Option<&Body>, Option<&Health>)>();
        let client = world.resource::<NetClient>();
        let sighted = copies.iter(world).filter_map(|(entity, name, body, health)| {
            sighting(client, entity.id(), (name.cloned(), body.copied(), health.copied())).transpose()
        });
        sighted.collect()
    }
}

/// A real client with no Bevy app around it. The server cannot tell, and a thousand of them run much faster.
struct BareClient {
    client: Client,
    mailbox: Mailbox,
    now: Time,
    changed: Vec<NetId>,
}

impl Guest for BareClient {
    fn as_send(&mut self) -> Option<&mut (dyn Guest + Send)> {
        Some(self)
    }

    fn deliver(&mut self, datagram: Datagram) {
        self.mailbox.put([datagram]);
    }

    fn update(&mut self) {
        self.now += TICK;
        self.client.receive(self.now);
        self.changed.clear();
        while let Some(notice) = self.client.poll() {
            if let ClientNotice::Changed { entity, component } = notice
                && component.is::<Body>()
            {
                self.changed.push(entity);
            }
        }
        self.client.send();
    }

    fn collect(&mut self, sent: &mut Datagrams) {
        self.mailbox.take_sent(sent);
    }

    /// A body that changed twice in a frame counts once, as it does in an app.
    fn bodies_changed(&mut self) -> usize {
        self.changed.sort_unstable();
        self.changed.dedup();
        self.changed.len()
    }

    fn has_joined(&self) -> Result<bool> {
        has_joined(&self.client)
    }

    fn sightings(&mut self) -> Result<Vec<Sighting>> {
        let client = &self.client;
        let copy = |entity| sighting(client, entity, (client.get(entity), client.get(entity), client.get(entity)));
        client.entities().filter_map(|entity| copy(entity).transpose()).collect()
    }
}

fn has_joined(client: &Client) -> Result<bool> {
    match client.status() {
        Status::Joining => Ok(false),
        Status::Joined(_) => Ok(true),
        Status::Refused(refusal) => bail!("a client did not get in: {refusal}"),
        Status::Disconnected(reason) => bail!("a client dropped out: {reason}"),
    }
}

/// `None` for the entities that the binding gives each player.
fn sighting(
    client: &Client,
    entity: NetId,
    components: (Option<Name>, Option<Body>, Option<Health>),
) -> Result<Option<Sighting>> {
    match components {
        (None, None, None) => Ok(None),
        (Some(name), Some(body), Some(health)) => {
            let tick = client.tick_of(entity).context("an app has an entity that its client lacks")?;
            Ok(Some(Sighting { tick: tick.0, name, body, health }))
        }
        part => bail!("a client holds only {part:?} of entity {entity}"),
    }
}
