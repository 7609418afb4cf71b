//! Prediction by a component's own step function, on both sides.

use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::prelude::*;
use tradelane::{NetId, Predicted};

use super::controls::Controls;
use super::errors::log_predict_error;
use super::simulate::Simulated;
use crate::base::entities::NetEntity;
use crate::base::mapping::{Blended, Drawable};
use crate::base::markers::{Owned, Provisional, Replicated};
use crate::endpoint::client::NetClient;
use crate::endpoint::server::NetServer;
use crate::server::committed::Committed;
use crate::server::errors::log_entity_error;

/// What predicted components read when they step.
#[derive(Resource)]
pub struct StepContext<C: Send + Sync + 'static>(pub C);

pub(crate) fn step_on_server<T: Drawable + Predicted<Context: Sized + Send + Sync>>(
    (mut server, mut committed): (ResMut<NetServer>, ResMut<Committed<T>>),
    context: Res<StepContext<T::Context>>,
    mut bodies: Query<(Entity, &NetEntity, &mut T), With<Replicated>>,
    mut ids: Local<Vec<NetId>>,
) {
    /// So many bodies are prefetched together, so that their waits for memory overlap.
    const BATCH: usize = 16;
    ids.clear();
    ids.extend(bodies.iter().map(|(_, id, _)| id.0));
    let mut committed = committed.recorder::<T>(&server);
    for (place, (entity, id, mut body)) in bodies.iter_mut().enumerate() {
        if place % BATCH == 0 {
            server.prefetch_for_writes(&ids[place..ids.len().min(place + BATCH)]);
        }
        let outcome = server.step(id.0, &mut *body, &context.0);
        log_entity_error(id, outcome.map(|()| committed(entity, body.last_changed())));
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
    (mut shown, mut earlier): (Local<EntityHashSet>, Local<EntityHashSet>),
) {
    earlier.clear();
    std::mem::swap(&mut *shown, &mut *earlier);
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
