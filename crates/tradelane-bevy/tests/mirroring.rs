//! A server app and a client app, over a simulated link.

use std::time::Duration;

use bevy_app::App;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use tradelane::{
    Client, ClientConfig, ClientId, ClientNotice, Disconnect, Hertz, Lane, Predicted, Replicate, Server, ServerConfig,
    Step,
};
use tradelane_bevy::*;
use tradelane_sim::{Link, Network};

const FRAME: Duration = Hertz::new(60).interval();

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
struct Chest {
    coins: u32,
    #[replicate(skip)]
    lid_angle: f32,
}

fn chest(coins: u32) -> Chest {
    Chest { coins, lid_angle: 0.0 }
}

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
struct Cart(i32);

impl Predicted for Cart {
    type Input = i8;
    type Context = i32;

    fn step(&mut self, push: &i8, step: &mut Step<i32>) {
        self.0 += i32::from(*push) * step.context;
    }
}

struct Apps {
    network: Network,
    server: App,
    client: App,
}

impl Apps {
    fn new() -> Self {
        let [server, client] = [(); 2].map(|()| {
            let mut app = App::new();
            app.add_plugins((TimePlugin, TradelanePlugin::default()))
                .insert_resource(TimeUpdateStrategy::ManualDuration(FRAME));
            app.replicate::<Chest>().replicate::<Chest>().predict::<Cart>(10);
            app
        });
        let mut apps = Self { network: Network::new(1), server, client };
        apps.start();
        apps
    }

    /// Gives the apps a new server and a new client.
    fn start(&mut self) {
        self.network = Network::new(1);
        let mut server = Server::new(self.server.protocol(), ServerConfig::default()).unwrap();
        server.add_transport(self.network.listen());
        self.server.insert_resource(NetServer::new(server));
        let client =
            Client::new(self.client.protocol(), ClientConfig::default(), self.network.connect(Link::clean()).0);
        self.client.insert_resource(NetClient::new(client.unwrap()));
        self.run(60);
    }

    fn run(&mut self, frames: u32) {
        for _ in 0..frames {
            self.network.advance(FRAME);
            self.server.update();
            self.client.update();
        }
    }

    fn player(&self) -> ClientId {
        self.server.world().resource::<NetServer>().players().next().unwrap().id()
    }

    fn original(&mut self, entity: Entity) -> EntityWorldMut<'_> {
        self.server.world_mut().entity_mut(entity)
    }

    /// The client's copy of one of the server's entities.
    fn copy(&mut self, entity: Entity) -> EntityWorldMut<'_> {
        let id = self.original(entity).get::<NetEntity>().unwrap().id();
        let copy = self.client.world().resource::<NetEntities>().get(id).unwrap();
        self.client.world_mut().entity_mut(copy)
    }

    /// What the client has once the last changes have had time to arrive.
    fn chests(&mut self) -> Vec<Option<Chest>> {
        self.run(20);
        let world = self.client.world_mut();
        world.query_filtered::<Option<&Chest>, With<NetEntity>>().iter(world).map(Option::<&Chest>::cloned).collect()
    }
}

#[test]
fn a_component_is_mirrored_through_its_whole_life() {
    let mut apps = Apps::new();
    apps.server.world_mut().spawn(chest(99));
    let entity = apps.server.world_mut().spawn((Replicated, chest(1))).id();
    assert_eq!(apps.chests(), [Some(chest(1))]);

    apps.copy(entity).get_mut::<Chest>().unwrap().lid_angle = 0.5;
    apps.original(entity).insert(Disabled).get_mut::<Chest>().unwrap().coins = 2;
    assert_eq!(apps.chests(), [Some(Chest { coins: 2, lid_angle: 0.5 })]);

    apps.original(entity).remove::<Chest>();
    assert_eq!(apps.chests(), [None]);
    apps.original(entity).insert(chest(3)).remove::<Chest>().insert(chest(4));
    assert_eq!(apps.chests(), [Some(chest(4))]);
    apps.original(entity).remove::<Replicated>();
    assert_eq!(apps.chests(), []);
    apps.original(entity).insert(Replicated);
    assert_eq!(apps.chests(), [Some(chest(4))]);
    apps.original(entity).despawn();
    assert_eq!(apps.chests(), []);
}

#[test]
fn touching_a_component_without_changing_it_sends_nothing() {
    let mut apps = Apps::new();
    let entity = apps.server.world_mut().spawn((Replicated, chest(1))).id();
    apps.run(30);
    let received = |apps: &Apps| apps.client.world().resource::<NetClient>().traffic().received.lane(Lane::Latest);
    let before = received(&apps);
    apps.original(entity).get_mut::<Chest>().unwrap().lid_angle = 1.0;
    apps.run(30);
    assert_eq!(received(&apps), before);
}

#[test]
fn an_owned_body_moves_at_once_and_the_server_follows() {
    let mut apps = Apps::new();
    let owner = Owner(apps.player());
    let entity = apps.server.world_mut().spawn((Replicated, Cart(0), owner)).id();
    apps.run(20);
    assert!(apps.copy(entity).contains::<Owned>());

    apps.copy(entity).insert(Controls::<Cart>(1));
    apps.run(2);
    assert!(apps.copy(entity).get::<Cart>().unwrap().0 >= 10);
    assert_eq!(apps.original(entity).get(), Some(&Cart(0)));

    apps.run(60);
    apps.copy(entity).insert(Controls::<Cart>(0));
    apps.run(1);
    let stopped_at = apps.copy(entity).get::<Cart>().cloned();
    apps.run(30);
    assert_eq!(apps.original(entity).get(), stopped_at.as_ref());
    assert_eq!(apps.client.world().resource::<NetClient>().prediction().corrections, 0);

    apps.original(entity).remove::<Owner>();
    apps.copy(entity).insert(Controls::<Cart>(1));
    apps.run(30);
    assert!(!apps.copy(entity).contains::<Owned>());
    assert_eq!(apps.copy(entity).get(), stopped_at.as_ref());
}

#[test]
fn a_new_server_and_client_start_afresh_with_the_same_world() {
    let mut apps = Apps::new();
    let [first, _] = [1, 2].map(|coins| apps.server.world_mut().spawn((Replicated, chest(coins))).id());
    apps.run(20);
    apps.server.world_mut().resource_mut::<NetServer>().shutdown();
    apps.original(first).despawn();
    let mut cursor = apps.client.world().resource::<Messages<ClientMessage>>().get_cursor();
    let was_told = (0..20).any(|_| {
        apps.run(1);
        cursor
            .read(apps.client.world().resource())
            .any(|message| matches!(message.0, ClientNotice::Disconnected(Disconnect::Shutdown)))
    });
    assert!(was_told);

    apps.start();
    assert_eq!(apps.chests(), [Some(chest(2))]);
}
