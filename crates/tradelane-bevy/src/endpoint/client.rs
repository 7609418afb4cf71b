//! The resource that holds the engine's client.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::{Deref, DerefMut};

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use tradelane::{ActionError, ActionId, Client, NetId};

use super::serial::Serial;

/// Triggers a pending action's [`Answered`](crate::Answered).
pub(crate) type VerdictCallback = Box<dyn FnOnce(&mut World, Result<(), ActionError>) + Send + Sync>;

/// Makes the app a client. [`join`](crate::NetSession::join) inserts one. Removing or replacing it despawns its entities.
#[derive(Resource)]
#[doc(alias = "client")]
pub struct NetClient {
    pub(crate) client: Client,
    pub(crate) serial: Serial,
    pub(crate) state: ClientState,
}

/// What the binding keeps for one client.
#[derive(Default)]
pub(crate) struct ClientState {
    pub is_handling_notices: bool,
    /// The revision of the app's protocol that the client was last given.
    pub revision: u64,
    /// How many components the app had registered at `revision`.
    pub component_count: usize,
    /// How many provisional entities have been put in the world.
    pub provisional_spawns: u64,
    /// The despawned entities that may still be drawn.
    pub pending_despawns: Vec<NetId>,
    /// The empty entities that await their `Spawned` notices, so that others can already point at them.
    pub reserved: EntityHashMap<NetId>,
    /// The entities that were spawned whole during the present run of notices.
    pub just_spawned: HashSet<NetId>,
    /// The entities whose children are to be put in the server's order.
    pub unsorted_parents: BTreeSet<Entity>,
    /// The engine's entity for resources and states, once it has arrived.
    pub globals: Option<NetId>,
    pub verdict_callbacks: BTreeMap<ActionId, VerdictCallback>,
}

impl NetClient {
    /// Wraps a client that was made from the app's [`protocol`](crate::ReplicateApp::protocol).
    pub fn new(client: Client) -> Self {
        Self { client, serial: Serial::default(), state: ClientState::default() }
    }
}

impl Deref for NetClient {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for NetClient {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}
