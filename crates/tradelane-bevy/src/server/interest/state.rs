//! What interest management remembers from one frame to the next.

use bevy_ecs::entity::{EntityHashMap, EntityHashSet};
use bevy_ecs::prelude::*;
use tradelane::NetId;

use super::chain::{Ancestors, Settings};

/// What the engine was last told of an entity. Only differences from the record are applied, which leaves alone what
/// the game has told the engine directly.
#[derive(Default)]
pub(super) struct Record {
    /// `None` until the first sync. An entity that is replicated again has a new id, and starts afresh.
    pub id: Option<NetId>,
    pub applied: Settings,
    pub is_hidden: bool,
    pub ancestors: Ancestors,
}

#[derive(Resource, Default)]
pub(crate) struct InterestState {
    /// The entities whose audiences the next sync resolves again.
    pub(super) dirty: Vec<Entity>,
    /// An entity that has never had a setting has no record.
    pub(super) records: EntityHashMap<Record>,
    /// The entities that name a player who is not in the game.
    pub(super) awaiting_players: EntityHashSet,
    /// On a listen server, the entities whose owners may have changed in this frame.
    pub synced: Vec<Entity>,
}

impl InterestState {
    pub fn on_joined(&mut self) {
        self.dirty.extend(self.awaiting_players.drain());
    }
}
