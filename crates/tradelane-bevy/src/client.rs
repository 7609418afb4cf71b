//! Copying the engine's state into a client's world.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};
use tradelane::{Client, ClientNotice, ComponentKind, NetId, Replicate};

use crate::entities::{NetEntities, NetEntity};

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

/// A notice from the client that is not about an entity: it joined, was refused or disconnected, or
/// got an event or new settings.
#[derive(Message, Debug)]
pub struct ClientMessage(pub ClientNotice);

type Mirror = fn(&Client, NetId, &mut EntityWorldMut);

/// For each registered component, how to make an entity's equal to the engine's.
#[derive(Resource, Default)]
pub(crate) struct Mirrors(HashMap<ComponentKind, Mirror>);

impl Mirrors {
    /// Returns how many there were before, unless `T` was among them.
    pub fn add<T: Component<Mutability = Mutable> + Replicate>(&mut self) -> Option<usize> {
        let before = self.0.len();
        self.0.insert(ComponentKind::of::<T>(), mirror::<T>).is_none().then_some(before)
    }
}

fn mirror<T: Component<Mutability = Mutable> + Replicate>(client: &Client, id: NetId, entity: &mut EntityWorldMut) {
    if entity.get_mut::<T>().is_some_and(|mut value| client.get_into(id, &mut *value)) {
        return;
    }
    match client.get::<T>(id) {
        Some(value) => entity.insert(value),
        None => entity.remove::<T>(),
    };
}

pub(crate) fn receive(world: &mut World) {
    let now = world.resource::<Time<Real>>().elapsed();
    world.resource_scope(|world, client: Mut<NetClient>| {
        let NetClient { client, is_adopted } = client.into_inner();
        if !std::mem::replace(is_adopted, true) {
            world.resource::<NetEntities>().all().into_iter().for_each(|entity| _ = world.try_despawn(entity));
        }
        client.receive(now);
        while let Some(notice) = client.poll() {
            apply(notice, client, world);
        }
    });
    world.resource_mut::<NetEntities>().unlinked.clear();
}

fn apply(notice: ClientNotice, client: &Client, world: &mut World) {
    /// `None` if the game has despawned its copy.
    fn find(world: &mut World, id: NetId) -> Option<EntityWorldMut<'_>> {
        world.resource::<NetEntities>().get(id).map(|entity| world.entity_mut(entity))
    }
    match notice {
        ClientNotice::Spawned(id) => _ = world.spawn(NetEntity(id)),
        ClientNotice::Despawned(id) => _ = find(world, id).map(EntityWorldMut::despawn),
        ClientNotice::Ownership { entity, owned: true } => {
            _ = find(world, entity).map(|mut copy| _ = copy.insert(Owned))
        }
        ClientNotice::Ownership { entity, owned: false } => {
            _ = find(world, entity).map(|mut copy| _ = copy.remove::<Owned>())
        }
        ClientNotice::Added { entity, component }
        | ClientNotice::Changed { entity, component }
        | ClientNotice::Removed { entity, component } => {
            if let Some(&mirror) = world.resource::<Mirrors>().0.get(&component)
                && let Some(mut copy) = find(world, entity)
            {
                mirror(client, entity, &mut copy);
            }
        }
        other => _ = world.write_message(ClientMessage(other)),
    }
}

pub(crate) fn send(mut client: ResMut<NetClient>) {
    client.send();
}
