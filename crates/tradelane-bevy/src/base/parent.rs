//! The component in which `ChildOf` is replicated.

use bevy_ecs::prelude::*;
use tradelane::Replicate;

use super::mapped::Mapped;

/// An entity's `ChildOf` parent. The name must match the engine's `Parent`, which is the same component on the wire.
#[derive(Component, Replicate, Default)]
pub(crate) struct Parent(#[replicate(with = Mapped)] pub Option<Entity>);
