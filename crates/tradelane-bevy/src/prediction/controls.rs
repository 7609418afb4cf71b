//! A player's inputs, from the component that the game writes to the component that a tick reads.

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use tradelane::{Replicate, Simulation};

use super::errors::log_predict_error;
use crate::base::entities::NetEntity;
use crate::base::markers::{Owned, Replicated};
use crate::endpoint::client::NetClient;
use crate::endpoint::server::NetServer;
use crate::registry::{Registry, Role};
use crate::server::errors::log_entity_error;

/// The player's input for an [`Owned`] entity, on every tick until the input is changed. Write it in any schedule.
///
/// The binding takes each `#[replicate(press)]` field that is true, before each tick and at the end of each frame,
/// and **sets it back to false**. So each write of `true` is true for exactly one tick at any frame rate, whether
/// the game leaves it or writes `false` on the next frame. Several writes between two ticks count as one.
///
/// # Panics
/// Inserting this component panics unless `I` is a registered input.
#[derive(Component, Clone, Debug, Default)]
#[component(on_add = assert_is_input::<I>)]
#[doc(alias = "input", alias = "user command")]
pub struct Controls<I: Send + Sync + 'static>(pub I);

/// The input of the tick that [`Simulate`](crate::Simulate) is running, on both sides and in replays. Have the body
/// `#[require]` this component. The input is the default for a body without [`Controls`], and on a client for another
/// player's body unless the input is [relayed](crate::ReplicateApp::relay_input).
#[derive(Component, Clone, Debug, Default)]
pub struct TickInput<I: Send + Sync + 'static>(pub I);

/// Panics unless `I` is a registered input, as nothing would read an input of another type.
pub(crate) fn assert_is_input<I: 'static>(world: DeferredWorld, _: HookContext) {
    let name = std::any::type_name::<I>();
    assert!(
        world.get_resource::<Registry>().is_none_or(|registry| registry.has::<I>(Role::Controls)),
        "`{name}` is not an input: add `app.input::<{name}>()`, or `predict` a component that takes it"
    );
}

pub(crate) fn submit_input<I: Replicate + Default + Send + Sync>(
    mut client: ResMut<NetClient>,
    mut bodies: Query<(&NetEntity, &mut Controls<I>), With<Owned>>,
) {
    for (&NetEntity(id), mut controls) in &mut bodies {
        log_predict_error(id, client.take_input(id, &mut controls.bypass_change_detection().0));
    }
}

pub(crate) fn load_on_server<I: Replicate + Default + Send + Sync>(
    mut server: ResMut<NetServer>,
    mut bodies: Query<(&NetEntity, &mut TickInput<I>), With<Replicated>>,
) {
    for (&NetEntity(id), mut input) in &mut bodies {
        log_predict_error(id, server.input(id).map(|given| input.0 = given));
    }
}

type ControlFlags<I> = (Has<Owned>, Has<Controls<I>>);

pub(crate) fn load_on_client<I: Replicate + Default + Send + Sync>(
    mut client: ResMut<NetClient>,
    mut bodies: Query<(&NetEntity, &mut TickInput<I>, ControlFlags<I>)>,
) {
    for (&NetEntity(id), mut input, (is_owned, has_controls)) in &mut bodies {
        input.0 = I::default();
        // In a live tick, asking for an input also sends it.
        if !is_owned || has_controls || client.is_replay() {
            log_predict_error(id, client.input(id).map(|given| input.0 = given));
        }
    }
}

pub(crate) fn submit_host_input<I: Replicate + Default + Send + Sync>(
    mut server: ResMut<NetServer>,
    mut bodies: Query<(&NetEntity, &mut Controls<I>), With<Replicated>>,
) {
    for (entity, mut controls) in &mut bodies {
        log_entity_error(entity, server.take_host_input(entity.0, &mut controls.bypass_change_detection().0));
    }
}
