//! Carrying out a request to join, host or leave, and clearing up after a server or a client that has gone.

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
use crate::endpoint::serial::Serial;
use crate::endpoint::server::NetServer;
use crate::events::send::Outgoing;
use crate::registry::Registry;
use crate::server::players;

/// Inserts a server, a client or both, or says why it cannot.
pub type Start = Box<dyn FnOnce(&mut World) -> Result<(), String> + Send + Sync>;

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
    /// Whether a request was started in this frame.
    pub(super) has_started: bool,
    /// Why the last request could not be started.
    pub(super) failure: Option<String>,
    pub(super) rejoin: Option<Rejoin>,
    pub(super) closing: Closing,
    /// The server and the client that the world was last made ready for.
    known: Endpoints,
}

pub(crate) fn begin_frame(world: &mut World) {
    follow_endpoints(world);
    let Some(now) = world.get_resource::<Time<Real>>().map(Time::elapsed) else { return };
    if world.resource::<Session>().request.is_some() {
        leave(world);
    }
    let mut session = world.resource_mut::<Session>();
    session.closing.run(now);
    if session.request.is_some()
        && session.closing.free_ports(now)
        && let Some(start) = session.request.take().flatten()
    {
        let failure = start(world).inspect_err(|cause| tracing::error!("the game could not be started: {cause}")).err();
        follow_endpoints(world);
        let mut session = world.resource_mut::<Session>();
        (session.has_started, session.failure) = (true, failure);
    }
}

/// The server and the client stay in the world until its entities are gone, for the game's observers.
fn leave(world: &mut World) {
    if world.contains_resource::<NetServer>() {
        players::drop_all(world);
        let mut replicated = including_disabled(world, World::query_filtered::<Entity, With<Replicated>>);
        for entity in replicated.iter(world).collect::<Vec<_>>() {
            world.try_despawn(entity).ok();
        }
        world.resource_mut::<Outgoing>().0.clear();
    } else if world.contains_resource::<NetClient>() {
        despawn_replicas(world);
    }
    let (now, server, client) =
        (world.resource::<Time<Real>>().elapsed(), world.remove_resource(), world.remove_resource());
    let mut session = world.resource_mut::<Session>();
    session.closing.add(server, client, now);
    session.failure = None;
    follow_endpoints(world);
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
