//! Players joining, resuming and leaving.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use bevy_app::{App, PreUpdate};
use bevy_ecs::message::MessageCursor;
use bevy_ecs::prelude::*;
use tradelane::{ClientId, Disconnect, Posed, ServerNotice};
use tradelane_bevy::{Connection, Connections, NetServer, NetSystems, Owner, Replicated, ServerMessage, Viewpoints};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Carried, Character, Departure, Gate, Hands, Held, Identity, Presence};

use super::boarding::Piloting;
use super::fleet::ShipNumber;
use super::inventory::Ledger;
use super::player_record::KeptPlayer;
use super::{chat, hangar, seen_within, spawning};
use crate::rules::Nameplate;

pub const SEEN_WITHIN_M: f64 = 100.0;

/// On a player's character, which outlives a lost connection. It has an [`Owner`] while its player is connected.
#[derive(Component)]
pub struct Avatar {
    pub identity: Identity,
    pub name: String,
}

/// Where an avatar is in the world as of the last tick, or is about to appear.
#[derive(Component, Clone, Copy)]
pub struct Location {
    pub feet: DVec3,
    pub velocity: DVec3,
}

#[derive(Resource)]
pub struct Avatars(pub Presence<Entity>);

/// The players who are not in the world.
#[derive(Resource, Default)]
pub struct OfflinePlayers {
    players: BTreeMap<Identity, KeptPlayer>,
    /// The players who have left since the last snapshot.
    unsaved: BTreeSet<Identity>,
    /// The offline players aboard each ship, and whether each was its pilot.
    crews: BTreeMap<ShipNumber, BTreeMap<Identity, bool>>,
}

impl OfflinePlayers {
    pub fn restored(players: impl Iterator<Item = (Identity, KeptPlayer)>) -> Self {
        let mut offline = Self::default();
        players.for_each(|(identity, player)| offline.insert(identity, player));
        Self { unsaved: BTreeSet::new(), ..offline }
    }

    pub fn players(&self) -> &BTreeMap<Identity, KeptPlayer> {
        &self.players
    }

    fn insert(&mut self, identity: Identity, player: KeptPlayer) {
        if let Some(aboard) = player.place.aboard() {
            self.crews.entry(aboard.ship).or_default().insert(identity.clone(), aboard.is_pilot);
        }
        self.unsaved.insert(identity.clone());
        self.players.insert(identity, player);
    }

    fn remove(&mut self, identity: &Identity) -> Option<KeptPlayer> {
        let player = self.players.remove(identity)?;
        if let Some(Entry::Occupied(mut crew)) = player.place.aboard().map(|aboard| self.crews.entry(aboard.ship)) {
            crew.get_mut().remove(identity);
            if crew.get().is_empty() {
                crew.remove();
            }
        }
        Some(player)
    }

    pub fn take_unsaved(&mut self) -> Vec<(Identity, KeptPlayer)> {
        let kept = |identity| self.players.get(&identity).cloned().map(|player| (identity, player));
        std::mem::take(&mut self.unsaved).into_iter().filter_map(kept).collect()
    }

    pub fn has_crew_of(&self, ship: ShipNumber) -> bool {
        self.crews.contains_key(&ship)
    }

    pub fn has_pilot_of(&self, ship: ShipNumber) -> bool {
        self.crews.get(&ship).is_some_and(|crew| crew.values().any(|&is_pilot| is_pilot))
    }
}

pub fn plugin(app: &mut App) {
    app.init_resource::<OfflinePlayers>().add_systems(PreUpdate, handle_joins_and_leaves.after(NetSystems::Receive));
}

pub fn avatar_of(world: &World, player: ClientId) -> Option<Entity> {
    world.resource::<Avatars>().0.character(&world.resource::<Gate>().identity(player)?)
}

fn with_presence<R>(world: &mut World, act: impl FnOnce(&mut Presence<Entity>, &mut NetServer, &mut World) -> R) -> R {
    world.resource_scope(|world, mut avatars: Mut<Avatars>| {
        world.resource_scope(|world, mut server: Mut<NetServer>| act(&mut avatars.0, &mut server, world))
    })
}

fn handle_joins_and_leaves(world: &mut World, mut notices: Local<MessageCursor<ServerMessage>>) {
    let join_or_leave = |ServerMessage(notice): &ServerMessage| match notice {
        &ServerNotice::Joined(player) => Some((player, None)),
        ServerNotice::Left { client, reason } => Some((*client, Some(reason.clone()))),
        _ => None,
    };
    for (player, reason) in notices.read(world.resource()).filter_map(join_or_leave).collect::<Vec<_>>() {
        match reason {
            None => _ = on_join(world, player),
            Some(reason) => on_leave(world, player, &reason),
        }
    }
    with_presence(world, |presence, server, _| presence.expired(server))
        .into_iter()
        .for_each(|avatar| despawn_avatar(world, avatar));
}

/// Gives a joining player a new avatar, or the one that lingered. `None` if the player has already left again.
fn on_join(world: &mut World, player: ClientId) -> Option<()> {
    let name = world.resource::<NetServer>().player(player)?.name().to_owned();
    let (identity, connection) =
        (world.resource::<Gate>().identity(player)?, world.resource::<Connections>().get(player)?);
    let avatar = with_presence(world, |presence, server, world| {
        presence.arrive(server, (identity.clone(), player), || world.spawn_empty().id())
    });
    let is_new = !world.entity(avatar).contains::<Avatar>();
    if is_new {
        world.resource::<Gate>().hold_seat(identity.clone());
        let kept = world.resource_mut::<OfflinePlayers>().remove(&identity);
        let kept = kept.unwrap_or_else(|| KeptPlayer::newcomer(&mut world.resource_mut::<Ledger>()));
        let KeptPlayer { bag, health, place, .. } = kept.revived();
        let body = (Replicated, seen_within(SEEN_WITHIN_M), Hands::default());
        world.entity_mut(avatar).insert((body, Held::of(&bag), Carried(bag), health));
        spawning::begin(world, avatar, place);
    }
    chat::broadcast(world, format!("{name} {}", if is_new { "has joined" } else { "is back" }));
    world.entity_mut(avatar).insert((Nameplate(name.clone()), Avatar { identity, name }));
    set_owner(world, avatar, Some(player));
    // The avatar replaces the Bevy binding's default character, which would be despawned with the connection.
    world.despawn(world.get::<Connection>(connection)?.character);
    world.entity_mut(connection).insert(Viewpoints(vec![avatar]));
    Some(())
}

fn set_owner(world: &mut World, avatar: Entity, player: Option<ClientId>) {
    for entity in [Some(avatar), world.get::<Piloting>(avatar).map(|piloting| piloting.0)].into_iter().flatten() {
        match player {
            Some(player) => _ = world.entity_mut(entity).insert(Owner(player)),
            None => _ = world.entity_mut(entity).remove::<Owner>(),
        }
    }
}

fn on_leave(world: &mut World, player: ClientId, reason: &Disconnect) {
    world.resource::<Gate>().forget(player);
    match with_presence(world, |presence, server, _| presence.depart(server, player, reason)) {
        Some(Departure::Leaves(avatar)) => despawn_avatar(world, avatar),
        Some(Departure::Lingers(avatar)) => set_owner(world, avatar, None),
        None => {}
    }
}

fn despawn_avatar(world: &mut World, avatar: Entity) {
    let Some((identity, kept)) = KeptPlayer::of(world, avatar) else { return };
    chat::broadcast(world, format!("{} has left", kept.name));
    world.resource::<Gate>().free_seat(&identity);
    kept.place.aboard().inspect(|&aboard| hangar::stow_if_last_aboard(world, aboard));
    world.resource_mut::<OfflinePlayers>().insert(identity, kept);
    world.despawn(avatar);
    world.flush();
}

pub fn update_locations(server: Res<NetServer>, mut avatars: Query<(&Character, &mut Location)>) {
    for (character, mut location) in &mut avatars {
        if let Some(pose) = server.scene().in_world(&character.pose()) {
            *location = Location { feet: pose.position, velocity: pose.velocity };
        }
    }
}
