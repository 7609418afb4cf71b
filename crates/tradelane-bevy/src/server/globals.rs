//! Writing the server's resources and states to the engine, as components of one entity that everyone sees.

use bevy_ecs::prelude::*;
use bevy_state::state::{State, StateTransitionEvent, States};
use tradelane::binding::Globals;
use tradelane::{EntityError, NetId, Replicate, Server};

use super::capture;
use super::changes::NewlyReplicated;
use crate::base::entered::Entered;
use crate::base::mapping::Mapping;
use crate::endpoint::serial::Serial;
use crate::endpoint::server::NetServer;

fn entity(server: &mut NetServer) -> Result<NetId, EntityError> {
    if let Some(id) = server.globals {
        return Ok(id);
    }
    let id = server.spawn()?;
    server.globals = Some(id);
    server.set(id, &Globals).map(|()| id)
}

/// The server that a value was last written to, and whether it existed then.
type Written = Option<(Serial, bool)>;

fn write<T>(
    server: &mut NetServer,
    (exists, has_changed): (bool, bool),
    written: &mut Written,
    write: impl FnOnce(&mut Server, NetId) -> Result<(), EntityError>,
) {
    let now = (server.serial, exists);
    if (written.replace(now) != Some(now) || has_changed)
        && let Err(cause) = entity(server).and_then(|id| write(server, id))
    {
        tracing::error!("a change to `{}` is not replicated: {cause}", std::any::type_name::<T>());
    }
}

/// A resource may point at an entity that has just got its id, so it is written again then.
pub(crate) fn capture_resource<M: Mapping>(
    (mut server, newly_replicated): (ResMut<NetServer>, Res<NewlyReplicated>),
    resource: Query<Ref<M::Component>>,
    mut written: Local<Written>,
) {
    let value = resource.iter().next();
    let has_changed = value.as_ref().is_some_and(Ref::is_changed) || !newly_replicated.0.is_empty();
    write::<M::Component>(&mut server, (value.is_some(), has_changed), &mut written, |server, id| {
        capture::write::<M>(server, id, value.as_deref())
    });
}

pub(crate) fn capture_state<S: States + Replicate>(
    mut server: ResMut<NetServer>,
    (state, mut transitions): (Option<Res<State<S>>>, MessageReader<StateTransitionEvent<S>>),
    (mut written, mut repeats): (Local<Written>, Local<u8>),
) {
    let is_repeat = |one: &&StateTransitionEvent<S>| one.allow_same_state_transitions && one.exited == one.entered;
    let has_repeated = transitions.read().filter(is_repeat).count() > 0;
    *repeats = repeats.wrapping_add(has_repeated.into());
    let has_changed = has_repeated || state.as_ref().is_some_and(Res::is_changed);
    write::<S>(&mut server, (state.is_some(), has_changed), &mut written, |server, id| match state.as_deref() {
        Some(state) => server.set(id, &Entered { state: state.get().clone(), repeats: *repeats }),
        None => server.remove::<Entered<S>>(id),
    });
}
