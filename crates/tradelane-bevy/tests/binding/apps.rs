//! The game and the pair of apps that the tests share.

use std::time::Duration;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use tradelane::{Client, ClientConfig, ClientId, Hertz, Predicted, Replicate, Server, ServerConfig, Step, To};
use tradelane_bevy::*;
use tradelane_sim::{Link, Network};

pub const FRAME: Duration = Hertz::new(60).interval();

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
pub struct Chest {
    pub coins: u32,
    #[replicate(skip)]
    pub lid_angle: f32,
}

pub fn chest(coins: u32) -> Chest {
    Chest { coins, lid_angle: 0.0 }
}

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
pub struct Cart(pub i32);

impl Predicted for Cart {
    type Input = i8;
    type Context = i32;

    fn step(&mut self, push: &i8, step: &mut Step<i32>) {
        self.0 += i32::from(*push) * step.context;
    }
}

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
pub struct Key {
    #[replicate(with = Mapped)]
    pub opens: Option<Entity>,
    #[replicate(from = owner, validate = |_, label: u8| (label < 10).then_some(label))]
    pub label: u8,
}

#[derive(Replicate, Clone)]
pub struct Knock;

/// For each [`Knock`] from the server, the coins in its target.
#[derive(Resource, Default)]
pub struct Knocks(pub Vec<Option<u32>>);

pub fn note_knocks(app: &mut App) {
    app.init_resource::<Knocks>().add_observer(|knock: On<FromServer<Knock>>, mut world: DeferredWorld| {
        let coins = knock.target.and_then(|target| world.get::<Chest>(target)).map(|chest| chest.coins);
        world.resource_mut::<Knocks>().0.push(coins);
    });
}

pub fn knocks(apps: &mut Apps) -> &[Option<u32>] {
    apps.run(20);
    &apps.client.world().resource::<Knocks>().0
}

pub fn app() -> App {
    let mut app = App::new();
    app.add_plugins((TimePlugin, TradelanePlugin::default()))
        .insert_resource(TimeUpdateStrategy::ManualDuration(FRAME));
    app.replicate::<Chest>()
        .replicate::<Chest>()
        .replicate::<Key>()
        .predict::<Cart>(10)
        .place_by::<Cart>(|cart| [cart.0, 0].into());
    app.server_event::<Knock>().client_event::<Knock>();
    app
}

pub struct Apps {
    pub network: Network,
    pub server: App,
    pub client: App,
}

impl Apps {
    pub fn new() -> Self {
        Self::with(|_| {})
    }

    /// Both apps have `more` too.
    pub fn with(more: fn(&mut App)) -> Self {
        let [mut server, mut client] = [(); 2].map(|()| app());
        more(&mut server);
        more(&mut client);
        let mut apps = Self { network: Network::new(1), server, client };
        apps.start();
        apps
    }

    /// Gives the apps a new server and a new client.
    pub fn start(&mut self) {
        self.start_server();
        self.connect();
    }

    pub fn start_server(&mut self) {
        self.network = Network::new(1);
        let mut server = Server::new(self.server.protocol(), ServerConfig::default()).unwrap();
        server.add_transport(self.network.listen());
        self.server.insert_resource(NetServer::new(server));
    }

    /// Gives the client's app a new client.
    pub fn connect(&mut self) {
        let client =
            Client::new(self.client.protocol(), ClientConfig::default(), self.network.connect(Link::clean()).0);
        self.client.insert_resource(NetClient::new(client.unwrap()));
        self.run(60);
    }

    pub fn run(&mut self, frames: u32) {
        for _ in 0..frames {
            self.network.advance(FRAME);
            self.server.update();
            self.client.update();
        }
    }

    pub fn player(&self) -> ClientId {
        self.server.world().resource::<NetServer>().players().next().unwrap().id()
    }

    pub fn original(&mut self, entity: Entity) -> EntityWorldMut<'_> {
        self.server.world_mut().entity_mut(entity)
    }

    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.server.world_mut().spawn(bundle).id()
    }

    /// Has the server aim a [`Knock`] at an entity, for all who see that.
    pub fn knock(&mut self, target: Entity) {
        self.server.world_mut().commands().send_to_clients(To::All, target, Knock);
        self.server.world_mut().flush();
    }

    /// The coins in each chest that the client has, once the last changes have had time to arrive.
    pub fn coins(&mut self) -> Vec<u32> {
        self.run(20);
        let chests = self.client.world().iter_entities().filter_map(|copy| copy.get::<Chest>());
        let mut coins: Vec<_> = chests.map(|chest| chest.coins).collect();
        coins.sort();
        coins
    }

    /// The client's copy of one of the server's entities.
    pub fn copy(&mut self, entity: Entity) -> EntityWorldMut<'_> {
        let id = self.original(entity).get::<NetEntity>().unwrap().id();
        let copy = self.client.world().resource::<NetEntities>().get(id).unwrap();
        self.client.world_mut().entity_mut(copy)
    }

    /// What the client has once the last changes have had time to arrive.
    pub fn chests(&mut self) -> Vec<Option<Chest>> {
        self.run(20);
        let world = self.client.world_mut();
        world
            .query_filtered::<Option<&Chest>, (With<NetEntity>, Without<Owned>)>()
            .iter(world)
            .map(Option::<&Chest>::cloned)
            .collect()
    }
}
