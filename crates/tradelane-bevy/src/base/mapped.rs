//! Entity mapping: replicated fields that point at entities.

use std::cell::RefCell;

use bevy_ecs::prelude::*;
use tradelane::Adapter;
use tradelane::binding::{Handle, HandleRef};

use super::entities::handle;

/// Maps an `Entity` field to the same entity on each machine: `#[replicate(with = Mapped)]`.
///
/// Where the target is not replicated, an `Option<Entity>` is `None`, and an `Entity` is `Entity::PLACEHOLDER`, also
/// within a `Vec`. The field changes by itself as the target comes and goes.
#[doc(alias = "entity mapping", alias = "MapEntities", alias = "entity reference")]
pub struct Mapped;

impl Adapter<Option<Entity>> for Mapped {
    type Wire = HandleRef;

    fn to_wire(entity: &Option<Entity>) -> HandleRef {
        let target = entity.filter(|&entity| entity != Entity::PLACEHOLDER);
        TARGETS.with_borrow_mut(|targets| targets.iter_mut().for_each(|targets| targets.extend(target)));
        HandleRef(target.map(handle))
    }

    fn from_wire(HandleRef(handle): HandleRef) -> Option<Entity> {
        handle.and_then(|Handle(bits)| Entity::try_from_bits(bits))
    }
}

impl Adapter<Entity> for Mapped {
    type Wire = HandleRef;

    fn to_wire(entity: &Entity) -> HandleRef {
        Self::to_wire(&Some(*entity))
    }

    fn from_wire(handle: HandleRef) -> Entity {
        <Self as Adapter<Option<Entity>>>::from_wire(handle).unwrap_or(Entity::PLACEHOLDER)
    }
}

impl Adapter<Vec<Entity>> for Mapped {
    type Wire = Vec<HandleRef>;

    fn to_wire(entities: &Vec<Entity>) -> Vec<HandleRef> {
        entities.iter().map(<Self as Adapter<Entity>>::to_wire).collect()
    }

    fn from_wire(handles: Vec<HandleRef>) -> Vec<Entity> {
        handles.into_iter().map(<Self as Adapter<Entity>>::from_wire).collect()
    }
}

thread_local! {
    /// The targets that [`Mapped`] has been given, while the server records references. This is a thread-local because
    /// an adapter is passed no context.
    pub(crate) static TARGETS: RefCell<Option<Vec<Entity>>> = const { RefCell::new(None) };
}
