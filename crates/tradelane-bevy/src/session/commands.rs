//! The calls with which a game joins, hosts and leaves.

use std::fmt::Display;
use std::time::Duration;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Time};
use tradelane::{Client, ClientConfig, Hertz, Rejoin, Server, ServerConfig, Transport};

use super::changes::{Session, Start};
use crate::endpoint::client::NetClient;
use crate::endpoint::mode::{ComingMode, NetMode};
use crate::endpoint::server::NetServer;
use crate::registry::{NO_PLUGIN, Registry};
use crate::server::ids;
use crate::tick_loop::FixedStep;

/// How [`host`](NetSession::host), [`serve`](NetSession::serve) and [`play_alone`](NetSession::play_alone) make their server.
#[derive(Resource, Clone, Debug)]
#[non_exhaustive]
pub struct ServerSettings {
    /// Changes a new server's settings. They start as the defaults, with the rate of `Time<Fixed>` in whole hertz as the tick rate.
    pub configure: fn(&mut ServerConfig, &World),
    /// Runs on each new server before anyone can join, as to add a login hook or a filter.
    pub setup: fn(&mut Server, &mut World),
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self { configure: |_, _| {}, setup: |_, _| {} }
    }
}

/// A transport, or a `Result` with one. `Kind` only tells the two apart.
pub trait Opened<Kind> {
    /// The transport, or the error's words.
    fn into_transport(self) -> Result<impl Transport, String>;
}

impl<T: Transport> Opened<()> for T {
    fn into_transport(self) -> Result<impl Transport, String> {
        Ok(self)
    }
}

impl<T: Transport, E: Display> Opened<Result<T, E>> for Result<T, E> {
    fn into_transport(self) -> Result<impl Transport, String> {
        self.map_err(|cause| cause.to_string())
    }
}

/// Joins, hosts and leaves, on `Commands`, an `App` or a `World`. Each call first leaves any game that the app is in, and
/// takes effect from the start of the next frame. [`NetState`](crate::NetState) then says how it went. Leaving despawns every
/// replicated entity of the old game. Spawn a new game's level just after the call, or in `OnEnter(NetState::Online)`.
///
/// A `player` is a name, or a whole [`ClientConfig`].
#[doc(alias = "connect", alias = "disconnect", alias = "listen")]
pub trait NetSession {
    /// Joins the server at the other end of the transport that `connect` makes. If the connection is lost, `connect` is called
    /// again for [75 s](Rejoin::patience), and the player gets its character back.
    fn join<T: Opened<K>, K>(
        &mut self,
        player: impl Into<ClientConfig>,
        mut connect: impl FnMut() -> T + Send + Sync + 'static,
    ) -> &mut Self {
        let config = player.into();
        self.request(Some(Start::new(NetMode::Client, move |world| {
            let protocol = world.resource::<Registry>().protocol.clone();
            let mut connect = move || {
                Client::new(protocol.clone(), config.clone(), connect().into_transport()?)
                    .map_err(|cause| cause.to_string())
            };
            let mut client = connect()?;
            client.make_resumable(None);
            world.insert_resource(NetClient::new(client));
            world.resource_mut::<Session>().rejoin = Some(Rejoin::new(move || connect().ok()));
            Ok(())
        })))
    }

    /// Starts a server on the transport that `listen` makes, and plays on it.
    #[doc(alias = "listen server")]
    fn host<T: Opened<K>, K>(
        &mut self,
        player: impl Into<ClientConfig>,
        listen: impl FnOnce() -> T + Send + Sync + 'static,
    ) -> &mut Self {
        let player = Some(player.into());
        self.request(start_server(player, |server| listen().into_transport().map(|it| server.add_transport(it))))
    }

    /// Starts a server on the transport that `listen` makes, with no player of its own.
    #[doc(alias = "dedicated server")]
    fn serve<T: Opened<K>, K>(&mut self, listen: impl FnOnce() -> T + Send + Sync + 'static) -> &mut Self {
        self.request(start_server(None, |server| listen().into_transport().map(|it| server.add_transport(it))))
    }

    /// Starts a server that nobody else can join, and plays on it.
    #[doc(alias = "single player")]
    fn play_alone(&mut self, player: impl Into<ClientConfig>) -> &mut Self {
        self.request(start_server(Some(player.into()), |_| Ok(())))
    }

    /// Leaves the game, and ends it if the app is its server. Every replicated entity is despawned, and replicated states go
    /// back to what they were before. So do a client's replicated resources.
    fn leave(&mut self) -> &mut Self {
        self.request(None)
    }

    #[doc(hidden)]
    fn request(&mut self, start: Option<Start>) -> &mut Self;
}

impl NetSession for World {
    fn request(&mut self, start: Option<Start>) -> &mut Self {
        ids::set_ending(self, start.as_ref().is_some_and(|start| start.mode != NetMode::Client));
        match &start {
            Some(start) => self.insert_resource(ComingMode(start.mode)),
            None => drop(self.remove_resource::<ComingMode>()),
        }
        self.get_resource_mut::<Session>().expect(NO_PLUGIN).request = Some(start);
        self
    }
}

impl NetSession for App {
    fn request(&mut self, start: Option<Start>) -> &mut Self {
        self.world_mut().request(start);
        self
    }
}

impl NetSession for Commands<'_, '_> {
    fn request(&mut self, start: Option<Start>) -> &mut Self {
        self.queue(|world: &mut World| _ = world.request(start));
        self
    }
}

fn start_server(
    player: Option<ClientConfig>,
    listen: impl FnOnce(&mut Server) -> Result<(), String> + Send + Sync + 'static,
) -> Option<Start> {
    Some(Start::new(if player.is_some() { NetMode::Listen } else { NetMode::Headless }, move |world| {
        let (protocol, mut server) =
            (world.resource::<Registry>().protocol.clone(), make_server(world, ServerConfig::default())?);
        listen(&mut server)?;
        if let Some(player) = player {
            world.insert_resource(server.host(protocol, player).map_err(|cause| cause.to_string())?);
        }
        world.insert_resource(server);
        Ok(())
    }))
}

/// Makes a server as [`serve`](NetSession::serve) does, with the app's protocol, fixed clock and [`ServerSettings`], and with no transport.
/// This is for a program that has its own `config`, such as a dedicated server. Insert the result in the world.
pub fn make_server(world: &mut World, config: ServerConfig) -> Result<NetServer, String> {
    let ServerSettings { configure, setup } = *world.get_resource().expect(NO_PLUGIN);
    let fixed = *world.get_resource::<Time<Fixed>>().ok_or("add Bevy's `TimePlugin` or `MinimalPlugins` to the app")?;
    let mut config = ServerConfig {
        tick_rate: rate_of(world.resource::<FixedStep>().own_timestep.unwrap_or(fixed.timestep()))?,
        ..config
    };
    configure(&mut config, world);
    let server = Server::new(world.resource::<Registry>().protocol.clone(), config);
    let mut server = NetServer::new(server.map_err(|cause| cause.to_string())?);
    server.start_game_clock_at(fixed.elapsed());
    setup(&mut server, world);
    Ok(server)
}

fn rate_of(timestep: Duration) -> Result<Hertz, String> {
    let per_second = timestep.as_secs_f64().recip().round();
    if !(1.0..=f64::from(u8::MAX)).contains(&per_second) {
        return Err(format!("`Time<Fixed>` has {per_second} steps a second, but a server has 1 to 255 ticks"));
    }
    Ok(Hertz::new(per_second as u8))
}
