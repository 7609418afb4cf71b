//! The components and events of a player's entities.

use bevy_ecs::prelude::*;
use tradelane::{ClientId, Room};

use crate::base::markers::Replicated;

/// On the server only, the entity that stands for a player's connection. Observe its `Add` and `Remove` to learn of each
/// connection. Despawning the entity kicks the player.
#[derive(Component, Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Connection {
    /// The player.
    pub client: ClientId,
    /// The player's entity with [`PlayerInfo`](crate::PlayerInfo).
    pub info: Entity,
    /// The player's newest entity with [`PlayerCharacter`].
    pub character: Entity,
}

/// On the server, marks the replicated entity that a player is given on joining. Observe this marker's `Add` to give the entity
/// a body. The entity is despawned when the player leaves, unless the marker has been removed.
///
/// To respawn a player, spawn this marker with the player's [`Owner`](crate::Owner). That entity is then its character.
#[derive(Component, Clone, Copy, Debug, Default)]
#[require(Replicated)]
#[doc(alias = "pawn", alias = "avatar")]
pub struct PlayerCharacter;

/// On the server, marks a character whose player's connection is lost, while the player may still reconnect.
#[derive(Component, Clone, Copy, Debug)]
#[doc(alias = "disconnected", alias = "grace period")]
pub struct Lingering;

/// Triggered on the server when a player is back with the character that it had.
#[derive(EntityEvent, Debug)]
#[non_exhaustive]
#[doc(alias = "reconnect", alias = "resume")]
pub struct Rejoined {
    /// The character.
    pub entity: Entity,
    /// The player's new id, which has replaced its old one in every [`Owner`](crate::Owner) and [`Viewers`](crate::Viewers).
    pub client: ClientId,
}

/// Triggered on the server when a player has left for good. Its character is despawned after the observers' commands.
#[derive(EntityEvent, Debug)]
#[non_exhaustive]
pub struct Leaving {
    /// The character.
    pub entity: Entity,
}

/// On a [`Connection`], the replicated entities that the player sees from. The list starts with the character.
#[derive(Component, Clone, Debug, Default)]
#[doc(alias = "area of interest", alias = "interest management")]
pub struct Viewpoints(pub Vec<Entity>);

/// On a [`Connection`], the rooms that the player is in. The list starts empty.
#[derive(Component, Clone, Debug, Default)]
pub struct Rooms(pub Vec<Room>);
