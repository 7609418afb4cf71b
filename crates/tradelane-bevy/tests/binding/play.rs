//! A server and a guest that run a test's own game, which either the guest or the server's host plays.

use std::time::Duration;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use tradelane::{Client, ClientConfig, Hertz, PredictionStats, Server, ServerConfig, Status};
use tradelane_bevy::*;
use tradelane_sim::{Link, Network};

use crate::apps::FRAME;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Player {
    Clean,
    Rough,
    Host,
}

pub const PLAYERS: [Player; 3] = [Player::Clean, Player::Rough, Player::Host];

/// What an app's observers and systems have seen.
#[derive(Resource, Default)]
pub struct Log(pub Vec<String>);

pub fn log(app: &App) -> &[String] {
    &app.world().resource::<Log>().0
}

pub fn all<C: Component>(app: &mut App) -> Vec<Entity> {
    app.world_mut().query_filtered::<Entity, With<C>>().iter(app.world()).collect()
}

pub struct Play {
    network: Network,
    pub server: App,
    pub guest: App,
    who: Player,
    frame: Duration,
    server_lag: Duration,
}

impl Play {
    pub fn new(who: Player, game: fn(&mut App)) -> Self {
        Self::at(60, who, game)
    }

    /// The player has this many frames a second, and a server that it does not host has 60.
    pub fn at(frames_per_s: u8, who: Player, game: fn(&mut App)) -> Self {
        println!("{who:?} at {frames_per_s} frames a second");
        let (network, frame) = (Network::new(7), Hertz::new(frames_per_s).interval());
        let [mut server, mut guest] = [if who == Player::Host { frame } else { FRAME }, frame].map(|frame| {
            let mut app = App::new();
            app.add_plugins((TimePlugin, TradelanePlugin::default()))
                .insert_resource(TimeUpdateStrategy::ManualDuration(frame))
                .init_resource::<Log>();
            game(&mut app);
            app
        });
        let mut engine = NetServer::new(Server::new(server.protocol(), ServerConfig::default()).unwrap());
        engine.add_transport(network.listen());
        if who == Player::Host {
            let host = engine.host(server.protocol(), ClientConfig::default()).unwrap();
            server.insert_resource(host);
        }
        server.insert_resource(engine);
        let link = if who == Player::Rough { Link::rough() } else { Link::clean() };
        let client = Client::new(guest.protocol(), ClientConfig::default(), network.connect(link).0).unwrap();
        guest.insert_resource(NetClient::new(client));
        let mut play = Self { network, server, guest, who, frame, server_lag: Duration::ZERO };
        play.run(u32::from(frames_per_s) * 5);
        play
    }

    pub fn run(&mut self, frames: u32) {
        let server_frame = if self.who == Player::Host { self.frame } else { FRAME };
        let slice = self.frame.min(server_frame);
        for _ in 0..frames {
            for _ in 0..self.frame.div_duration_f64(slice).round() as u32 {
                self.network.advance(slice);
                self.server_lag += slice;
                if let Some(lag) = self.server_lag.checked_sub(server_frame) {
                    self.server_lag = lag;
                    self.server.update();
                }
            }
            self.guest.update();
        }
    }

    /// Returns how many frames it took.
    #[track_caller]
    pub fn until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) -> u32 {
        let frames = (1..600).find(|_| {
            self.run(1);
            is_done(self)
        });
        frames.expect("it never happened")
    }

    /// The app that is played.
    pub fn app(&mut self) -> &mut App {
        if self.who == Player::Host { &mut self.server } else { &mut self.guest }
    }

    pub fn owner(&mut self) -> Owner {
        let Status::Joined(client) = *self.app().world().resource::<NetClient>().status() else { panic!("not joined") };
        Owner(client)
    }

    pub fn stats(&mut self) -> PredictionStats {
        self.app().world().resource::<NetClient>().prediction()
    }

    /// Returns the server's entity and the player's, once that has had time to arrive.
    pub fn spawn(&mut self, bundle: impl Bundle) -> (Entity, Entity) {
        let original = self.server.world_mut().spawn((Replicated, bundle)).id();
        self.run(Duration::from_secs(1).div_duration_f64(self.frame) as u32);
        let id = self.server.world().get::<NetEntity>(original).unwrap().id();
        (original, self.app().world().resource::<NetEntities>().get(id).unwrap())
    }

    pub fn spawn_own(&mut self, bundle: impl Bundle) -> (Entity, Entity) {
        let owner = self.owner();
        self.spawn((owner, bundle))
    }

    pub fn on_server(&mut self, give: impl FnOnce(&mut Commands)) {
        give(&mut self.server.world_mut().commands());
        self.server.world_mut().flush();
    }

    pub fn on_player(&mut self, give: impl FnOnce(&mut Commands)) {
        give(&mut self.app().world_mut().commands());
        self.app().world_mut().flush();
    }

    pub fn steer<I: Send + Sync + 'static>(&mut self, body: Entity, input: I) {
        self.app().world_mut().entity_mut(body).insert(Controls(input));
    }

    /// In the player's world.
    pub fn get<C: Component>(&mut self, entity: Entity) -> Option<&C> {
        self.app().world().get(entity)
    }

    pub fn truth<C: Component>(&self, entity: Entity) -> &C {
        self.server.world().get(entity).unwrap()
    }
}
