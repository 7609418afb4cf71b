//! Copying the server's resources and states into a client's world, and putting the app's own back afterwards.

use bevy_ecs::prelude::*;
use bevy_state::state::{FreelyMutableState, NextState, State, States};
use tradelane::{NetId, Replicate};

use super::components;
use crate::base::compat::PendingIfDifferent;
use crate::base::entered::Entered;
use crate::base::mapping::Mapping;
use crate::endpoint::client::NetClient;
use crate::endpoint::serial::Serial;
use crate::registry::Registry;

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

/// What a game in progress keeps of the state `S`.
#[derive(Resource)]
struct StateInGame<S: States> {
    /// The state to go back to on leaving.
    own: Option<S>,
    /// Whether the app has gone back, and is about to start another game.
    is_between_games: bool,
    /// The server's count of repeats, and the client that was told it.
    repeats: Option<(Serial, u8)>,
}

/// Notes the state to go back to on leaving, unless one is noted already.
pub(crate) fn note_own_state<S: FreelyMutableState>(world: &mut World) {
    // A game that replaces its client by a server has set a state that the app has not entered yet.
    let own = match world.get_resource::<NextState<S>>() {
        Some(PendingIfDifferent(next)) => Some(next.clone()),
        _ => world.get_resource::<State<S>>().map(|state| state.get().clone()),
    };
    world
        .get_resource_or_insert_with(|| StateInGame { own, is_between_games: false, repeats: None })
        .is_between_games = false;
}

pub(crate) fn mirror_state<S: FreelyMutableState + Replicate>(world: &mut World, id: NetId) {
    note_own_state::<S>(world);
    let client = world.resource::<NetClient>();
    let (serial, Some(Entered { state, repeats })) = (client.serial, client.build::<Entered<S>>(id)) else { return };
    let before = world.resource_mut::<StateInGame<S>>().repeats.replace((serial, repeats));
    if let Some(mut next) = world.get_resource_mut::<NextState<S>>() {
        let is_repeat = before.is_some_and(|before| before.0 == serial && before.1 != repeats)
            || matches!(&*next, NextState::Pending(pending) if *pending == state);
        *next = if is_repeat { NextState::Pending(state) } else { PendingIfDifferent(state) };
    }
}

/// Goes back to the app's own state, unless the game has set another.
pub(crate) fn begin_leaving_state<S: FreelyMutableState>(world: &mut World, starts_another: bool) {
    let Some(in_game) = world.remove_resource::<StateInGame<S>>() else { return };
    if let Some((mut next, own)) = world.get_resource_mut::<NextState<S>>().zip(in_game.own.clone())
        && matches!(*next, NextState::Unchanged)
    {
        *next = PendingIfDifferent(own);
    }
    if starts_another {
        world.insert_resource(StateInGame { is_between_games: true, ..in_game });
    }
}

pub(crate) fn restore_state<S: FreelyMutableState>(world: &mut World) {
    if world.get_resource::<StateInGame<S>>().is_some_and(|in_game| !in_game.is_between_games) {
        begin_leaving_state::<S>(world, false);
    }
}

/// Makes every resource and state the server's. A resource that the server lacks has no notice of its own.
pub(crate) fn mirror_all(world: &mut World, id: NetId) {
    for (_, fns) in world.resource::<Registry>().globals.clone() {
        (fns.mirror)(world, id);
    }
}
