//! A server and a guest that use the calls for hosting and joining, under the simulator's own driver.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_state::state::{State, States};
use tradelane::{ClientId, Status};
use tradelane_bevy::*;
use tradelane_sim::{AppId, Apps, Link, Network};

pub use crate::compat::*;
pub use crate::play::{Log, all, log};

pub const FRAME_RATES: [u32; 3] = [30, 60, 144];

pub struct Party {
    pub network: Network,
    apps: Apps<App>,
    game: fn(&mut App),
    pub server: AppId,
    pub guest: AppId,
}

impl Deref for Party {
    type Target = Apps<App>;

    fn deref(&self) -> &Apps<App> {
        &self.apps
    }
}

impl DerefMut for Party {
    fn deref_mut(&mut self) -> &mut Apps<App> {
        &mut self.apps
    }
}

fn app(game: fn(&mut App)) -> App {
    let mut app = App::new();
    app.add_plugins((bevy_time::TimePlugin, TradelanePlugin::default())).init_resource::<Log>();
    game(app.insert_resource(bevy_time::Time::<bevy_time::Fixed>::from_hz(60.0)));
    app
}

impl Party {
    /// Neither app has started anything.
    pub fn offline([server_rate, guest_rate]: [u32; 2], game: fn(&mut App)) -> Self {
        println!("at {server_rate} and {guest_rate} frames a second");
        let network = Network::new(1);
        let mut apps = Apps::new(&network);
        let (server, guest) = (apps.add(app(game), server_rate), apps.add(app(game), guest_rate));
        Self { network, apps, game, server, guest }
    }

    /// A headless server at 60 frames a second, and a guest who has joined it.
    pub fn new(guest_rate: u32, game: fn(&mut App)) -> Self {
        let mut party = Self::offline([60, guest_rate], game);
        let listen = party.network.listener();
        party.server().serve(listen);
        party.join(party.guest, "Ada");
        party
    }

    /// A host with this frame rate, and a guest who has joined it.
    pub fn hosted(host_rate: u32, game: fn(&mut App)) -> Self {
        let mut party = Self::offline([host_rate, 60], game);
        let listen = party.network.listener();
        party.server().host("Host", listen);
        party.join(party.guest, "Ada");
        party
    }

    pub fn add(&mut self, frames_per_s: u32) -> AppId {
        self.apps.add(app(self.game), frames_per_s)
    }

    pub fn join(&mut self, app: AppId, name: &str) {
        self.apps[app].join(name, self.network.connector(Link::clean()));
        self.wait(5.0);
    }

    pub fn wait(&mut self, seconds: f64) {
        self.apps.run(Duration::from_secs_f64(seconds));
    }

    pub fn server(&mut self) -> &mut App {
        &mut self.apps[self.server]
    }

    pub fn guest(&mut self) -> &mut App {
        &mut self.apps[self.guest]
    }

    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.server().world_mut().spawn((Replicated, bundle)).id()
    }

    /// The guest's copy of one of the server's entities.
    pub fn copy(&mut self, entity: Entity) -> EntityWorldMut<'_> {
        let id = self.server().world().get::<NetEntity>(entity).unwrap().id();
        let copy = self.guest().world().resource::<NetEntities>().get(id).unwrap();
        self.guest().world_mut().entity_mut(copy)
    }
}

pub fn state<S: States>(app: &App) -> S {
    app.world().resource::<State<S>>().get().clone()
}

pub fn player(app: &App) -> ClientId {
    let Status::Joined(client) = *app.world().resource::<NetClient>().status() else { panic!("not joined") };
    client
}

pub fn corrections(app: &App) -> u64 {
    app.world().resource::<NetClient>().prediction().corrections
}

/// The one entity of the app's player that has a `C`.
pub fn own<C: Component>(app: &mut App) -> EntityWorldMut<'_> {
    let entity = app.world_mut().query_filtered::<Entity, (With<C>, With<Owned>)>().single(app.world()).unwrap();
    app.world_mut().entity_mut(entity)
}

/// Gives each player's character a bundle.
pub fn characters<B: Bundle>(app: &mut App, make: fn() -> B) -> &mut App {
    app.add_observer(move |joined: OnAdd<PlayerCharacter>, mut commands: Commands| {
        _ = commands.entity(joined.entity).insert(make())
    })
}
