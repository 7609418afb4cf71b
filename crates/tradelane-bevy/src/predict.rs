//! Stepping predicted components on both sides.

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use tradelane::Predicted;

use crate::client::{NetClient, Owned};
use crate::entities::NetEntity;
use crate::server::{NetServer, Replicated, report};

/// On a client, the input for an [`Owned`] entity's `T`. While it is there, each tick is predicted
/// with it, and the entity's `T` is the predicted value instead of the server's.
#[derive(Component, Default)]
pub struct Controls<T: Predicted<Input: Send + Sync>>(pub T::Input);

/// What predicted components read when they step.
#[derive(Resource)]
pub struct StepContext<C: Send + Sync + 'static>(pub C);

pub(crate) fn step_on_server<T>(
    mut server: ResMut<NetServer>,
    context: Res<StepContext<T::Context>>,
    mut bodies: Query<(&NetEntity, &mut T), With<Replicated>>,
) where
    T: Component<Mutability = Mutable> + Predicted<Context: Sized + Send + Sync>,
{
    for (entity, mut body) in &mut bodies {
        report(entity, server.step(entity.0, &mut *body, &context.0));
    }
}

pub(crate) fn step_on_client<T>(
    mut client: ResMut<NetClient>,
    server: Option<Res<NetServer>>,
    context: Res<StepContext<T::Context>>,
    mut bodies: Query<(&NetEntity, &Controls<T>, &mut T), With<Owned>>,
) where
    T: Component<Mutability = Mutable> + Predicted<Input: Send + Sync, Context: Sized + Send + Sync> + Clone,
{
    for (entity, controls, mut body) in &mut bodies {
        if let Err(cause) =
            client.set_input(entity.0, &controls.0).and_then(|()| client.predict::<T>(entity.0, &context.0))
        {
            tracing::error!("entity {} is not predicted: {cause}", entity.0);
        }
        // A listen server's host has the real body, a tick or two away.
        client
            .predicted::<T>(entity.0)
            .filter(|_| server.is_none())
            .inspect(|predicted| T::clone_from(&mut body, predicted));
    }
}

/// Puts predicted values back over what the server just sent, and the server's back once a body is
/// no longer predicted.
pub(crate) fn show_predicted<T: Component<Mutability = Mutable> + Predicted + Clone>(
    client: Res<NetClient>,
    owned: Query<Entity, (With<T>, With<Owned>)>,
    mut bodies: Query<(&NetEntity, &mut T)>,
    mut shown: Local<Vec<Entity>>,
) {
    let others: Vec<_> = owned.iter().filter(|entity| !shown.contains(entity)).collect();
    let earlier = std::mem::take(&mut *shown);
    for entity in earlier.iter().copied().chain(others) {
        let Ok((&NetEntity(id), mut body)) = bodies.get_mut(entity) else { continue };
        if let Some(predicted) = client.predicted(id) {
            T::clone_from(&mut body, &predicted);
            shown.push(entity);
        } else if earlier.contains(&entity) {
            client.get_into(id, &mut *body);
        }
    }
}
