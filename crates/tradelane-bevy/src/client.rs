//! Copying the engine's state into a client's world.

use std::ops::{Deref, DerefMut};

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};
use tradelane::{Client, ClientNotice, Handle, NetId, Replicate};

use crate::entities::{NetEntities, NetEntity, handle};
use crate::events::Triggers;
use crate::hierarchy::{self, Parent};
use crate::mode::NetMode;
use crate::register::Registry;

/// Makes the app a client. Inserting another one despawns the entities of the last.
#[derive(Resource)]
pub struct NetClient {
    client: Client,
    is_adopted: bool,
}

impl NetClient {
    /// Wraps a client whose protocol has all of the app's types.
    pub fn new(client: Client) -> Self {
        Self { client, is_adopted: false }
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
    if !std::mem::replace(&mut world.resource_mut::<NetClient>().is_adopted, true) && is_remote {
        world.resource::<NetEntities>().all().into_iter().for_each(|entity| _ = world.try_despawn(entity));
    }
    world.resource_mut::<NetClient>().receive(now);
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

fn bound_in(client: &mut Client, id: NetId) -> Option<Entity> {
    client.handles().get(id).and_then(|Handle(bits)| Entity::try_from_bits(bits))
}

fn bound(world: &mut World, id: NetId) -> Option<Entity> {
    bound_in(&mut world.resource_mut::<NetClient>(), id)
}

/// `None` if the game has despawned its copy.
fn find(world: &mut World, id: NetId) -> Option<EntityWorldMut<'_>> {
    bound(world, id).and_then(|entity| world.get_entity_mut(entity).ok())
}

/// A listen server's host shares the server's entities, so only a remote client makes and changes any.
fn apply(notice: ClientNotice, is_remote: bool, world: &mut World) {
    match notice {
        ClientNotice::Spawned(id) => {
            let entity =
                if is_remote { Some(world.spawn(NetEntity(id)).id()) } else { world.resource::<NetEntities>().get(id) };
            entity.inspect(|&entity| world.resource_mut::<NetClient>().handles().bind(id, handle(entity)));
        }
        ClientNotice::Despawned(id) => {
            let entity = find(world, id).map(|mut copy| copy.remove::<Owned>().id());
            world.resource_mut::<NetClient>().handles().unbind(id);
            entity.filter(|_| is_remote).inspect(|&entity| hierarchy::despawn_alone(world, entity));
        }
        ClientNotice::TornAway(id) => {
            find(world, id).map(|mut copy| _ = copy.remove::<(NetEntity, Owned)>()).unwrap_or_default();
            let mut client = world.resource_mut::<NetClient>();
            client.handles().unbind(id);
            client.despawn_local(id);
        }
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
        ClientNotice::Event(event) if let Some(trigger) = Triggers::find(world, &event) => {
            let target = event.target().and_then(|target| bound(world, target));
            trigger(world, event, None, target);
        }
        ClientNotice::Sent(_) => {}
        other => _ = world.write_message(ClientMessage(other)),
    }
}

pub(crate) fn send(mut client: ResMut<NetClient>) {
    client.send();
}
