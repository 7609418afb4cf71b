//! A peer as an engine of the harness. lightyear replicates through bevy_replicon, so most is the same for both.

use std::marker::PhantomData;

use anyhow::{Result, bail};
use bevy_app::{App, Update};
use bevy_ecs::prelude::*;
use bevy_replicon::client::confirm_history::ConfirmHistory;
use bevy_replicon::prelude::ClientState;
use bevy_replicon::server::server_tick::ServerTick;
use bevy_state::app::StatesPlugin;
use bevy_state::state::State;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use tradelane_bench::Body;
use tradelane_bench::scale::{
    Datagram, Datagrams, Engine, Experience, Guest, Health, Host, Name, Plain, Scale, Sighting, TICK, Turn,
    count_changed,
};

use crate::forms::Form;
use crate::interest::{self, Interest};
use crate::play::{self, Player, Players};

/// A played server's systems that read and send messages. They run before bodies move, and views change.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Talk;

/// What differs between the peers.
pub trait Library: Send + Sync + 'static {
    /// With bodies as floats, and quantised.
    const NAMES: [&str; 2];

    /// Makes the app a running server, with its systems for a played workload in [`Talk`]. Returns an entity for each client's connection.
    fn make_server<B: Form>(app: &mut App, scale: &Scale) -> Vec<Entity>;

    /// Makes the app a connected client.
    fn make_client<B: Form>(app: &mut App, scale: &Scale, number: usize);

    /// What sends an entity to every client that it is not hidden from.
    fn replicated() -> impl Bundle + Clone;

    fn set_visible(world: &mut World, connection: Entity, entity: Entity, is_visible: bool);

    fn deliver_to_server(world: &mut World, connection: Entity, bytes: &[u8]);

    fn collect_from_server(world: &mut World, connections: &[Entity], sent: &mut Datagrams);

    fn deliver_to_client(world: &mut World, bytes: &[u8]);

    fn collect_from_client(world: &mut World, number: usize, sent: &mut Datagrams);

    /// Runs an app's update.
    fn update(app: &mut App) {
        app.update();
    }
}

/// The library `L`, with bodies as `B`s.
pub struct Peer<L, B>(pub PhantomData<(L, B)>);

fn new_app() -> App {
    let mut app = App::new();
    app.add_plugins((TimePlugin, StatesPlugin)).insert_resource(TimeUpdateStrategy::ManualDuration(TICK));
    app
}

impl<L: Library, B: Form> Engine for Peer<L, B> {
    fn name(&self) -> &'static str {
        L::NAMES[usize::from(B::IS_QUANTISED)]
    }

    fn host(&self, scale: &Scale, plain: &Plain) -> Result<Box<dyn Host>> {
        let mut app = new_app();
        let connections = L::make_server::<B>(&mut app, scale);
        let entities = plain.spawn::<B>(app.world_mut(), L::replicated());
        if scale.is_ranged {
            Interest::install::<L>(app.world_mut(), &entities, &connections);
            app.add_systems(Update, interest::update::<L, B>.after(Talk).after(play::walk::<B>));
        }
        if scale.is_played {
            app.insert_resource(Players::new(&connections, &entities)).add_systems(Update, play::walk::<B>.after(Talk));
        }
        Ok(Box::new(ServerApp::<L, B> { app, entities, connections, movers: scale.movers, peer: PhantomData }))
    }

    fn guest(&self, scale: &Scale, number: usize) -> Result<Box<dyn Guest>> {
        let mut app = new_app();
        L::make_client::<B>(app.init_resource::<Player>(), scale, number);
        Ok(Box::new(ClientApp::<L, B> { app, number, peer: PhantomData }))
    }
}

struct ServerApp<L, B> {
    app: App,
    entities: Vec<Entity>,
    connections: Vec<Entity>,
    movers: usize,
    peer: PhantomData<(L, B)>,
}

impl<L: Library, B: Form> Host for ServerApp<L, B> {
    fn write(&mut self, plain: &Plain) {
        plain.write::<B>(self.app.world_mut(), &self.entities);
    }

    fn deliver(&mut self, arrivals: &Datagrams) {
        for Datagram { client, bytes, .. } in arrivals.iter() {
            L::deliver_to_server(self.app.world_mut(), self.connections[client], bytes);
        }
    }

    fn update(&mut self) {
        L::update(&mut self.app);
    }

    fn collect(&mut self, sent: &mut Datagrams) {
        L::collect_from_server(self.app.world_mut(), &self.connections, sent);
    }

    fn tick(&self) -> u64 {
        self.app.world().resource::<ServerTick>().get().into()
    }

    fn body(&self, number: usize) -> Option<Body> {
        self.app.world().get::<B>(self.entities[number]).map(|&body| body.into())
    }

    fn movers_seen(&self) -> usize {
        let interest = self.app.world().get_resource::<Interest>();
        interest.map_or(self.movers * self.connections.len(), |interest| interest.seen_among_first(self.movers))
    }
}

struct ClientApp<L, B> {
    app: App,
    number: usize,
    peer: PhantomData<(L, B)>,
}

impl<L: Library, B: Form> Guest for ClientApp<L, B> {
    fn deliver(&mut self, datagram: Datagram) {
        L::deliver_to_client(self.app.world_mut(), datagram.bytes);
    }

    fn play(&mut self, turn: Turn) {
        self.app.world_mut().resource_mut::<Player>().turn = turn;
    }

    fn update(&mut self) {
        L::update(&mut self.app);
    }

    fn collect(&mut self, sent: &mut Datagrams) {
        L::collect_from_client(self.app.world_mut(), self.number, sent);
    }

    fn bodies_changed(&mut self) -> usize {
        count_changed::<B>(&mut self.app)
    }

    fn experience(&self) -> Experience {
        self.app.world().resource::<Player>().experience
    }

    fn has_joined(&self) -> Result<bool> {
        Ok(*self.app.world().resource::<State<ClientState>>() == ClientState::Connected)
    }

    fn sightings(&mut self) -> Result<Vec<Sighting>> {
        let world = self.app.world_mut();
        let mut copies = world.query::<(Entity, &ConfirmHistory, Option<&Name>, Option<&B>, Option<&Health>)>();
        let sighted = copies.iter(world).map(|copy| match copy {
            (_, history, Some(name), Some(&body), Some(&health)) => {
                Ok(Sighting { tick: history.last_tick().get().into(), name: name.clone(), body: body.into(), health })
            }
            (entity, ..) => bail!("a client holds only a part of its entity {entity}"),
        });
        sighted.collect()
    }
}
