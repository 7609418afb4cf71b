//! Marking what a host gains and loses as `Owned`, with no lag.

use bevy_ecs::prelude::*;

use super::interest::{InterestState, Owner};
use crate::base::compat::OnInsert;
use crate::base::markers::Replicated;
use crate::endpoint::owned::{follow_server, server_of_host, set_owned};

/// Follows an [`Owner`] at once.
pub(crate) fn mark_if_given(given: OnInsert<Owner>, mut commands: Commands) {
    let entity = given.entity;
    commands.queue(move |world: &mut World| {
        if let (Some(server), Some(&Owner(owner)), Some(Replicated)) =
            (server_of_host(world), world.get(entity), world.get(entity))
        {
            set_owned(world, entity, server.is_host(owner));
        }
    });
}

/// Follows any other change, as of a parent, once the frame's audiences are known.
pub(crate) fn mark_synced(world: &mut World) {
    for entity in std::mem::take(&mut world.resource_mut::<InterestState>().synced) {
        follow_server(world, entity);
    }
}
