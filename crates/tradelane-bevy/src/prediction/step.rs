//! Prediction by a component's own step function, on both sides.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;
use tradelane::Predicted;

use super::controls::Controls;
use super::errors::log_predict_error;
use super::simulate::Simulated;
use crate::base::entities::NetEntity;
use crate::base::markers::{Owned, Provisional, Replicated};
use crate::client::drawn::Drawable;
use crate::endpoint::client::NetClient;
use crate::endpoint::server::NetServer;
use crate::server::errors::log_entity_error;

/// What predicted components read when they step.
#[derive(Resource)]
pub struct StepContext<C: Send + Sync + 'static>(pub C);

pub(crate) fn step_on_server<T: Drawable + Predicted<Context: Sized + Send + Sync>>(
    mut server: ResMut<NetServer>,
    context: Res<StepContext<T::Context>>,
    mut bodies: Query<(&NetEntity, &mut T), With<Replicated>>,
) {
    for (entity, mut body) in &mut bodies {
        log_entity_error(entity, server.step(entity.0, &mut *body, &context.0));
    }
}

type Body<T> = (&'static NetEntity, &'static mut T, Has<Controls<<T as Predicted>::Input>>);
type OwnedOrProvisional = Or<(With<Owned>, With<Provisional>)>;

pub(crate) fn step_on_client<T: Drawable + Predicted<Input: Send + Sync, Context: Sized + Send + Sync>>(
    mut client: ResMut<NetClient>,
    server: Option<Res<NetServer>>,
    context: Res<StepContext<T::Context>>,
    mut bodies: Query<Body<T>, OwnedOrProvisional>,
) {
    for id in client.host_provisionals.keys().copied().collect::<Vec<_>>() {
        log_predict_error(id, client.predict::<T>(id, &context.0));
    }
    for (&NetEntity(id), mut body, has_controls) in &mut bodies {
        if !(has_controls || size_of::<T::Input>() == 0 || id.is_provisional()) {
            client.untrack::<T>(id);
            continue;
        }
        log_predict_error(id, client.predict::<T>(id, &context.0));
        // A listen server's host has the real body, a tick or two away.
        if server.is_none() {
            client.predicted_into(id, &mut *body);
        }
    }
}

type Candidate<T> = (With<T>, Or<(OwnedOrProvisional, With<Simulated>)>);

/// Puts predicted values back over the values that the server just sent. Restores the server's value once a body is no
/// longer predicted.
pub(crate) fn show_predicted<T: Drawable>(
    client: Res<NetClient>,
    candidates: Query<Entity, Candidate<T>>,
    mut bodies: Query<(&NetEntity, &mut T)>,
    mut shown: Local<BTreeSet<Entity>>,
) {
    let earlier = std::mem::take(&mut *shown);
    for entity in earlier.iter().copied().chain(candidates.iter().filter(|entity| !earlier.contains(entity))) {
        let Ok((&NetEntity(id), mut body)) = bodies.get_mut(entity) else { continue };
        if client.predicted_into(id, body.bypass_change_detection()) {
            body.set_changed();
            shown.insert(entity);
        } else if earlier.contains(&entity) {
            client.get_into(id, &mut *body);
        }
    }
}
