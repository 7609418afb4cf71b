//! Keeping the engine's viewpoints and rooms, and the world's pings, up to date.

use bevy_ecs::prelude::*;
use tradelane::limits::MAX_VIEWPOINTS;
use tradelane::{PlayerInfo, Viewpoint};

use super::components::{Connection, Rooms, Viewpoints};
use crate::base::entities::NetEntity;
use crate::endpoint::server::NetServer;
use crate::server::changes::NewlyReplicated;

/// A ping goes to every player, so it is sent again only when it is off by more than this plus a tenth of its value.
const PING_TOLERANCE_MS: u16 = 5;
const PING_INTERVAL_S: u64 = 2;

pub(crate) fn update_pings(
    server: Res<NetServer>,
    connections: Query<&Connection>,
    mut infos: Query<&mut PlayerInfo>,
    mut last_period: Local<u64>,
) {
    let period = server.tick().0 / (u64::from(server.tick_rate().per_second()) * PING_INTERVAL_S);
    if std::mem::replace(&mut *last_period, period) == period {
        return;
    }
    for connection in &connections {
        let (Some(player), Ok(mut info)) = (server.player(connection.client), infos.get_mut(connection.info)) else {
            continue;
        };
        let ping_ms = u16::try_from(player.link().round_trip.as_millis()).unwrap_or(u16::MAX);
        if ping_ms.abs_diff(info.ping_ms) > PING_TOLERANCE_MS + ping_ms / 10 {
            info.ping_ms = ping_ms;
        }
    }
}

type ConnectionData = (&'static Connection, Option<Ref<'static, Viewpoints>>, Option<Ref<'static, Rooms>>);

/// Gives the engine each connection's [`Viewpoints`] and [`Rooms`]. A missing component counts as an empty list.
pub(crate) fn sync_viewpoints_and_rooms(
    mut server: ResMut<NetServer>,
    connections: Query<ConnectionData>,
    ids: Query<&NetEntity>,
    newly_replicated: Res<NewlyReplicated>,
    mut resolved: Local<Vec<Viewpoint>>,
) {
    // The engine refuses viewpoints and rooms only for a player who has just left.
    for (&Connection { client, .. }, viewpoints, rooms) in &connections {
        if viewpoints.as_ref().is_none_or(Ref::is_changed) || !newly_replicated.0.is_empty() {
            resolved.clear();
            let entities = viewpoints.iter().flat_map(|viewpoints| &viewpoints.0);
            resolved
                .extend(entities.filter_map(|&entity| ids.get(entity).ok()).map(|entity| Viewpoint::Entity(entity.0)));
            if resolved.len() > MAX_VIEWPOINTS {
                tracing::error!("client {client} sees from only the first {MAX_VIEWPOINTS} of its viewpoints");
                resolved.truncate(MAX_VIEWPOINTS);
            }
            server.set_viewpoints(client, &resolved).ok();
        }
        if rooms.as_ref().is_none_or(Ref::is_changed) {
            server.set_rooms(client, rooms.iter().flat_map(|rooms| &rooms.0).copied()).ok();
        }
    }
}
