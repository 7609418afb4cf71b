//! The server's own inputs.

use bevy_ecs::prelude::*;
use tradelane::Replicate;

use super::controls::assert_is_input;
use crate::base::compat::OnRemove;
use crate::base::entities::{NetEntities, NetEntity};
use crate::base::markers::Replicated;
use crate::endpoint::server::NetServer;
use crate::server::errors::log_entity_error;

/// On the server, a body's input in place of any owner's [`Controls`](crate::Controls): for a creature, a patrol or an
/// autopilot. Write the input in [`NetTick`](crate::NetTick) before [`NetSystems::Step`](crate::NetSystems::Step), and
/// remove the component to hand the body back. Presses are taken as those of `Controls` are. See
/// [`Server::drive`](tradelane::Server::drive).
///
/// # Panics
/// Inserting this component panics unless `I` is a registered input.
#[derive(Component, Clone, Debug, Default)]
#[component(on_add = assert_is_input::<I>)]
#[doc(alias = "AI", alias = "bot", alias = "NPC", alias = "server input")]
pub struct Drive<I: Send + Sync + 'static>(pub I);

/// Hands a body back to its owner. This is an observer because the next tick would miss a removal during a pause.
pub(crate) fn release<I: Send + Sync + 'static>(
    removed: OnRemove<Drive<I>>,
    server: Option<ResMut<NetServer>>,
    entities: Res<NetEntities>,
) {
    if let Some((mut server, id)) = server.zip(entities.id(removed.entity)) {
        server.release(id);
    }
}

pub(crate) fn submit_input<I: Replicate + Default + Send + Sync>(
    mut server: ResMut<NetServer>,
    mut bodies: Query<(&NetEntity, &mut Drive<I>), With<Replicated>>,
) {
    for (entity, mut drive) in &mut bodies {
        log_entity_error(entity, server.take_drive(entity.0, &mut drive.bypass_change_detection().0));
    }
}
