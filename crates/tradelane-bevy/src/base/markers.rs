//! Marker components for an entity's replication status.

use bevy_ecs::prelude::*;
use tradelane::NetId;

/// Sends an entity, with its registered components, to clients. Removing this marker despawns the clients' copies, and
/// hides the entity's descendants until the marker is inserted again.
#[derive(Component, Clone, Copy, Debug, Default)]
#[doc(alias = "replication", alias = "networked")]
pub struct Replicated;

/// Sends a [`Replicated`] entity once more, to the players who see it, after which each machine's copy is independent.
/// The server's copy loses both markers, which hides any replicated descendants that remain.
#[derive(Component, Clone, Copy, Debug, Default)]
#[require(Replicated)]
#[doc(alias = "tear off")]
pub struct TearAway;

/// On a client, marks the entities that its player owns.
#[derive(Component, Clone, Copy, Debug)]
#[doc(alias = "ownership", alias = "local player")]
pub struct Owned;

/// On a client, marks an entity that a pending action has spawned. At the verdict the entity is despawned, or else
/// loses this marker and becomes the copy of the server's entity, with the server's
/// [`NetEntity`](crate::NetEntity).
#[derive(Component, Clone, Copy, Debug)]
#[doc(alias = "predicted spawn", alias = "prespawn")]
pub struct Provisional;

/// On a client, marks an entity that the server has despawned or hidden, and that stays until its last moment has
/// been [`Drawn`](crate::Drawn).
#[derive(Component, Clone, Copy, Debug)]
pub struct Departed;

/// Marks an entity between the engine's `Appeared` and `Vanished` notices. A host's entity may lose its `NetEntity`
/// before it vanishes, so the id is here too.
#[derive(Component, PartialEq)]
pub(crate) struct Appeared(pub NetId);

/// On a client, marks each entity that came from the server, so that leaving can despawn it.
#[derive(Component)]
pub(crate) struct Replica;

/// Has a client simulate an entity that the player does not own, such as a crate to push. A host draws such an entity with no
/// lag, and a headless server ignores the marker.
#[derive(Component, Clone, Copy, Debug, Default)]
#[doc(alias = "prediction", alias = "rollback")]
pub struct Predict;
