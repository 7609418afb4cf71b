//! Writing the server's changed components to the engine.

use std::any::type_name;
use std::collections::BTreeSet;

use bevy_ecs::prelude::*;
use tradelane::{EntityError, NetId, Server};

use super::changes::Changes;
use super::committed::Committed;
use super::errors::log_entity_error;
use super::references::References;
use crate::base::entities::{NetEntities, NetEntity};
use crate::base::mapping::{Direct, Mapping};
use crate::base::parent::Parent;
use crate::endpoint::server::NetServer;

/// Sets or removes an entity's copy of a `T` in the engine.
pub(crate) trait Writer<T>:
    Fn(&mut Server, NetId, Option<&T>) -> Result<(), EntityError> + Copy + Send + Sync
{
}

impl<T, F: Fn(&mut Server, NetId, Option<&T>) -> Result<(), EntityError> + Copy + Send + Sync> Writer<T> for F {}

#[inline]
pub(crate) fn write<M: Mapping>(
    server: &mut Server,
    id: NetId,
    value: Option<&M::Component>,
) -> Result<(), EntityError> {
    let Some(value) = value else { return server.remove::<M::Wire>(id) };
    M::read(value, |wire| server.set(id, wire)).unwrap_or_else(|cause| {
        tracing::error!("a change to `{}` of entity {id} is not replicated: {cause}", type_name::<M::Component>());
        Ok(())
    })
}

/// Writes the engine's `Parent` from `ChildOf`. A server's world has no `Parent` components.
pub(crate) fn write_parent(server: &mut Server, id: NetId, child_of: Option<&ChildOf>) -> Result<(), EntityError> {
    write::<Direct<Parent>>(server, id, child_of.map(|child_of| Parent(Some(child_of.parent()))).as_ref())
}

/// Whether a later change to another entity may let the same write succeed.
fn depends_on_others(cause: &EntityError) -> bool {
    matches!(cause, EntityError::AttachmentCycle { .. } | EntityError::ChainTooLong)
}

type IfPredicted<'w, T> = Option<ResMut<'w, Committed<T>>>;

/// The system that writes each changed `T`.
pub(crate) fn system<T: Component>(
    write: impl Writer<T>,
) -> impl FnMut(ResMut<NetServer>, Res<NetEntities>, Changes<T>, IfPredicted<T>) {
    let (mut references, mut refused) = (References::default(), BTreeSet::new());
    move |server, entities, mut changes, mut committed| {
        let server: &mut Server = server.into_inner();
        entities.unlinked.iter().for_each(|&(_, entity)| references.forget(entity));
        // A field that points at an entity with a new id has changed for the engine, though not for Bevy.
        let outdated = references.pointing_at(changes.newly_replicated());
        let (mut recorder, mut newly_refused) = (references.record(), BTreeSet::new());
        let mut write = |server: &mut Server, entity, id: &NetEntity, value: Option<&T>| {
            let outcome = write(server, id.0, value);
            recorder.written(entity);
            outcome
        };
        let mut first_try =
            |server: &mut Server, entity, id: &NetEntity, value: Option<&T>| match write(server, entity, id, value) {
                Err(cause) if depends_on_others(&cause) => _ = newly_refused.insert(entity),
                outcome => log_entity_error(id, outcome),
            };
        for entity in outdated {
            changes.get(entity).inspect(|(id, value)| first_try(server, entity, id, Some(value)));
        }
        if let Some(committed) = &mut committed {
            // An entity with a new id was committed under its old one, if at all.
            changes.newly_replicated().iter().for_each(|&entity| committed.forget(entity));
            let is_known = |entity, changed| committed.contains(entity, changed);
            changes.for_each_with(server, is_known, Server::prefetch_for_writes, first_try);
        } else {
            changes.for_each_with(server, |_, _| false, Server::prefetch_for_writes, first_try);
        }

        refused.extend(&newly_refused);
        refused.retain(|&entity| {
            let Some((id, value)) = changes.get(entity) else { return false };
            let Err(cause) = write(server, entity, id, Some(value)) else { return false };
            let may_succeed = depends_on_others(&cause);
            if newly_refused.contains(&entity) {
                log_entity_error(id, Err(cause));
            }
            may_succeed
        });
    }
}
