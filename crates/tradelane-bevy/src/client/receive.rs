//! Receiving on a client: applies the engine's notices to the world.

use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};
use tradelane::binding::SiblingRank;
use tradelane::{ActionError, Client, ClientNotice, ComponentKind, Correction, NetId};

use super::lifecycle::{self, entity_mut_of, entity_of};
use super::{globals, hierarchy};
use crate::base::entities::NetEntities;
use crate::base::parent::Parent;
use crate::base::phase::Phase;
use crate::endpoint::client::NetClient;
use crate::endpoint::mode::NetMode;
use crate::endpoint::owned::{follow_server, set_owned};
use crate::events::triggers::{Source, Triggers};
use crate::registry::{Registry, assert_extended};

/// A notice from the client that the binding does not handle itself, such as the notice of joining.
#[derive(Message, Debug)]
pub struct ClientMessage(pub ClientNotice);

/// Triggered on a client when a prediction was wrong, before the replay.
#[derive(EntityEvent, Debug)]
#[non_exhaustive]
#[doc(alias = "rollback", alias = "misprediction", alias = "reconciliation")]
pub struct Corrected {
    /// The mispredicted entity.
    pub entity: Entity,
    /// The tick, the field and the errors.
    pub correction: Correction,
}

pub(crate) fn receive(world: &mut World) {
    let (now, is_remote) = (world.resource::<Time<Real>>().elapsed(), NetMode::of(world) == NetMode::Client);
    catch_up_with_registry(world, is_remote);
    if let Some(mut client) = world.get_resource_mut::<NetClient>() {
        client.receive(now);
    }
    handle_notices(world);
    if NetMode::of(world) == NetMode::Client {
        Phase::ShowPredicted.run(world);
    }
}

/// Gives the client the types that were registered since it was made, and adds components of those types to its
/// entities.
fn catch_up_with_registry(world: &mut World, is_remote: bool) {
    let registry = world.resource::<Registry>();
    let Some(client) = world.get_resource::<NetClient>() else { return };
    let Some((revision, protocol)) = registry.protocol_if_changed(client.state.revision) else { return };
    let (new, count) = (registry.in_order[client.state.component_count..].to_vec(), registry.in_order.len());
    let mut client = world.resource_mut::<NetClient>();
    (client.state.revision, client.state.component_count) = (revision, count);
    assert_extended(client.extend_protocol(protocol));
    let globals_id = client.state.globals.filter(|_| is_remote);
    for id in client.entities().filter(|_| is_remote).collect::<Vec<_>>() {
        lifecycle::mirror_all(world, id, &new);
    }
    globals_id.inspect(|&id| globals::mirror_all(world, id));
}

/// Handles all of the client's notices. A nested call, from an observer that acts, leaves the notices to the outer
/// call.
pub(crate) fn handle_notices(world: &mut World) {
    let is_remote = NetMode::of(world) == NetMode::Client;
    if world
        .get_resource_mut::<NetClient>()
        .is_none_or(|mut client| std::mem::replace(&mut client.state.is_handling_notices, true))
    {
        return;
    }
    while let Some(notice) = world.get_resource_mut::<NetClient>().and_then(|mut client| client.poll()) {
        let other = match notice {
            ClientNotice::Changed { .. } if is_remote => {
                world.resource_scope(|world, mut client: Mut<NetClient>| overwrite_batch(notice, &mut client, world))
            }
            other => Some(other),
        };
        other.into_iter().for_each(|notice| apply_notice(notice, is_remote, world));
        world.flush();
    }
    lifecycle::flush_despawns(world, is_remote);
    hierarchy::sort_children(world);
    if let Some(mut client) = world.get_resource_mut::<NetClient>() {
        client.state.is_handling_notices = false;
        client.state.just_spawned.clear();
    }
    if is_remote {
        world.resource_mut::<NetEntities>().unlinked.clear();
    }
}

/// Handles consecutive `Changed` notices, which are the most common, and returns the first notice that needs more than
/// an overwrite. Taking the client out of the world costs more than a change does, so it is done once a batch.
fn overwrite_batch(first: ClientNotice, client: &mut Client, world: &mut World) -> Option<ClientNotice> {
    let mut notice = first;
    while let ClientNotice::Changed { entity, component } = notice
        && !is_hierarchy(component)
        && let Some(&fns) = world.resource::<Registry>().components.get(&component)
    {
        if let Some(entity) = (fns.overwrite_run)(world, client, entity) {
            return Some(ClientNotice::Changed { entity, component });
        }
        notice = client.poll()?;
    }
    Some(notice)
}

/// Handles one notice. A listen server's host shares the server's entities, so only a remote client spawns entities and
/// changes their replicated components.
fn apply_notice(notice: ClientNotice, is_remote: bool, world: &mut World) {
    match notice {
        ClientNotice::Spawned(id) => lifecycle::on_spawned(world, id, is_remote),
        ClientNotice::Replaced { provisional, real } if is_remote => lifecycle::on_replaced(world, provisional, real),
        ClientNotice::Replaced { .. } => {}
        ClientNotice::Appeared(id) => lifecycle::on_appeared(world, id),
        ClientNotice::Vanished(id) => lifecycle::on_vanished(world, id),
        ClientNotice::Despawned(id) => lifecycle::on_despawned(world, id, is_remote),
        ClientNotice::TornAway(id) => lifecycle::on_torn_away(world, id),
        ClientNotice::Ownership { entity, owned } if is_remote => {
            entity_of(world, entity).inspect(|&copy| set_owned(world, copy, owned));
        }
        ClientNotice::Ownership { entity, .. } => {
            _ = entity_of(world, entity).inspect(|&own| follow_server(world, own))
        }
        ClientNotice::Added { entity, component } if is_remote => on_component(world, entity, component, true),
        ClientNotice::Changed { entity, component } | ClientNotice::Removed { entity, component } if is_remote => {
            on_component(world, entity, component, false);
        }
        ClientNotice::Added { .. } | ClientNotice::Changed { .. } | ClientNotice::Removed { .. } => {}
        ClientNotice::Event(event) if let Some(trigger) = Triggers::find(world, &event) => {
            let target = event.target().and_then(|target| entity_of(world, target));
            trigger(world, event, Source::Server, target);
        }
        ClientNotice::Verdict(verdict)
            if let Some(answer) = world.resource_mut::<NetClient>().state.verdict_callbacks.remove(&verdict.action) =>
        {
            answer(world, verdict.outcome.map_err(ActionError::Refused));
        }
        ClientNotice::Corrected(correction) => {
            entity_of(world, correction.entity).inspect(|&entity| world.trigger(Corrected { entity, correction }));
        }
        ClientNotice::Sent(_) => {}
        other => _ = world.write_message(ClientMessage(other)),
    }
}

fn is_hierarchy(component: ComponentKind) -> bool {
    component.is::<Parent>() || component.is::<SiblingRank>()
}

fn on_component(world: &mut World, id: NetId, component: ComponentKind, is_added: bool) {
    let (registry, state) = (world.resource::<Registry>(), &world.resource::<NetClient>().state);
    if let Some(global) = registry.global(component).filter(|_| state.globals == Some(id)) {
        return (global.mirror)(world, id);
    }
    let (fns, is_new) = (registry.components.get(&component).copied(), state.just_spawned.contains(&id));
    let Some((fns, copy)) = fns.zip(entity_mut_of(world, id).map(|copy| copy.id())) else { return };
    match (is_added, world.entity(copy).contains_id(fns.id)) {
        (true, false) => lifecycle::insert_missing(world, id, copy, |_| {}),
        (true, true) if is_new => return,
        _ => (fns.mirror)(world, id, copy),
    }
    if is_hierarchy(component) {
        entity_mut_of(world, id).as_mut().map(hierarchy::mirror);
        hierarchy::mark_unsorted(world, copy);
    }
}
