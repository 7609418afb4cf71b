//! Copying the engine's state into a client's world.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};
use tradelane::{ActionError, ActionId, Client, ClientNotice, Correction, NetId, Replicate};

use crate::acting::Answer;
use crate::entities::{NetEntities, NetEntity};
use crate::events::{Source, Triggers};
use crate::hierarchy::{self, Parent};
use crate::mode::NetMode;
use crate::presence::{self, bound, bound_in, find};
use crate::registry::Registry;

/// Makes the app a client. Inserting another one despawns the entities of the last.
#[derive(Resource)]
pub struct NetClient {
    client: Client,
    is_adopted: bool,
    is_draining: bool,
    /// The despawned entities that may still be drawn.
    pub(crate) leaving: Vec<NetId>,
    /// On a host, the provisional entities, which are not in its world, with the events that they have emitted. The
    /// server does not send it those, so they wait for the real entity.
    pub(crate) unshown: BTreeMap<NetId, Vec<tradelane::Event>>,
    pub(crate) answers: BTreeMap<ActionId, Answer>,
}

impl NetClient {
    /// Wraps a client whose protocol has all of the app's types.
    pub fn new(client: Client) -> Self {
        let (leaving, unshown, answers) = Default::default();
        Self { client, is_adopted: false, is_draining: false, leaving, unshown, answers }
    }
}

impl Deref for NetClient {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for NetClient {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}

/// On a client, marks the entities that are its own.
#[derive(Component, Clone, Copy, Debug)]
pub struct Owned;

/// A notice from the client that the binding does not deal with itself, such as that it joined.
#[derive(Message, Debug)]
pub struct ClientMessage(pub ClientNotice);

/// Triggered on a client when a prediction was wrong, before it is replayed.
#[derive(EntityEvent, Debug)]
#[non_exhaustive]
pub struct Corrected {
    /// What was predicted.
    pub entity: Entity,
    /// The tick, the field and the errors.
    pub correction: Correction,
}

/// Makes the entity's `T` equal to the engine's, if both have one. It runs no observers.
pub(crate) fn overwrite<T: Component<Mutability = Mutable> + Replicate>(
    world: &mut World,
    client: &Client,
    id: NetId,
    entity: Entity,
) -> bool {
    world.get_mut::<T>(entity).is_some_and(|mut value| client.get_into(id, &mut *value))
}

/// Likewise, adding or removing it as need be.
pub(crate) fn mirror<T: Component<Mutability = Mutable> + Replicate + Default>(
    world: &mut World,
    id: NetId,
    entity: Entity,
) {
    let has_one = world.get::<T>(entity).is_some();
    if has_one && world.resource_scope(|world, client: Mut<NetClient>| overwrite::<T>(world, &client, id, entity)) {
        return;
    }
    // The client is back in the world by now, for the game's observers.
    match world.resource::<NetClient>().get::<T>(id) {
        Some(value) => world.entity_mut(entity).insert(value),
        None => world.entity_mut(entity).remove::<T>(),
    };
}

/// Proposes the game's changes to `from = owner` fields.
pub(crate) fn capture<T: Component + Replicate>(
    mut client: ResMut<NetClient>,
    written: Query<(&NetEntity, Ref<T>), With<Owned>>,
) {
    if !client.can_write::<T>() {
        return;
    }
    for (entity, value) in written.iter().filter(|(_, value)| value.is_changed()) {
        client
            .set(entity.0, &*value)
            .unwrap_or_else(|cause| tracing::debug!("a write to entity {} is not sent: {cause}", entity.0));
    }
}

pub(crate) fn receive(world: &mut World) {
    let (now, is_remote) = (world.resource::<Time<Real>>().elapsed(), NetMode::of(world) == NetMode::Client);
    if !std::mem::replace(&mut world.resource_mut::<NetClient>().is_adopted, true) {
        presence::reset(world, is_remote);
    }
    world.resource_mut::<NetClient>().receive(now);
    drain(world);
}

/// Deals with all notices. When an observer's action calls it from within, the outer call goes on with them.
pub(crate) fn drain(world: &mut World) {
    let is_remote = NetMode::of(world) == NetMode::Client;
    if world.get_resource_mut::<NetClient>().is_none_or(|mut client| std::mem::replace(&mut client.is_draining, true)) {
        return;
    }
    while let Some(notice) = world.get_resource_mut::<NetClient>().and_then(|mut client| client.poll()) {
        let other = match notice {
            ClientNotice::Changed { .. } if is_remote => {
                world.resource_scope(|world, mut client: Mut<NetClient>| overwrite_run(notice, &mut client, world))
            }
            other => Some(other),
        };
        other.into_iter().for_each(|notice| apply(notice, is_remote, world));
        world.flush();
    }
    presence::sweep(world, is_remote);
    if let Some(mut client) = world.get_resource_mut::<NetClient>() {
        client.is_draining = false;
    }
    if is_remote {
        world.resource_mut::<NetEntities>().unlinked.clear();
    }
}

/// Deals with notices for as long as they are plain changes, as most are, and returns the first that is not.
/// Taking the client out of the world costs more than a change does, so it is done once for the run.
fn overwrite_run(first: ClientNotice, client: &mut Client, world: &mut World) -> Option<ClientNotice> {
    let (mut notice, mut last) = (first, None);
    while let ClientNotice::Changed { entity, component } = notice
        && !component.is::<Parent>()
    {
        if last.is_none_or(|(kind, _)| kind != component) {
            last = world.resource::<Registry>().components.get(&component).map(|&handlers| (component, handlers));
        }
        let Some(((_, handlers), copy)) = last.zip(bound_in(client, entity)) else { break };
        if !(handlers.overwrite)(world, client, entity, copy) {
            break;
        }
        notice = client.poll()?;
    }
    Some(notice)
}

/// A listen server's host shares the server's entities, so only a remote client makes and changes any.
fn apply(notice: ClientNotice, is_remote: bool, world: &mut World) {
    match notice {
        ClientNotice::Spawned(id) => presence::on_spawned(world, id, is_remote),
        ClientNotice::Replaced { provisional, real } if is_remote => presence::on_replaced(world, provisional, real),
        ClientNotice::Replaced { provisional, real } => fire_unshown(world, provisional, real),
        ClientNotice::Appeared(id) => presence::on_appeared(world, id),
        ClientNotice::Vanished(id) => presence::on_vanished(world, id),
        ClientNotice::Despawned(id) => presence::on_despawned(world, id, is_remote),
        ClientNotice::TornAway(id) => presence::on_torn_away(world, id),
        ClientNotice::Ownership { entity, owned } => {
            let Some(mut copy) = find(world, entity) else { return };
            if owned {
                copy.insert(Owned)
            } else {
                copy.remove::<Owned>()
            };
        }
        ClientNotice::Added { entity, component }
        | ClientNotice::Changed { entity, component }
        | ClientNotice::Removed { entity, component } => {
            let handlers = world.resource::<Registry>().components.get(&component).copied().filter(|_| is_remote);
            let Some((handlers, copy)) = handlers.zip(find(world, entity).map(|copy| copy.id())) else { return };
            (handlers.mirror)(world, entity, copy);
            find(world, entity).filter(|_| component.is::<Parent>()).as_mut().map(hierarchy::mirror);
        }
        ClientNotice::Event(event) if let Some(id) = event.target().filter(|id| !is_remote && id.is_provisional()) => {
            world.resource_mut::<NetClient>().unshown.entry(id).and_modify(|events| events.push(event));
        }
        ClientNotice::Event(event) if let Some(trigger) = Triggers::find(world, &event) => {
            let target = event.target().and_then(|target| bound(world, target));
            trigger(world, event, Source::Server, target);
        }
        ClientNotice::Verdict(verdict)
            if let Some(answer) = world.resource_mut::<NetClient>().answers.remove(&verdict.action) =>
        {
            answer(world, verdict.outcome.map_err(ActionError::Refused));
        }
        ClientNotice::Corrected(correction) => {
            bound(world, correction.entity).inspect(|&entity| world.trigger(Corrected { entity, correction }));
        }
        ClientNotice::Sent(_) => {}
        other => _ = world.write_message(ClientMessage(other)),
    }
}

fn fire_unshown(world: &mut World, provisional: NetId, real: NetId) {
    let mut client = world.resource_mut::<NetClient>();
    // The server sends the events of an entity that is another's.
    let events = client.unshown.remove(&provisional).filter(|_| client.owns(real));
    let target = world.resource::<NetEntities>().get(real);
    for event in events.into_iter().flatten() {
        match Triggers::find(world, &event) {
            Some(trigger) => trigger(world, event, Source::Server, target),
            None => _ = world.write_message(ClientMessage(ClientNotice::Event(event))),
        }
    }
}

pub(crate) fn send(mut client: ResMut<NetClient>) {
    client.send();
}
