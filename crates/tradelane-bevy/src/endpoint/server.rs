//! The resource that holds the engine's server.

use std::ops::{Deref, DerefMut};

use bevy_ecs::prelude::*;
use tradelane::{Client, ClientConfig, MemoryTransport, NetId, Protocol, Server, SetupError};

use super::client::NetClient;

/// Makes the app a server. Inserting another one starts afresh with the entities that are there, and clears each
/// [`Owner`](crate::Owner) and [`Viewers`](crate::Viewers), as those name the last one's players.
#[derive(Resource)]
pub struct NetServer {
    server: Server,
    /// Whether the world's ids are this server's.
    pub(crate) is_initialized: bool,
    /// Of the app's protocol, when the server was last given it.
    pub(crate) revision: u64,
    /// An entity that nobody sees, to own those whose audiences are in doubt.
    pub(crate) hidden_root: Option<NetId>,
    /// The entities that got their ids ahead of the end of this frame.
    pub(crate) assigned_early: Vec<Entity>,
}

impl NetServer {
    /// Wraps a server. The binding adds any of the app's types that its protocol lacks.
    pub fn new(mut server: Server) -> Self {
        server.work_by_frames();
        Self { server, is_initialized: false, revision: 0, hidden_root: None, assigned_early: Vec::new() }
    }

    /// A client for the host's own player, on an in-memory link. Insert it too, for a listen server or
    /// for single player.
    pub fn host(&mut self, protocol: Protocol, config: ClientConfig) -> Result<NetClient, SetupError> {
        let (listener, connector) = MemoryTransport::listen();
        self.add_transport(listener);
        Client::new(protocol, config, connector.connect()).map(NetClient::new)
    }
}

impl Deref for NetServer {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl DerefMut for NetServer {
    fn deref_mut(&mut self) -> &mut Server {
        &mut self.server
    }
}
