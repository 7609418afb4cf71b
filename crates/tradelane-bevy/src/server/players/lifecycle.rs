//! Joining, reconnecting and leaving.

use std::collections::BTreeMap;
use std::time::Duration;

use bevy_ecs::prelude::*;
use tradelane::{ClientId, Departure, Disconnect, PlayerInfo, Presence};

use super::components::{Connection, Leaving, Lingering, PlayerCharacter, Rejoined, Rooms, Viewpoints};
use crate::base::compat::OnRemove;
use crate::base::disabled::including_disabled;
use crate::base::markers::{Owned, Replicated};
use crate::endpoint::client::NetClient;
use crate::endpoint::server::NetServer;
use crate::server::interest::{InterestState, Owner, Viewers};

/// How a server knows its players again, and how long it waits for them.
#[derive(Resource, Clone, Copy, Debug)]
#[non_exhaustive]
#[doc(alias = "reconnect", alias = "session")]
pub struct PlayerSettings {
    /// How long a character stays once its connection is found to be lost. A minute by default.
    pub linger: Duration,
    /// The account that a player who has just joined logged in with, which by default is its
    /// [`account`](tradelane::Player::account). A player with none is known
    /// only for as long as one [`join`](crate::NetSession::join) goes on reconnecting.
    pub identify: fn(&World, ClientId) -> Option<String>,
}

impl Default for PlayerSettings {
    fn default() -> Self {
        let identify =
            |world: &World, client| Some(world.resource::<NetServer>().player(client)?.account()?.to_owned());
        Self { linger: Presence::<(), ()>::default().linger, identify }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Identity {
    Account(String),
    ResumeToken([u8; 32]),
    /// A player who cannot come back.
    Once(ClientId),
}

/// One player's stay, through all its connections. It is named by the id of the first.
struct Stay {
    client: ClientId,
    character: Entity,
    can_return: bool,
    /// What the last connection had, once that has ended.
    view: Option<(Viewpoints, Rooms)>,
}

#[derive(Clone, Copy)]
struct Connected {
    connection: Entity,
    info: Entity,
    stay: ClientId,
}

/// Finds a player's [`Connection`] entity, and its character.
#[derive(Resource, Default)]
pub struct Connections {
    connected: BTreeMap<ClientId, Connected>,
    stays: BTreeMap<ClientId, Stay>,
    presence: Presence<ClientId, Identity>,
}

impl Connections {
    /// The entity, while the player is in the game.
    pub fn get(&self, client: ClientId) -> Option<Entity> {
        self.connected.get(&client).map(|connected| connected.connection)
    }

    /// The player's newest [`PlayerCharacter`], while the player is in the game.
    pub fn character(&self, client: ClientId) -> Option<Entity> {
        self.stays.get(&self.connected.get(&client)?.stay).map(|stay| stay.character)
    }

    /// Stops waiting for an [account](PlayerSettings::identify) whose connection is lost, so that its character leaves.
    pub fn dismiss(&mut self, account: &str) {
        self.presence.dismiss(&Identity::Account(account.into()));
    }
}

fn with_presence<R>(world: &mut World, act: impl FnOnce(&mut Presence<ClientId, Identity>, &mut NetServer) -> R) -> R {
    let linger = world.resource::<PlayerSettings>().linger;
    let mut presence = std::mem::take(&mut world.resource_mut::<Connections>().presence);
    presence.linger = linger;
    let result = act(&mut presence, &mut world.resource_mut::<NetServer>());
    world.resource_mut::<Connections>().presence = presence;
    result
}

pub(crate) fn on_joined(world: &mut World, client: ClientId) {
    let server = world.resource::<NetServer>();
    let Some(name) = server.player(client).map(|player| player.name().to_string()) else { return };
    let account = (world.resource::<PlayerSettings>().identify)(world, client).map(Identity::Account);
    let identity = account.or_else(|| server.resume_token(client).map(Identity::ResumeToken));
    let is_host = server.is_host(client) && world.contains_resource::<NetClient>();
    let (can_return, identity) = (identity.is_some(), identity.unwrap_or(Identity::Once(client)));
    let stay = with_presence(world, |presence, server| presence.arrive(server, (identity, client), || client));
    world.resource_mut::<InterestState>().on_joined();

    if let Some(earlier) = world.resource::<Connections>().stays.get(&stay).map(|stay| stay.client) {
        close_connection(world, earlier);
        rename_player(world, earlier, client);
    }
    let earlier = world.resource_mut::<Connections>().stays.remove(&stay);
    let earlier = earlier.filter(|earlier| world.get::<PlayerCharacter>(earlier.character).is_some());
    let info = world.spawn((Replicated, Owner(client), PlayerInfo { client: Some(client), name, ping_ms: 0 })).id();
    let is_back = earlier.is_some();
    let (character, view) = match earlier {
        Some(Stay { character, view, .. }) => (world.entity_mut(character).insert(Owner(client)).id(), view),
        None => (world.spawn((Replicated, Owner(client))).id(), None),
    };
    // The host's client would say so only after the game's observers had run.
    if is_host {
        world.entity_mut(character).insert(Owned);
    }
    let connection = world.spawn(view.unwrap_or_else(|| (Viewpoints(vec![character]), Rooms::default()))).id();
    let mut connections = world.resource_mut::<Connections>();
    connections.connected.insert(client, Connected { connection, info, stay });
    connections.stays.insert(stay, Stay { client, character, can_return, view: None });
    world.entity_mut(connection).insert(Connection { client, info, character });

    // The game's observer may have despawned the character.
    let Ok(mut entity) = world.get_entity_mut(character) else { return };
    if is_back {
        entity.remove::<Lingering>();
        world.trigger(Rejoined { entity: character, client });
    } else {
        entity.insert(PlayerCharacter);
    }
}

/// Gives all that a player's old id owned or viewed to its new one.
fn rename_player(world: &mut World, old: ClientId, new: ClientId) {
    for mut owner in including_disabled(world, World::query::<&mut Owner>).iter_mut(world) {
        if owner.0 == old {
            owner.0 = new;
        }
    }
    for mut viewers in including_disabled(world, World::query::<&mut Viewers>).iter_mut(world) {
        if viewers.bypass_change_detection().0.remove(&old) {
            viewers.0.insert(new);
        }
    }
}

pub(crate) fn on_left(world: &mut World, client: ClientId, reason: &Disconnect) {
    let Connections { connected, stays, .. } = world.resource();
    let can_return = connected.get(&client).and_then(|one| stays.get(&one.stay)).is_some_and(|stay| stay.can_return);
    let reason = if can_return { reason } else { &Disconnect::Left };
    let departure = with_presence(world, |presence, server| presence.depart(server, client, reason));
    close_connection(world, client);
    match departure {
        Some(Departure::Leaves(stay)) => end_stay(world, stay),
        Some(Departure::Lingers(stay)) => {
            let character = world.resource::<Connections>().stays.get(&stay).map(|stay| stay.character);
            if let Some(mut character) = character.and_then(|character| world.get_entity_mut(character).ok()) {
                character.insert(Lingering);
            }
        }
        None => {}
    }
}

fn close_connection(world: &mut World, client: ClientId) {
    let Some(Connected { connection, info, stay }) = world.resource_mut::<Connections>().connected.remove(&client)
    else {
        return;
    };
    let view = (world.get(connection).cloned().unwrap_or_default(), world.get(connection).cloned().unwrap_or_default());
    world.resource_mut::<Connections>().stays.entry(stay).and_modify(|stay| stay.view = Some(view));
    world.try_despawn(connection).ok();
    world.try_despawn(info).ok();
}

fn end_stay(world: &mut World, stay: ClientId) {
    let Some(Stay { client, character, .. }) = world.resource_mut::<Connections>().stays.remove(&stay) else { return };
    let mut characters =
        including_disabled(world, World::query_filtered::<(Entity, Option<&Owner>), With<PlayerCharacter>>);
    let is_theirs = |&(entity, owner): &(Entity, Option<&Owner>)| entity == character || owner == Some(&Owner(client));
    for entity in Vec::from_iter(characters.iter(world).filter(is_theirs).map(|(entity, _)| entity)) {
        world.trigger(Leaving { entity });
        world.flush();
        match world.get_entity_mut(entity) {
            Ok(character) if character.contains::<PlayerCharacter>() => character.despawn(),
            _ => {}
        }
    }
    if let Ok(mut kept) = world.get_entity_mut(character) {
        kept.remove::<Lingering>();
    }
}

/// Ends the stays of the players who have not come back in time.
pub(crate) fn end_lingering(world: &mut World) {
    let Connections { connected, stays, .. } = world.resource();
    if stays.len() > connected.len() && world.contains_resource::<NetServer>() {
        with_presence(world, |presence, server| presence.expired(server))
            .into_iter()
            .for_each(|stay| end_stay(world, stay));
    }
}

/// For when the server is going, or has been replaced.
pub(crate) fn drop_all(world: &mut World) {
    while let Some(&client) = world.resource::<Connections>().connected.keys().next() {
        close_connection(world, client);
    }
    while let Some(&stay) = world.resource::<Connections>().stays.keys().next() {
        end_stay(world, stay);
    }
    world.resource_mut::<Connections>().presence = Presence::default();
}

pub(crate) fn kick_if_despawned(
    removed: OnRemove<Connection>,
    connections: Query<&Connection>,
    mut commands: Commands,
) {
    let (entity, Ok(&Connection { client, .. })) = (removed.entity, connections.get(removed.entity)) else { return };
    commands.queue(move |world: &mut World| {
        if world.resource::<Connections>().get(client) == Some(entity)
            && let Some(mut server) = world.get_resource_mut::<NetServer>()
        {
            server.kick(client, "the game ended the connection");
        }
    });
}

type NewCharacter = (With<PlayerCharacter>, Or<(Added<PlayerCharacter>, Changed<Owner>)>);

/// Makes a new [`PlayerCharacter`] its owner's character, and the viewpoint in place of the last.
pub(crate) fn follow_characters(
    characters: Query<(Entity, Option<&Owner>), NewCharacter>,
    mut players: Query<(&mut Connection, Option<&mut Viewpoints>)>,
    connections: ResMut<Connections>,
) {
    let Connections { connected, stays, .. } = connections.into_inner();
    for (character, owner) in &characters {
        let Some(&Owner(client)) = owner else {
            tracing::error!("{character} is a `PlayerCharacter` of no player: give it an `Owner`");
            continue;
        };
        let Some(stay) = stays.values_mut().find(|stay| stay.client == client && stay.character != character) else {
            continue;
        };
        let last = std::mem::replace(&mut stay.character, character);
        let mut player = connected.get(&client).and_then(|connected| players.get_mut(connected.connection).ok());
        let viewpoints = match &mut player {
            Some((connection, viewpoints)) => {
                connection.character = character;
                viewpoints.as_deref_mut()
            }
            None => stay.view.as_mut().map(|(viewpoints, _)| viewpoints),
        };
        viewpoints.into_iter().flat_map(|all| &mut all.0).filter(|one| **one == last).for_each(|one| *one = character);
    }
}
