//! The resource that holds the engine's server.

use std::ops::{Deref, DerefMut};

use bevy_ecs::prelude::*;
use tradelane::{Client, ClientConfig, MemoryTransport, NetId, Protocol, Server, SetupError};

use super::client::NetClient;
use super::serial::Serial;

/// Makes the app a server. [`host`](crate::NetSession::host) inserts one. Inserting another `NetServer` starts afresh with the existing entities, and clears each
/// [`Owner`](crate::Owner) and [`Viewers`](crate::Viewers), which name the previous server's players.
#[derive(Resource)]
#[doc(alias = "server")]
pub struct NetServer {
    pub(crate) server: Server,
    pub(crate) serial: Serial,
    /// Whether the world's ids are this server's.
    pub(crate) is_initialized: bool,
    /// The revision of the app's protocol that the server was last given.
    pub(crate) revision: u64,
    /// An entity that nobody sees. It owns the entities whose audiences cannot be resolved or applied.
    pub(crate) hidden_root: Option<NetId>,
    /// The engine's entity for resources and states, which has no Bevy entity.
    pub(crate) globals: Option<NetId>,
    /// The entities that got their ids ahead of the end of this frame.
    pub(crate) assigned_early: Vec<Entity>,
    /// Whether the app has asked for another server in place of this one.
    pub(crate) is_ending: bool,
    /// As of the last frame. The game may also pause the server directly.
    pub(crate) is_virtual_time_paused: bool,
}

impl NetServer {
    /// Wraps a server. The binding adds any of the app's types that its protocol lacks.
    pub fn new(mut server: Server) -> Self {
        server.work_by_frames();
        Self {
            server,
            serial: Serial::default(),
            is_initialized: false,
            revision: 0,
            hidden_root: None,
            globals: None,
            assigned_early: Vec::new(),
            is_ending: false,
            is_virtual_time_paused: false,
        }
    }

    /// Makes a client for the host's own player, on an in-memory link. Insert the client too, for a listen server or
    /// for single player.
    #[doc(alias = "listen server", alias = "single player")]
    pub fn host(&mut self, protocol: Protocol, config: ClientConfig) -> Result<NetClient, SetupError> {
        let (listener, connector) = MemoryTransport::listen();
        self.add_host_transport(listener);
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
