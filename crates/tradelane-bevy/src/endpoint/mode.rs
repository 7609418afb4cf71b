//! An app's network mode, and the run conditions that follow from the mode.

use bevy_ecs::prelude::*;

use super::client::NetClient;
use super::server::NetServer;

/// Whether an app is a server, a client, both or neither.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NetMode {
    /// The app has neither a [`NetServer`] nor a [`NetClient`], as in a menu.
    None,
    /// The app has only a server.
    #[doc(alias = "dedicated server")]
    Headless,
    /// The app has a server, and a client for the host's own player; see [`NetServer::host`]. There is one world, the
    /// server's, so the host sees the whole world and writes to it directly.
    Listen,
    /// The app has only a client.
    Client,
}

impl NetMode {
    /// The mode that a world is in.
    pub fn of(world: &World) -> Self {
        match (world.contains_resource::<NetServer>(), world.contains_resource::<NetClient>()) {
            (false, false) => Self::None,
            (true, false) => Self::Headless,
            (true, true) => Self::Listen,
            (false, true) => Self::Client,
        }
    }
}

/// The mode that the app has asked for, until its server or client has been made.
#[derive(Resource)]
#[doc(hidden)]
pub struct ComingMode(pub(crate) NetMode);

fn is_coming(mode: NetMode, coming: Option<Res<ComingMode>>) -> bool {
    coming.is_some_and(|coming| coming.0 == mode)
}

/// A run condition for the game's rules: true everywhere but on a client of a remote server, and in an app that is about to
/// become one.
#[doc(alias = "authority", alias = "is_server")]
pub fn has_authority(
    server: Option<Res<NetServer>>,
    client: Option<Res<NetClient>>,
    coming: Option<Res<ComingMode>>,
) -> bool {
    server.is_some() || (client.is_none() && !is_coming(NetMode::Client, coming))
}

/// A run condition for what a connected player does: true on a client and on a listen server.
pub fn is_client(client: Option<Res<NetClient>>) -> bool {
    client.is_some()
}

/// A run condition for drawing and sound: true everywhere but on a headless server, and in an app that is about to become one.
pub fn has_display(
    server: Option<Res<NetServer>>,
    client: Option<Res<NetClient>>,
    coming: Option<Res<ComingMode>>,
) -> bool {
    client.is_some() || (server.is_none() && !is_coming(NetMode::Headless, coming))
}

/// Whether the app is a listen server.
pub(crate) fn is_host(server: Option<Res<NetServer>>, client: Option<Res<NetClient>>) -> bool {
    server.is_some() && client.is_some()
}

/// Whether the app is a client of a remote server.
pub(crate) fn is_remote(server: Option<Res<NetServer>>, client: Option<Res<NetClient>>) -> bool {
    server.is_none() && client.is_some()
}
