//! The components that say who owns and sees an entity. They take effect before the entity is first sent.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;
use tradelane::{ClientId, Hertz, Room, Visibility};

/// Gives an entity to a player. The component stays when the player leaves, for the game to find what was theirs.
///
/// The entity still inherits its visibility, viewers, room and position from its ancestors.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[doc(alias = "authority", alias = "ownership")]
pub struct Owner(pub ClientId);

/// Gives an entity to another, as an item to a chest. Without this, an entity belongs to its `ChildOf` parent.
///
/// An entity that is not replicated passes on its owner, viewers and room, but never makes what it owns public.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct OwnedBy(pub Entity);

/// Who sees an entity. For a range, register a position with [`place_by`](crate::ReplicateApp::place_by).
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[doc(alias = "interest management", alias = "relevance", alias = "relevancy", alias = "area of interest")]
pub struct NetVisibility(pub Visibility);

/// The players who view an entity and everything that the entity owns, such as the players with a chest open.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq)]
#[doc(alias = "interest management", alias = "observers")]
pub struct Viewers(pub BTreeSet<ClientId>);

/// Hides an entity from players whose [`Rooms`](crate::Rooms) lack this room.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[doc(alias = "interest management", alias = "instance")]
pub struct InRoom(pub Room);

/// See [`Server::set_send_rate`](tradelane::Server::set_send_rate).
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[doc(alias = "update frequency")]
pub struct SendRate(pub Hertz);

/// See [`Server::set_importance`](tradelane::Server::set_importance).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[doc(alias = "priority")]
pub struct Importance(pub f32);
