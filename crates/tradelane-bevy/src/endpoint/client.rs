//! The resource that holds the engine's client.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use bevy_ecs::prelude::*;
use tradelane::{ActionError, ActionId, Client, NetId};

/// Triggers a pending action's [`Answered`](crate::Answered).
pub(crate) type VerdictCallback = Box<dyn FnOnce(&mut World, Result<(), ActionError>) + Send + Sync>;

/// Makes the app a client. Inserting another `NetClient` despawns the previous client's entities.
#[derive(Resource)]
#[doc(alias = "client")]
pub struct NetClient {
    client: Client,
    /// Whether the previous client's entities have been cleared away.
    pub(crate) is_initialized: bool,
    pub(crate) is_handling_notices: bool,
    /// The revision of the app's protocol that the client was last given.
    pub(crate) revision: u64,
    /// How many components the app had registered at `revision`.
    pub(crate) mirror_count: usize,
    /// How many provisional entities have been put in the world.
    pub(crate) provisional_spawns: u64,
    /// The despawned entities that may still be drawn.
    pub(crate) pending_despawns: Vec<NetId>,
    /// A host's provisional entities, which are not in its world, with the events that they have emitted. The client
    /// drops the server's copies of these events, so the events are deferred until the real entity arrives.
    pub(crate) host_provisionals: BTreeMap<NetId, Vec<tradelane::Event>>,
    pub(crate) verdict_callbacks: BTreeMap<ActionId, VerdictCallback>,
}

impl NetClient {
    /// Wraps a client that was made from the app's [`protocol`](crate::ReplicateApp::protocol).
    pub fn new(client: Client) -> Self {
        let (revision, mirror_count, provisional_spawns, pending_despawns, host_provisionals, verdict_callbacks) =
            Default::default();
        Self {
            client,
            is_initialized: false,
            is_handling_notices: false,
            revision,
            mirror_count,
            provisional_spawns,
            pending_despawns,
            host_provisionals,
            verdict_callbacks,
        }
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
