//! Copying the engine's state into a client's world.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Deref, DerefMut};

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};
use tradelane::{ActionError, ActionId, Client, ClientNotice, Correction, NetId, Replicate, SendError, SetError};

use crate::acting::Answer;
use crate::entities::{NetEntities, NetEntity};
use crate::events::{Source, Triggers};
use crate::hierarchy::{self, Parent};
use crate::mode::NetMode;
use crate::presence::{self, bound, bound_in, find};
use crate::registry::{Registry, assert_extended};
use crate::schedules::Phase;

/// Makes the app a client. Inserting another one despawns the entities of the last.
#[derive(Resource)]
pub struct NetClient {
    client: Client,
    is_adopted: bool,
    is_draining: bool,
    /// Of the app's protocol, when the client was last given it.
    revision: u64,
    /// How many of the app's components had been registered then.
    mirrored: usize,
    /// How many provisional entities have been put in the world.
    pub(crate) provisional_spawns: u64,
    /// The despawned entities that may still be drawn.
    pub(crate) leaving: Vec<NetId>,
    /// On a host, the provisional entities, which are not in its world, with the events that they have emitted. The
    /// client drops the server's copies of those, so they wait for the real entity.
    pub(crate) unshown: BTreeMap<NetId, Vec<tradelane::Event>>,
    pub(crate) answers: BTreeMap<ActionId, Answer>,
}

impl NetClient {
    /// Wraps a client that was made from the app's [`protocol`](crate::ReplicateApp::protocol).
    pub fn new(client: Client) -> Self {
        let (revision, mirrored, provisional_spawns, leaving, unshown, answers) = Default::default();
        Self {
            client,
            is_adopted: false,
            is_draining: false,
            revision,
            mirrored,
            provisional_spawns,
            leaving,
            unshown,
            answers,
        }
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

/// Proposes the game's changes to `from = owner` fields. One that must wait for room is proposed again in the next
/// frame, and one that can never be sent is undone.
pub(crate) fn propose<T: Component<Mutability = Mutable> + Replicate>(
    mut client: ResMut<NetClient>,
    mut owned: Query<(Entity, &NetEntity, &mut T), With<Owned>>,
    mut waiting: Local<BTreeSet<Entity>>,
) {
    if !client.can_write::<T>() {
        return;
    }
    let waited = std::mem::take(&mut *waiting);
    for (entity, &NetEntity(id), mut value) in &mut owned {
        match (value.is_changed() || waited.contains(&entity)).then(|| client.set(id, &*value)) {
            // The game may add a component to its own copy, and a connection may end.
            None | Some(Ok(()) | Err(SetError::NotOwned(_) | SetError::Send(SendError::NotJoined))) => {}
            Some(Err(SetError::Send(SendError::Backlog))) => _ = waiting.insert(entity),
            Some(Err(cause)) => {
                tracing::error!("a write to entity {id} is undone: {cause}");
                client.get_into(id, &mut *value);
            }
        }
    }
}

pub(crate) fn receive(world: &mut World) {
    let (now, is_remote) = (world.resource::<Time<Real>>().elapsed(), NetMode::of(world) == NetMode::Client);
    if !std::mem::replace(&mut world.resource_mut::<NetClient>().is_adopted, true) {
        presence::reset(world, is_remote);
    }
    catch_up_with_registry(world, is_remote);
    if let Some(mut client) = world.get_resource_mut::<NetClient>() {
        client.receive(now);
    }
    drain(world);
    if NetMode::of(world) == NetMode::Client {
        Phase::Show.run(world);
    }
}

/// Gives the client the types that were registered since it was made, and its copies the components of those types.
fn catch_up_with_registry(world: &mut World, is_remote: bool) {
    let registry = world.resource::<Registry>();
    let Some(client) = world.get_resource::<NetClient>() else { return };
    let Some((revision, protocol)) = registry.news(client.revision) else { return };
    let (new_mirrors, mirrored) = (registry.mirrors[client.mirrored..].to_vec(), registry.mirrors.len());
    let mut client = world.resource_mut::<NetClient>();
    (client.revision, client.mirrored) = (revision, mirrored);
    assert_extended(client.extend_protocol(protocol));
    for id in client.entities().filter(|_| is_remote).collect::<Vec<_>>() {
        presence::mirror_all(world, id, &new_mirrors);
    }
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
    let events = world.resource_mut::<NetClient>().unshown.remove(&provisional);
    let target = world.resource::<NetEntities>().get(real);
    for event in events.into_iter().flatten() {
        match Triggers::find(world, &event) {
            Some(trigger) => trigger(world, event, Source::Server, target),
            None => _ = world.write_message(ClientMessage(ClientNotice::Event(event))),
        }
    }
}

pub(crate) fn send(world: &mut World) {
    // A frame may have had no tick to take its presses, which the next frame might overwrite.
    Phase::Hand.run(world);
    if NetMode::of(world) == NetMode::Client {
        Phase::Propose.run(world);
    }
    world.resource_mut::<NetClient>().send();
}
