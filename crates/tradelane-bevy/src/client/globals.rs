//! Copying the server's resources and states into a client's world, and putting the app's own back afterwards.

use bevy_ecs::prelude::*;
use bevy_state::state::{FreelyMutableState, NextState, State};
use tradelane::{NetId, Replicate};

use super::components;
use crate::base::compat::PendingIfDifferent;
use crate::base::mapping::Mapping;
use crate::endpoint::client::NetClient;

/// The app's own `T`, if it had one, from before the server's took its place.
#[derive(Resource)]
struct Own<T: Send + Sync + 'static>(Option<T>);

/// In Bevy a resource is a component of an entity of its own, which stays when the resource is removed.
fn resource_entity<T: Component>(world: &World) -> Option<Entity> {
    world.resource_entities().get(world.component_id::<T>()?)
}

fn insert_resource<T: Component>(world: &mut World, value: T) {
    match resource_entity::<T>(world) {
        Some(entity) => _ = world.entity_mut(entity).insert(value),
        None => _ = world.spawn(value),
    }
}

fn take_resource<T: Component>(world: &mut World) -> Option<T> {
    resource_entity::<T>(world).and_then(|entity| world.entity_mut(entity).take())
}

pub(crate) fn mirror_resource<M: Mapping>(world: &mut World, id: NetId) {
    if !world.contains_resource::<Own<M::Component>>() {
        let own = take_resource::<M::Component>(world);
        world.insert_resource(Own(own));
    }
    match resource_entity::<M::Component>(world) {
        Some(entity) => components::mirror::<M>(world, id, entity),
        None => match components::read::<M>(world, id) {
            Ok(value) => value.into_iter().for_each(|value| insert_resource(world, value)),
            Err(cause) => components::end_for_bad_data(world, cause),
        },
    }
}

pub(crate) fn restore_resource<T: Component>(world: &mut World) {
    match world.remove_resource::<Own<T>>() {
        Some(Own(Some(own))) => insert_resource(world, own),
        Some(Own(None)) => drop(take_resource::<T>(world)),
        None => {}
    }
}

/// Notes the state to go back to on leaving, unless one is noted already.
pub(crate) fn note_own_state<S: FreelyMutableState>(world: &mut World) {
    if !world.contains_resource::<Own<S>>() {
        // Leaving one game for another sets a state that the app has not entered yet.
        let own = match world.get_resource::<NextState<S>>() {
            Some(PendingIfDifferent(next)) => Some(next.clone()),
            _ => world.get_resource::<State<S>>().map(|state| state.get().clone()),
        };
        world.insert_resource(Own(own));
    }
}

fn set_state<S: FreelyMutableState>(world: &mut World, state: Option<S>) {
    if let Some((mut next, state)) = world.get_resource_mut::<NextState<S>>().zip(state) {
        *next = PendingIfDifferent(state);
    }
}

pub(crate) fn mirror_state<S: FreelyMutableState + Replicate>(world: &mut World, id: NetId) {
    note_own_state::<S>(world);
    set_state(world, world.resource::<NetClient>().build::<S>(id));
}

pub(crate) fn restore_state<S: FreelyMutableState>(world: &mut World) {
    let own = world.remove_resource::<Own<S>>();
    set_state(world, own.and_then(|own| own.0));
}
