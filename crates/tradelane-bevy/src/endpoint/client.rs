//! The resource that holds the engine's client.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use bevy_ecs::prelude::*;
use tradelane::{ActionError, ActionId, Client, NetId};

/// Triggers a pending action's [`Answered`](crate::Answered).
pub(crate) type Answer = Box<dyn FnOnce(&mut World, Result<(), ActionError>) + Send + Sync>;

/// Makes the app a client. Inserting another one despawns the entities of the last.
#[derive(Resource)]
pub struct NetClient {
    client: Client,
    pub(crate) is_adopted: bool,
    pub(crate) is_draining: bool,
    /// Of the app's protocol, when the client was last given it.
    pub(crate) revision: u64,
    /// How many of the app's components had been registered then.
    pub(crate) mirrored: usize,
    /// How many provisional entities have been put in the world.
    pub(crate) provisional_spawns: u64,
    /// The despawned entities that may still be drawn.
    pub(crate) leaving: Vec<NetId>,
    /// On a host, the provisional entities, which are not in its world, with the events that they have emitted. The
    /// client drops the server's copies of those, so they wait for the real entity.
    pub(crate) unshown: BTreeMap<NetId, Vec<tradelane::Event>>,
    pub(crate) answers: BTreeMap<ActionId, Answer>,
}

impl NetClient {
    /// Wraps a client that was made from the app's [`protocol`](crate::ReplicateApp::protocol).
    pub fn new(client: Client) -> Self {
        let (revision, mirrored, provisional_spawns, leaving, unshown, answers) = Default::default();
        Self {
            client,
            is_adopted: false,
            is_draining: false,
            revision,
            mirrored,
            provisional_spawns,
            leaving,
            unshown,
            answers,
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
