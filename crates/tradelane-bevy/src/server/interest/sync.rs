//! Giving the engine the audiences that have changed. An entity whose audience cannot be resolved or applied is hidden.

use bevy_ecs::prelude::*;
use tradelane::limits::MAX_CHAIN;
use tradelane::{EntityError, NetId, Server, Visibility};

use super::chain::{Ancestors, ChainError, Node, ReplicationState, Settings, resolve};
use super::components::{Owner, Viewers};
use super::descendants::{Descendants, update_descendants};
use super::locators::Locators;
use super::removed::RemovedEntities;
use super::state::{InterestState, Record};
use crate::base::disabled::including_disabled;
use crate::base::entities::{NetEntities, NetEntity};
use crate::base::markers::{Replicated, TearAway};
use crate::endpoint::client::NetClient;
use crate::endpoint::server::NetServer;
use crate::server::changes::NewlyReplicated;
use crate::server::errors::log_entity_error;

/// One entity's part in a sync.
struct Update {
    entity: Entity,
    id: NetId,
    record: Record,
    wanted: Result<Settings, ChainError>,
}

/// Syncs every dirty entity, at the end of a frame.
pub(crate) fn sync(world: &mut World, torn: &mut QueryState<Entity, With<TearAway>>) {
    let mut dirty = std::mem::take(&mut world.resource_mut::<InterestState>().dirty);
    let (removed, entities) = (world.resource::<RemovedEntities>(), world.resource::<NetEntities>());
    let mut gone: Vec<_> = torn.iter(world).collect();
    gone.extend(
        removed.ids.iter().map(|&(_, entity)| entity).chain(entities.unlinked.iter().map(|&(_, entity)| entity)),
    );
    let added_or_removed = world.resource::<NewlyReplicated>().0.iter().chain(&gone);
    dirty.extend(added_or_removed.filter_map(|&entity| world.get::<Descendants>(entity)).flat_map(|below| &below.all));
    dirty.extend(&gone);
    dirty.sort_unstable();
    dirty.dedup();
    apply_all(world, &dirty);
    if world.contains_resource::<NetClient>() {
        let below = dirty.iter().filter_map(|&entity| world.get::<Descendants>(entity)).flat_map(|below| &below.all);
        let synced = Vec::from_iter(dirty.iter().chain(below).copied());
        world.resource_mut::<InterestState>().synced.extend(synced);
    }

    for entity in gone {
        let is_staying = world.get::<Replicated>(entity).is_some() && world.get::<TearAway>(entity).is_none();
        if !is_staying {
            forget(world, entity);
        }
    }
}

/// Syncs some entities at once. They stay dirty, so the end of the frame syncs them again.
pub(crate) fn sync_now(world: &mut World, entities: &[Entity]) {
    apply_all(world, entities);
    world.resource_mut::<InterestState>().dirty.extend(entities);
}

fn forget(world: &mut World, entity: Entity) {
    let mut interest = world.resource_mut::<InterestState>();
    interest.awaiting_players.remove(&entity);
    interest
        .records
        .remove(&entity)
        .inspect(|record| update_descendants(world, entity, &record.ancestors, &Ancestors::default()));
}

/// Clears all records, owners and viewers, because a new server gives the previous server's client ids to other
/// players.
pub(crate) fn forget_players(world: &mut World) {
    let recorded: Vec<_> = world.resource::<InterestState>().records.keys().copied().collect();
    recorded.into_iter().for_each(|entity| forget(world, entity));
    let mut owned = including_disabled(world, World::query_filtered::<Entity, With<Owner>>);
    for entity in owned.iter(world).collect::<Vec<_>>() {
        world.get_entity_mut(entity).map(|mut entity| _ = entity.remove::<Owner>()).ok();
    }
    including_disabled(world, World::query::<&mut Viewers>).iter_mut(world).for_each(|mut viewers| viewers.0.clear());
}

fn apply_all(world: &mut World, entities: &[Entity]) {
    let mut updates: Vec<_> = entities.iter().filter_map(|&entity| prepare(world, entity)).collect();
    let server = world.resource_mut::<NetServer>().into_inner();
    // Old owners are cleared first, so that two entities can swap places without a cycle on the way.
    for Update { id, record, wanted, .. } in updates.iter_mut().rev() {
        let is_changing_owner = match wanted {
            Ok(wanted) => record.is_hidden || wanted.owner != record.applied.owner,
            Err(_) => !record.is_hidden,
        };
        if is_changing_owner && server.set_owner(*id, None).is_ok() {
            (record.applied.owner, record.is_hidden) = Default::default();
        }
    }
    updates.iter_mut().for_each(|update| update.apply(server));
    let records = updates.into_iter().map(|update| (update.entity, update.record));
    world.resource_mut::<InterestState>().records.extend(records);
}

/// Works out an entity's audience. Returns `None` for an entity that the engine does not have.
fn prepare(world: &mut World, entity: Entity) -> Option<Update> {
    let (locators, removed) = (world.resource::<Locators>(), world.resource::<RemovedEntities>());
    let current = |entity| world.get_entity(entity).ok().map(|found| Node::read(found, locators));
    let last = |entity| match current(entity) {
        Some(node) if node.id().is_some() => Some(node),
        node => removed.nodes.get(&entity).cloned().or(node),
    };
    let (node, mut ancestors) = (last(entity)?, Ancestors::default());
    let id = node.id()?;
    let mut wanted = match node.state {
        ReplicationState::Removing(_) => resolve(node, last, &mut ancestors),
        _ => resolve(node, current, &mut ancestors),
    };
    let has_absent_players =
        wanted.as_mut().is_ok_and(|wanted| drop_absent_players(wanted, world.resource::<NetServer>()));

    let mut interest = world.resource_mut::<InterestState>();
    interest.awaiting_players.extend(has_absent_players.then_some(entity));
    let old = interest.records.remove(&entity).unwrap_or_default();
    if old.ancestors != ancestors {
        update_descendants(world, entity, &old.ancestors, &ancestors);
    }
    let kept = if old.id == Some(id) { old } else { Record::default() };
    Some(Update { entity, id, record: Record { id: Some(id), ancestors, ..kept }, wanted })
}

/// Removes the owner and viewers who are not in the game. Returns whether there were any.
fn drop_absent_players(settings: &mut Settings, server: &Server) -> bool {
    let viewers = settings.viewers.len();
    settings.viewers.retain(|&client| server.player(client).is_some());
    let named = settings.owner;
    match &mut settings.owner {
        tradelane::Owner::Client(client) if server.player(*client).is_none() => {
            settings.owner = tradelane::Owner::Nobody
        }
        tradelane::Owner::Within { client, .. } => _ = client.take_if(|client| server.player(*client).is_none()),
        _ => {}
    }
    settings.owner != named || settings.viewers.len() < viewers
}

impl Update {
    fn apply(&mut self, server: &mut NetServer) {
        let Self { entity, id, ref mut record, ref wanted } = *self;
        if record.is_hidden || !server.contains(id) {
            return;
        }
        match wanted.as_ref().map(|wanted| apply(wanted, &mut record.applied, server, id)) {
            Ok(Ok(())) => return,
            Ok(Err(cause)) => tracing::error!("{entity} is hidden: {cause}"),
            Err(ChainError::Cycle) => {
                tracing::error!("{entity} is hidden: its `OwnedBy` and `ChildOf` links form a cycle")
            }
            Err(ChainError::TooLong) => {
                tracing::error!("{entity} is hidden: a chain has at most {MAX_CHAIN} replicated entities");
            }
            Err(ChainError::MissingAncestor) => {}
        }
        record.is_hidden = true;
        if hide(server, id).is_err() {
            // The engine is full, or the entity's chain is. This fallback does not override the descendants' own
            // settings, but the engine cannot refuse it.
            server.set_owner(id, None).and(server.set_visibility(id, Visibility::Owner)).ok();
            record.applied.visibility = Visibility::Owner;
        }
    }
}

fn apply(wanted: &Settings, applied: &mut Settings, server: &mut Server, id: NetId) -> Result<(), EntityError> {
    if wanted.owner != applied.owner {
        server.set_owner(id, wanted.owner)?;
    }
    if wanted.visibility != applied.visibility {
        // A visibility that the engine refuses must not leave the entity public.
        server.set_visibility(id, Visibility::Owner)?;
        log_entity_error(&NetEntity(id), server.set_visibility(id, wanted.visibility));
    }
    if wanted.viewers != applied.viewers {
        server.clear_viewers(id)?;
        wanted.viewers.iter().try_for_each(|&client| server.add_viewer(id, client))?;
    }
    if wanted.room != applied.room {
        server.set_room(id, wanted.room)?;
    }
    // The `place` system moves entities too, so the engine's position may differ from `applied.position`.
    match (wanted.position, applied.position) {
        (Some(position), _) => server.place(id, position)?,
        (None, Some(_)) => server.unplace(id)?,
        (None, None) => {}
    }
    applied.clone_from(wanted);
    Ok(())
}

/// Gives an entity to the server's hidden root, an entity whose owner was despawned. The engine hides all descendants
/// of such an entity, whatever their own settings.
fn hide(server: &mut NetServer, id: NetId) -> Result<(), EntityError> {
    let hidden_root = match server.hidden_root {
        Some(hidden_root) => hidden_root,
        None => {
            let (hidden_root, owner) = (server.spawn()?, server.spawn()?);
            server.set_visibility(owner, Visibility::Owner)?;
            server.set_owner(hidden_root, owner)?;
            server.despawn(owner)?;
            *server.hidden_root.insert(hidden_root)
        }
    };
    server.set_owner(id, hidden_root)
}
