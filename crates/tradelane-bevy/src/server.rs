//! Copying a server's world into the engine.

use std::ops::{Deref, DerefMut};

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};
use tradelane::{ClientId, EntityError, Replicate, Server, ServerNotice};

use crate::entities::{NetEntities, NetEntity};

/// Makes the app a server. Inserting another one starts afresh with the entities that are there.
#[derive(Resource)]
pub struct NetServer {
    server: Server,
    is_adopted: bool,
}

impl NetServer {
    /// Wraps a server whose protocol has all of the app's types.
    pub fn new(server: Server) -> Self {
        Self { server, is_adopted: false }
    }
}

impl Deref for NetServer {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl DerefMut for NetServer {
    fn deref_mut(&mut self) -> &mut Server {
        &mut self.server
    }
}

/// Sends an entity, with its registered components, to clients. Removing it despawns their copies.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Replicated;

/// On the server, gives an entity to a player. It stays when the player leaves, for the game to
/// find what was theirs.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner(pub ClientId);

/// A notice from the server: a player joined, left, was refused or sent an event.
#[derive(Message, Debug)]
pub struct ServerMessage(pub ServerNotice);

/// Disabled entities are included, or a write to one would never be seen.
type Written<T> = (Or<(Changed<T>, Added<NetEntity>)>, With<Replicated>, Allow<Disabled>);
type Lacking<T> = (Without<T>, With<Replicated>, Allow<Disabled>);
type Unmarked = (With<NetEntity>, Without<Replicated>, Allow<Disabled>);

pub(crate) fn report(entity: &NetEntity, outcome: Result<(), EntityError>) {
    if let Err(cause) = outcome {
        tracing::error!("a change to entity {} is not replicated: {cause}", entity.0);
    }
}

/// Drops the ids that an earlier server gave out.
pub(crate) fn adopt(world: &mut World) {
    if std::mem::replace(&mut world.resource_mut::<NetServer>().is_adopted, true) {
        return;
    }
    for entity in world.resource::<NetEntities>().all() {
        world.entity_mut(entity).remove::<(NetEntity, Owner)>();
    }
    world.resource_mut::<NetEntities>().unlinked.clear();
}

pub(crate) fn receive(
    mut server: ResMut<NetServer>,
    time: Res<Time<Real>>,
    mut messages: MessageWriter<ServerMessage>,
) {
    server.receive(time.elapsed());
    messages.write_batch(std::iter::from_fn(|| server.poll()).map(ServerMessage));
}

pub(crate) fn sync_entities(
    world: &mut World,
    unmarked: &mut QueryState<Entity, Unmarked>,
    unnamed: &mut QueryState<Entity, Lacking<NetEntity>>,
) {
    for entity in unmarked.iter(world).collect::<Vec<_>>() {
        world.entity_mut(entity).remove::<NetEntity>();
    }
    for id in std::mem::take(&mut world.resource_mut::<NetEntities>().unlinked) {
        // The game may have despawned it through the server already.
        world.resource_mut::<NetServer>().despawn(id).ok();
    }
    for entity in unnamed.iter(world).collect::<Vec<_>>() {
        match world.resource_mut::<NetServer>().spawn() {
            Ok(id) => _ = world.entity_mut(entity).insert(NetEntity(id)),
            Err(cause) => return tracing::error!("{entity} is not replicated: {cause}"),
        }
    }
}

pub(crate) fn sync_owners(
    mut server: ResMut<NetServer>,
    mut removed: RemovedComponents<Owner>,
    ownerless: Query<&NetEntity, Lacking<Owner>>,
    written: Query<(&NetEntity, &Owner), Written<Owner>>,
) {
    for entity in ownerless.iter_many(removed.read()) {
        report(entity, server.set_owner(entity.0, None));
    }
    for (entity, &Owner(client)) in &written {
        let present = server.player(client).map(|_| client);
        report(entity, server.set_owner(entity.0, present));
    }
}

pub(crate) fn capture<T: Component + Replicate>(
    server: ResMut<NetServer>,
    mut removed: RemovedComponents<T>,
    lacking: Query<&NetEntity, Lacking<T>>,
    written: Query<(&NetEntity, &T), Written<T>>,
) {
    let server = server.into_inner();
    for entity in lacking.iter_many(removed.read()) {
        report(entity, server.remove::<T>(entity.0));
    }
    written.iter().for_each(|(entity, value)| report(entity, server.set(entity.0, value)));
}

pub(crate) fn send(mut server: ResMut<NetServer>) {
    server.send();
}
