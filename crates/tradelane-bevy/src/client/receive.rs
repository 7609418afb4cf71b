//! Receiving on a client: applies the engine's notices to the world.

use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};
use tradelane::{ActionError, Client, ClientNotice, Correction, NetId};

use super::hierarchy;
use super::lifecycle::{self, entity_in_client, entity_mut_of, entity_of};
use crate::base::entities::NetEntities;
use crate::base::markers::Owned;
use crate::base::parent::Parent;
use crate::base::phase::Phase;
use crate::endpoint::client::NetClient;
use crate::endpoint::mode::NetMode;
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
    if !std::mem::replace(&mut world.resource_mut::<NetClient>().is_initialized, true) {
        lifecycle::reset(world, is_remote);
    }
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
    let Some((revision, protocol)) = registry.protocol_if_changed(client.revision) else { return };
    let (new_mirrors, mirror_count) = (registry.mirrors[client.mirror_count..].to_vec(), registry.mirrors.len());
    let mut client = world.resource_mut::<NetClient>();
    (client.revision, client.mirror_count) = (revision, mirror_count);
    assert_extended(client.extend_protocol(protocol));
    for id in client.entities().filter(|_| is_remote).collect::<Vec<_>>() {
        lifecycle::mirror_all(world, id, &new_mirrors);
    }
}

/// Handles all of the client's notices. A nested call, from an observer that acts, leaves the notices to the outer
/// call.
pub(crate) fn handle_notices(world: &mut World) {
    let is_remote = NetMode::of(world) == NetMode::Client;
    if world
        .get_resource_mut::<NetClient>()
        .is_none_or(|mut client| std::mem::replace(&mut client.is_handling_notices, true))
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
    if let Some(mut client) = world.get_resource_mut::<NetClient>() {
        client.is_handling_notices = false;
    }
    if is_remote {
        world.resource_mut::<NetEntities>().unlinked.clear();
    }
}

/// Handles consecutive `Changed` notices, which are the most common, and returns the first notice that needs more than
/// an overwrite. Taking the client out of the world costs more than a change does, so it is done once a batch.
fn overwrite_batch(first: ClientNotice, client: &mut Client, world: &mut World) -> Option<ClientNotice> {
    let (mut notice, mut last) = (first, None);
    while let ClientNotice::Changed { entity, component } = notice
        && !component.is::<Parent>()
    {
        if last.is_none_or(|(kind, _)| kind != component) {
            last = world.resource::<Registry>().components.get(&component).map(|&fns| (component, fns));
        }
        let Some(((_, fns), copy)) = last.zip(entity_in_client(client, entity)) else { break };
        if !(fns.overwrite)(world, client, entity, copy) {
            break;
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
        ClientNotice::Replaced { provisional, real } => trigger_deferred_events(world, provisional, real),
        ClientNotice::Appeared(id) => lifecycle::on_appeared(world, id),
        ClientNotice::Vanished(id) => lifecycle::on_vanished(world, id),
        ClientNotice::Despawned(id) => lifecycle::on_despawned(world, id, is_remote),
        ClientNotice::TornAway(id) => lifecycle::on_torn_away(world, id),
        ClientNotice::Ownership { entity, owned } => {
            let Some(mut copy) = entity_mut_of(world, entity) else { return };
            if owned {
                copy.insert(Owned)
            } else {
                copy.remove::<Owned>()
            };
        }
        ClientNotice::Added { entity, component }
        | ClientNotice::Changed { entity, component }
        | ClientNotice::Removed { entity, component } => {
            let fns = world.resource::<Registry>().components.get(&component).copied().filter(|_| is_remote);
            let Some((fns, copy)) = fns.zip(entity_mut_of(world, entity).map(|copy| copy.id())) else { return };
            (fns.mirror)(world, entity, copy);
            entity_mut_of(world, entity).filter(|_| component.is::<Parent>()).as_mut().map(hierarchy::mirror);
        }
        ClientNotice::Event(event) if let Some(id) = event.target().filter(|id| !is_remote && id.is_provisional()) => {
            world.resource_mut::<NetClient>().host_provisionals.entry(id).and_modify(|events| events.push(event));
        }
        ClientNotice::Event(event) if let Some(trigger) = Triggers::find(world, &event) => {
            let target = event.target().and_then(|target| entity_of(world, target));
            trigger(world, event, Source::Server, target);
        }
        ClientNotice::Verdict(verdict)
            if let Some(answer) = world.resource_mut::<NetClient>().verdict_callbacks.remove(&verdict.action) =>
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

/// Triggers the events that a host's provisional entity emitted, now that the real entity is known.
fn trigger_deferred_events(world: &mut World, provisional: NetId, real: NetId) {
    let events = world.resource_mut::<NetClient>().host_provisionals.remove(&provisional);
    let target = world.resource::<NetEntities>().get(real);
    for event in events.into_iter().flatten() {
        match Triggers::find(world, &event) {
            Some(trigger) => trigger(world, event, Source::Server, target),
            None => _ = world.write_message(ClientMessage(ClientNotice::Event(event))),
        }
    }
}
