//! The component in which `ChildOf` is replicated.

use bevy_ecs::prelude::*;
use tradelane::Replicate;

use super::mapped::Mapped;

/// On the wire it is the engine's `Parent`.
#[derive(Component, Replicate, Default)]
pub(crate) struct Parent(#[replicate(with = Mapped)] pub Option<Entity>);
