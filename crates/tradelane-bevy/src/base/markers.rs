//! Marker components for an entity's replication status.

use bevy_ecs::prelude::*;
use tradelane::NetId;

/// Sends an entity, with its registered components, to clients. Removing it despawns their copies, and
/// hides all that is below the entity until it is inserted again.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Replicated;

/// Sends a [`Replicated`] entity once more, to those who see it, after which each machine's copy is its
/// own. The server's loses both markers, which hides any replicated entity that stays below it.
#[derive(Component, Clone, Copy, Debug, Default)]
#[require(Replicated)]
pub struct TearAway;

/// On a client, marks the entities that are its own.
#[derive(Component, Clone, Copy, Debug)]
pub struct Owned;

/// On a client, marks an entity that a pending action has spawned. At the verdict it is despawned, or else loses
/// this marker and becomes the copy of the server's, under that one's [`NetEntity`].
#[derive(Component, Clone, Copy, Debug)]
pub struct Provisional;

/// On a client, marks an entity that the server has despawned or hidden, and that stays until its last moment has
/// been [`Drawn`](crate::Drawn).
#[derive(Component, Clone, Copy, Debug)]
pub struct Departed;

/// The entity has appeared and not vanished. A host's may lose its `NetEntity` before that, so the id is here too.
#[derive(Component, PartialEq)]
pub(crate) struct Appeared(pub NetId);
