//! Copying a server's world into the engine.

use std::collections::BTreeSet;
use std::ops::{Deref, DerefMut};

use bevy_ecs::component::Mutable;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};
use tradelane::{
    Client, ClientConfig, EntityError, FieldWrite, MemoryTransport, NetId, Protocol, Replicate, Server, ServerNotice,
    SetupError, Visibility,
};

use crate::changes::{Changes, Lacking, Newcomers};
use crate::client::NetClient;
use crate::entities::{NetEntities, NetEntity, handle};
use crate::events::{Source, Triggers};
use crate::registry::Registry;
use crate::{OwnedBy, Owner, players};

/// Makes the app a server. Inserting another one starts afresh with the entities that are there.
#[derive(Resource)]
pub struct NetServer {
    server: Server,
    is_adopted: bool,
    /// An entity that nobody sees, to own those whose real owner is not replicated.
    vault: Option<NetId>,
    /// The entities that got their ids ahead of the end of this frame.
    named_early: Vec<Entity>,
}

impl NetServer {
    /// Wraps a server whose protocol has all of the app's types.
    pub fn new(server: Server) -> Self {
        Self { server, is_adopted: false, vault: None, named_early: Vec::new() }
    }

    /// A client for the host's own player, on an in-memory link. Insert it too, for a listen server or
    /// for single player.
    pub fn host(&mut self, protocol: Protocol, config: ClientConfig) -> Result<NetClient, SetupError> {
        let (listener, connector) = MemoryTransport::listen();
        self.add_transport(listener);
        Client::new(protocol, config, connector.connect()).map(NetClient::new)
    }

    pub(crate) fn hide(&mut self, entity: NetId) -> Result<(), EntityError> {
        let vault = self.vault.map_or_else(|| self.server.spawn(), Ok)?;
        self.vault = Some(vault);
        self.set_visibility(vault, Visibility::Owner)?;
        self.set_owner(entity, vault)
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

/// Sends a [`Replicated`] entity once more, to those who see it, after which each machine's copy is its
/// own. The server's loses both markers.
#[derive(Component, Clone, Copy, Debug, Default)]
#[require(Replicated)]
pub struct TearAway;

/// A notice from the server that the binding does not deal with itself, or that a player joined or left.
#[derive(Message, Debug)]
pub struct ServerMessage(pub ServerNotice);

type Unmarked = (With<NetEntity>, Without<Replicated>, Allow<Disabled>);

#[inline(always)]
pub(crate) fn report(entity: &NetEntity, outcome: Result<(), EntityError>) {
    #[cold]
    fn log(entity: &NetEntity, cause: EntityError) {
        tracing::error!("a change to entity {} is not replicated: {cause}", entity.0);
    }
    outcome.unwrap_or_else(|cause| log(entity, cause));
}

/// Drops the ids and the players of an earlier server.
fn adopt(world: &mut World) {
    if std::mem::replace(&mut world.resource_mut::<NetServer>().is_adopted, true) {
        return;
    }
    players::drop_all(world);
    for entity in world.resource::<NetEntities>().all() {
        world.entity_mut(entity).remove::<(NetEntity, Owner)>();
    }
    world.resource_mut::<NetEntities>().unlinked.clear();
}

pub(crate) fn receive(world: &mut World) {
    adopt(world);
    let now = world.resource::<Time<Real>>().elapsed();
    world.resource_mut::<NetServer>().receive(now);
    drain(world, false);
}

/// Deals with all notices. Only the events that a tick has emitted have not been triggered as `Sent` already.
pub(crate) fn drain(world: &mut World, is_after_tick: bool) {
    while let Some(notice) = world.get_resource_mut::<NetServer>().and_then(|mut server| server.poll()) {
        match notice {
            ServerNotice::Joined(client) => players::on_joined(world, client),
            ServerNotice::Left { client, .. } => players::on_left(world, client),
            _ => {}
        }
        match notice {
            ServerNotice::Event { client, event } if let Some(trigger) = Triggers::find(world, &event) => {
                match event.target().map(|target| world.resource::<NetEntities>().get(target)) {
                    Some(None) => tracing::debug!("an event's target was despawned just before it"),
                    target => trigger(world, event, Source::Client(client), target.flatten()),
                }
            }
            ServerNotice::Write(write)
                if let Some(&handlers) = world.resource::<Registry>().components.get(&write.component) =>
            {
                (handlers.apply_write)(world, &write);
            }
            ServerNotice::Sent(event) if is_after_tick && let Some(trigger) = Triggers::find(world, &event) => {
                let target = event.target().and_then(|target| world.resource::<NetEntities>().get(target));
                trigger(world, event, Source::Here, target);
            }
            ServerNotice::Sent(_) => {}
            other => _ = world.write_message(ServerMessage(other)),
        }
        world.flush();
    }
}

pub(crate) fn apply_write<T: Component<Mutability = Mutable> + Replicate>(world: &mut World, write: &FieldWrite) {
    let Some(entity) = world.resource::<NetEntities>().get(write.entity) else { return };
    world.resource_scope(|world, mut server: Mut<NetServer>| {
        let applied = world.get_mut::<T>(entity).map(|mut value| server.apply(write, &mut *value).map(drop));
        report(&NetEntity(write.entity), applied.unwrap_or(Ok(())));
    });
}

pub(crate) fn begin_frame(
    world: &mut World,
    unmarked: &mut QueryState<Entity, Unmarked>,
    unnamed: &mut QueryState<Entity, Lacking<NetEntity>>,
) {
    adopt(world);
    for entity in unmarked.iter(world).collect::<Vec<_>>() {
        world.entity_mut(entity).remove::<NetEntity>();
    }
    let unnamed: Vec<_> = unnamed.iter(world).collect();
    let mut newcomers = std::mem::take(&mut world.resource_mut::<NetServer>().named_early);
    newcomers.extend(&unnamed);
    world.resource_mut::<Newcomers>().0 = newcomers;
    for entity in unnamed {
        if name(world, entity).is_none() {
            return;
        }
    }
}

fn name(world: &mut World, entity: Entity) -> Option<NetId> {
    let mut server = world.get_resource_mut::<NetServer>()?;
    let id = server.spawn().inspect_err(|cause| tracing::error!("{entity} is not replicated: {cause}")).ok()?;
    server.handles().bind(id, handle(entity));
    world.get_entity_mut(entity).map(|mut entity| _ = entity.insert(NetEntity(id))).ok();
    Some(id)
}

/// A replicated entity's id, for what cannot wait for the end of the frame. A new one gets its owner too, as that
/// says who is sent its commands and events.
pub(crate) fn name_now(world: &mut World, entity: Entity) -> Option<NetId> {
    world.get_resource::<NetServer>()?;
    adopt(world);
    let found = world.get_entity(entity).ok().filter(EntityRef::contains::<Replicated>)?;
    if let Some(&NetEntity(id)) = found.get() {
        return Some(id);
    }
    let player = found.get::<Owner>().map(|owner| owner.0);
    let above = found.get::<OwnedBy>().map(|holder| holder.0).or(found.get().map(ChildOf::parent));
    let id = name(world, entity)?;
    let above = above.and_then(|above| name_now(world, above));
    let mut server = world.resource_mut::<NetServer>();
    server.named_early.push(entity);
    // The end of the frame sets it again, and reports what is wrong with it.
    match player {
        Some(player) => server.set_owner(id, player).ok(),
        None => above.and_then(|above| server.set_owner(id, above).ok()),
    };
    Some(id)
}

pub(crate) fn capture<T: Component + Replicate>(
    server: ResMut<NetServer>,
    mut changes: Changes<T>,
    mut with_unbound_fields: Local<BTreeSet<Entity>>,
) {
    let server = server.into_inner();
    // A new entity may be what a reference was waiting for.
    let retried = if changes.has_newcomers() { std::mem::take(&mut *with_unbound_fields) } else { BTreeSet::new() };
    let mut write = |entity, id: &NetEntity, value: Option<&T>| {
        let Some(value) = value else { return report(id, server.remove::<T>(id.0)) };
        let unbound_before = server.handles().unbound_writes();
        report(id, server.set(id.0, value));
        if server.handles().unbound_writes() != unbound_before {
            with_unbound_fields.insert(entity);
        }
    };
    for entity in retried {
        changes.get(entity).inspect(|(id, value)| write(entity, id, Some(value)));
    }
    changes.for_each(write);
}

pub(crate) fn end_frame(world: &mut World, torn: &mut QueryState<(Entity, &NetEntity), With<TearAway>>) {
    for (entity, id) in torn.iter(world).map(|(entity, id)| (entity, id.0)).collect::<Vec<_>>() {
        report(&NetEntity(id), world.resource_mut::<NetServer>().tear_away(id));
        world.entity_mut(entity).remove::<(TearAway, Replicated, NetEntity)>();
    }
    let unlinked = std::mem::take(&mut world.resource_mut::<NetEntities>().unlinked);
    let mut server = world.resource_mut::<NetServer>();
    for (id, _) in unlinked {
        // It may have been torn away, or despawned through the server already.
        server.despawn(id).ok();
        server.handles().unbind(id);
    }
    server.send();
}
