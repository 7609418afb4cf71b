//! Prediction by a component's own step function, on both sides.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;
use tradelane::Predicted;

use super::controls::Controls;
use super::errors::log_predict_error;
use super::simulate::Simulated;
use crate::base::entities::NetEntity;
use crate::base::mapping::{Blended, Drawable};
use crate::base::markers::{Owned, Provisional, Replicated};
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
    context: Res<StepContext<T::Context>>,
    mut bodies: Query<Body<T>, OwnedOrProvisional>,
) {
    for (&NetEntity(id), mut body, has_controls) in &mut bodies {
        if !(has_controls || size_of::<T::Input>() == 0 || id.is_provisional()) {
            client.untrack::<T>(id);
            continue;
        }
        log_predict_error(id, client.predict::<T>(id, &context.0));
        client.predicted_into(id, &mut *body);
    }
}

type Candidate<T> = (With<T>, Or<(OwnedOrProvisional, With<Simulated>)>);

/// Puts predicted values back over the values that the server just sent. Restores the server's value once a body is no
/// longer predicted.
pub(crate) fn show_predicted<M: Blended>(
    client: Res<NetClient>,
    candidates: Query<Entity, Candidate<M::Component>>,
    mut bodies: Query<(&NetEntity, &mut M::Component)>,
    mut shown: Local<BTreeSet<Entity>>,
) {
    let earlier = std::mem::take(&mut *shown);
    for entity in earlier.iter().copied().chain(candidates.iter().filter(|entity| !earlier.contains(entity))) {
        let Ok((&NetEntity(id), mut body)) = bodies.get_mut(entity) else { continue };
        if M::edit(body.bypass_change_detection(), |wire| client.predicted_into(id, wire)) {
            body.set_changed();
            shown.insert(entity);
        } else if earlier.contains(&entity) {
            M::edit(&mut body, |wire| client.get_into(id, wire));
        }
    }
}
