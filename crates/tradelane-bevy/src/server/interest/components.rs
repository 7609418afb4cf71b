//! The components that say who owns and sees an entity. They take effect before the entity is first sent.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;
use tradelane::{ClientId, Hertz, Room, Visibility};

/// Gives an entity to a player. It stays when the player leaves, for the game to find what was theirs.
///
/// The entity still inherits its visibility, viewers, room and place from what is above it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner(pub ClientId);

/// Gives an entity to another, as an item to a chest. Without this, an entity belongs to its `ChildOf` parent.
///
/// An entity that is not replicated passes on its owner, viewers and room, but never makes what it owns public.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct OwnedBy(pub Entity);

/// Who sees an entity. For a range, register a position with [`place_by`](crate::ReplicateApp::place_by).
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
pub struct NetVisibility(pub Visibility);

/// The players who view an entity and all that it owns, such as those with a chest open.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq)]
pub struct Viewers(pub BTreeSet<ClientId>);

/// Hides an entity from players whose [`Rooms`](crate::Rooms) lack this one.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct InRoom(pub Room);

/// See [`Server::set_send_rate`](tradelane::Server::set_send_rate).
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct SendRate(pub Hertz);

/// See [`Server::set_importance`](tradelane::Server::set_importance).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Importance(pub f32);
