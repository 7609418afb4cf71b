//! Carrying out a request to join, host or leave, and clearing up after a server or a client that has gone.

use std::time::Duration;

use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};
use tradelane::Rejoin;

use super::closing::Closing;
use crate::base::disabled::including_disabled;
use crate::base::entities::NetEntities;
use crate::base::markers::{Appeared, Owned, Replicated};
use crate::base::phase::Phase;
use crate::client::lifecycle::despawn_replicas;
use crate::endpoint::client::NetClient;
use crate::endpoint::mode::{ComingMode, NetMode};
use crate::endpoint::serial::Serial;
use crate::endpoint::server::NetServer;
use crate::events::send::Outgoing;
use crate::registry::Registry;
use crate::server::interest::Owner;
use crate::server::{self, ids, players};

type InsertEndpoints = Box<dyn FnOnce(&mut World) -> Result<(), String> + Send + Sync>;

/// A game to start.
pub struct Start {
    pub(super) mode: NetMode,
    /// Inserts a server, a client or both, or says why it cannot.
    insert: InsertEndpoints,
}

impl Start {
    pub(super) fn new(
        mode: NetMode,
        insert: impl FnOnce(&mut World) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        Self { mode, insert: Box::new(insert) }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Endpoints {
    server: Option<Serial>,
    client: Option<Serial>,
}

impl Endpoints {
    fn of(world: &World) -> Self {
        Self {
            server: world.get_resource::<NetServer>().map(|server| server.serial),
            client: world.get_resource::<NetClient>().map(|client| client.serial),
        }
    }

    fn is_remote(self) -> bool {
        self.client.is_some() && self.server.is_none()
    }
}

#[derive(Resource, Default)]
pub(crate) struct Session {
    /// The game's last request: to leave, and then to start anything that it has.
    pub(super) request: Option<Option<Start>>,
    /// Whether the app leaves its game in this frame, once the `OnExit` schedules have run.
    pub(super) is_leaving: bool,
    /// The replicated entities that the game has spawned for its next server, which leaving spares.
    spared: EntityHashSet,
    /// Whether a request has failed to start in this frame.
    pub(super) has_just_failed: bool,
    /// Why the last request could not be started.
    pub(super) failure: Option<String>,
    pub(super) rejoin: Option<Rejoin>,
    pub(super) closing: Closing,
    /// The server and the client that the world was last made ready for.
    known: Endpoints,
}

impl Session {
    pub fn is_leaving(&self) -> bool {
        self.is_leaving
    }
}

pub(crate) fn begin_frame(world: &mut World) {
    follow_endpoints(world);
    let session = world.resource::<Session>();
    let (is_in_game, request) = (session.known != Endpoints::default(), session.request.as_ref().map(Option::is_some));
    let Some(now) = world.get_resource::<Time<Real>>().map(Time::elapsed) else {
        return assert!(request.is_none() && !is_in_game, "add Bevy's `TimePlugin` or `MinimalPlugins` to the app");
    };
    world.resource_mut::<Session>().closing.run(now);
    match request {
        Some(starts_another) if is_in_game => {
            let spared = spawned_for_next_server(world);
            let mut session = world.resource_mut::<Session>();
            (session.is_leaving, session.spared) = (true, spared);
            for (_, fns) in world.resource::<Registry>().globals.clone() {
                (fns.begin_leaving)(world, starts_another);
            }
        }
        Some(_) => start(world, now),
        None => {}
    }
}

/// What was spawned since the call that ends this server, unless it belongs to one of this server's players.
fn spawned_for_next_server(world: &mut World) -> EntityHashSet {
    let is_ending = world.get_resource::<NetServer>().is_some_and(|server| server.is_ending);
    let spawned = if is_ending { ids::unassigned(world) } else { Vec::new() };
    spawned.into_iter().filter(|&entity| world.get::<Owner>(entity).is_none()).collect()
}

fn start(world: &mut World, now: Duration) {
    let mut session = world.resource_mut::<Session>();
    session.failure = None;
    if !session.closing.free_ports(now) {
        return;
    }
    let Some(start) = session.request.take().flatten() else { return };
    world.remove_resource::<ComingMode>();
    let failure = (start.insert)(world).err();
    failure.iter().for_each(|cause| tracing::error!("the game could not be started: {cause}"));
    follow_endpoints(world);
    let mut session = world.resource_mut::<Session>();
    (session.has_just_failed, session.failure) = (failure.is_some(), failure);
}

/// Runs between the `OnExit` schedules, which see the game as it was, and the `OnEnter` ones, which see none of it. The server
/// and the client stay in the world until its entities are gone, for the game's observers.
pub(crate) fn leave(world: &mut World) {
    let now = world.resource::<Time<Real>>().elapsed();
    if world.contains_resource::<NetServer>() {
        receive_hosts_last_events(world, now);
        players::drop_all(world);
        let mut replicated = including_disabled(world, World::query_filtered::<Entity, With<Replicated>>);
        let spared = std::mem::take(&mut world.resource_mut::<Session>().spared);
        for entity in Vec::from_iter(replicated.iter(world).filter(|entity| !spared.contains(entity))) {
            world.try_despawn(entity).ok();
        }
        *world.resource_mut::<Outgoing>() = Outgoing::default();
    } else if world.contains_resource::<NetClient>() {
        despawn_replicas(world);
    }
    let (server, client) = (world.remove_resource(), world.remove_resource());
    let mut session = world.resource_mut::<Session>();
    session.closing.add(server, client, now);
    session.is_leaving = false;
    follow_endpoints(world);
}

/// A guest's last events reach a server that goes on, but a host's server ends with the host.
fn receive_hosts_last_events(world: &mut World, now: Duration) {
    let Some(mut host) = world.get_resource_mut::<NetClient>() else { return };
    host.receive(now);
    host.disconnect();
    host.send();
    server::receive::receive(world);
}

/// Brings the world into line with its `NetServer` and `NetClient`, which the game may also insert and remove itself.
pub(crate) fn follow_endpoints(world: &mut World) {
    let now = Endpoints::of(world);
    if world.resource::<Session>().known == now {
        return;
    }
    let mut session = world.resource_mut::<Session>();
    let before = std::mem::replace(&mut session.known, now);
    session.failure = None;
    if before.client.is_some() && before.client != now.client {
        session.rejoin = None;
    }
    if before.server.is_some() && now.server.is_none() {
        players::drop_all(world);
    }
    if before.client != now.client || before.is_remote() != now.is_remote() {
        despawn_replicas(world);
        for entity in world.resource::<NetEntities>().all() {
            match world.get_entity_mut(entity) {
                // An earlier server's entity would be taken for one of the new server's.
                Ok(stale) if now.is_remote() => stale.despawn(),
                Ok(mut shared) => _ = shared.remove::<(Owned, Appeared)>(),
                Err(_) => {}
            }
        }
    }
    if now == Endpoints::default() || (before.is_remote() && !now.is_remote()) {
        for (_, fns) in world.resource::<Registry>().globals.clone() {
            (fns.restore)(world);
        }
    }
    if before.server.is_none() && now.server.is_some() {
        Phase::StartServer.run(world);
    }
}

/// Replaces a client that [`join`](super::NetSession::join) made and whose connection is lost.
pub(super) fn rejoin_if_lost(world: &mut World) {
    let Some(mut rejoin) = world.resource_mut::<Session>().rejoin.take() else { return };
    let now = world.resource::<Time<Real>>().elapsed();
    if let Some(old) = world.get_resource::<NetClient>()
        && let Some(mut new) = rejoin.follow(old, now)
    {
        new.make_resumable(Some(old));
        world.insert_resource(NetClient::new(new));
        follow_endpoints(world);
    }
    world.resource_mut::<Session>().rejoin = Some(rejoin);
}
