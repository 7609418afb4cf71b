//! The three entities that each player has on the server: its connection, its info and its character.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use tradelane::limits::{MAX_PLAYER_NAME_BYTES, MAX_VIEWPOINTS};
use tradelane::{ClientId, Replicate, Room, Viewpoint};

use super::changes::NewlyReplicated;
use super::interest::{InterestState, Owner};
use crate::base::entities::NetEntity;
use crate::base::markers::Replicated;
use crate::endpoint::server::NetServer;

/// A ping goes to every player, so it is sent again only when it is off by more than this plus a tenth of its value.
const PING_TOLERANCE_MS: u16 = 5;
const PING_INTERVAL_S: u64 = 2;

/// On the server only, the entity that stands for a player's connection. Observe its `Add` and `Remove`
/// to learn of joining and leaving.
#[derive(Component, Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Connection {
    /// The player.
    pub client: ClientId,
    /// The player's entity with [`PlayerInfo`].
    pub info: Entity,
    /// The player's entity with [`PlayerCharacter`].
    pub character: Entity,
}

/// Finds a player's [`Connection`] entity.
#[derive(Resource, Default)]
pub struct Connections(BTreeMap<ClientId, Entity>);

impl Connections {
    /// The entity, while the player is in the game.
    pub fn get(&self, client: ClientId) -> Option<Entity> {
        self.0.get(&client).copied()
    }
}

/// What everyone sees of a player, on an entity that the player owns. A client without Bevy reads this component as
/// [`tradelane::PlayerInfo`].
#[derive(Component, Replicate, Clone, Debug, Default, PartialEq, Eq)]
pub struct PlayerInfo {
    /// The player.
    pub client: Option<ClientId>,
    /// The name given at login.
    #[replicate(max_len = MAX_PLAYER_NAME_BYTES)]
    pub name: String,
    /// The player's round trip to the server, to within a tenth plus 5 ms.
    #[doc(alias = "RTT", alias = "latency")]
    pub ping_ms: u16,
}

/// On the server, marks the replicated entity that a player is given on joining. Observe this marker's `Add` to give
/// the entity a body. The entity is despawned when the player leaves, unless the marker has been removed.
#[derive(Component, Clone, Copy, Debug)]
#[doc(alias = "pawn", alias = "avatar")]
pub struct PlayerCharacter;

/// On a [`Connection`], the replicated entities that the player sees from. The list starts with the character.
#[derive(Component, Clone, Debug, Default)]
#[doc(alias = "area of interest", alias = "interest management")]
pub struct Viewpoints(pub Vec<Entity>);

/// On a [`Connection`], the rooms that the player is in. The list starts empty.
#[derive(Component, Clone, Debug, Default)]
pub struct Rooms(pub Vec<Room>);

pub(crate) fn on_joined(world: &mut World, client: ClientId) {
    let Some(name) = world.resource::<NetServer>().player(client).map(|player| player.name().to_string()) else {
        return;
    };
    world.resource_mut::<InterestState>().on_joined();
    let info = world.spawn((Replicated, Owner(client), PlayerInfo { client: Some(client), name, ping_ms: 0 })).id();
    let character = world.spawn((Replicated, Owner(client))).id();
    let connection = world.spawn((Viewpoints(vec![character]), Rooms::default())).id();
    world.resource_mut::<Connections>().0.insert(client, connection);
    world.entity_mut(connection).insert(Connection { client, info, character });
    // The game's observer may have despawned the character.
    world.get_entity_mut(character).map(|mut character| _ = character.insert(PlayerCharacter)).ok();
}

pub(crate) fn on_left(world: &mut World, client: ClientId) {
    let Some(connection) = world.resource_mut::<Connections>().0.remove(&client) else { return };
    let Some(&Connection { info, character, .. }) = world.get(connection) else { return };
    world.despawn(connection);
    world.try_despawn(info).ok();
    if world.get::<PlayerCharacter>(character).is_some() {
        world.despawn(character);
    }
}

pub(crate) fn drop_all(world: &mut World) {
    for client in world.resource::<Connections>().0.keys().copied().collect::<Vec<_>>() {
        on_left(world, client);
    }
}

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
            resolved.extend(ids.iter_many(entities).map(|entity| Viewpoint::Entity(entity.0)));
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
