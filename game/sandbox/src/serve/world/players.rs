//! Players joining, resuming and leaving.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use bevy_app::{App, PreUpdate};
use bevy_ecs::prelude::*;
use tradelane::{ClientId, Posed, ServerNotice};
use tradelane_bevy::{
    Connections, Leaving, Lingering, NetServer, NetSystems, Owner, PlayerCharacter, PlayerSettings, Rejoined,
    ServerMessage,
};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Carried, Character, Gate, Hands, Held, Identity};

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
    app.world_mut().resource_mut::<PlayerSettings>().identify =
        |world, player| world.resource::<Gate>().identity(player).map(|identity| identity.0);
    app.init_resource::<OfflinePlayers>()
        .add_systems(PreUpdate, forget_identities.after(NetSystems::Receive))
        .add_observer(|new: On<Add, PlayerCharacter>, mut commands: Commands| then(&mut commands, new.entity, on_join))
        .add_observer(|back: On<Rejoined>, mut commands: Commands| then(&mut commands, back.entity, on_join))
        .add_observer(|lost: On<Add, Lingering>, mut commands: Commands| then(&mut commands, lost.entity, on_lost))
        .add_observer(|left: On<Leaving>, mut commands: Commands| then(&mut commands, left.entity, on_leave));
}

fn then(commands: &mut Commands, avatar: Entity, handle: fn(&mut World, Entity) -> Option<()>) {
    commands.queue(move |world: &mut World| _ = handle(world, avatar));
}

pub fn avatar_of(world: &World, player: ClientId) -> Option<Entity> {
    world.resource::<Connections>().character(player)
}

fn forget_identities(mut notices: MessageReader<ServerMessage>, gate: Res<Gate>) {
    for ServerMessage(notice) in notices.read() {
        if let ServerNotice::Left { client, .. } = notice {
            gate.forget(*client);
        }
    }
}

/// Fills in a new player's character, or greets a player who is back with the one that lingered.
fn on_join(world: &mut World, avatar: Entity) -> Option<()> {
    let &Owner(player) = world.get(avatar)?;
    let name = world.resource::<NetServer>().player(player)?.name().to_owned();
    let identity = world.resource::<Gate>().identity(player)?;
    let is_new = !world.entity(avatar).contains::<Avatar>();
    if is_new {
        world.resource::<Gate>().hold_seat(identity.clone());
        let kept = world.resource_mut::<OfflinePlayers>().remove(&identity);
        let kept = kept.unwrap_or_else(|| KeptPlayer::newcomer(&mut world.resource_mut::<Ledger>()));
        let KeptPlayer { bag, health, place, .. } = kept.revived();
        let body = (seen_within(SEEN_WITHIN_M), Hands::default());
        world.entity_mut(avatar).insert((body, Held::of(&bag), Carried(bag), health));
        spawning::begin(world, avatar, place);
    }
    chat::broadcast(world, format!("{name} {}", if is_new { "has joined" } else { "is back" }));
    world.entity_mut(avatar).insert((Nameplate(name.clone()), Avatar { identity, name }));
    set_owner(world, avatar, Some(player));
    Some(())
}

fn on_lost(world: &mut World, avatar: Entity) -> Option<()> {
    set_owner(world, avatar, None);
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

fn on_leave(world: &mut World, avatar: Entity) -> Option<()> {
    let (identity, kept) = KeptPlayer::of(world, avatar)?;
    chat::broadcast(world, format!("{} has left", kept.name));
    world.resource::<Gate>().free_seat(&identity);
    kept.place.aboard().inspect(|&aboard| hangar::stow_if_last_aboard(world, aboard));
    world.resource_mut::<OfflinePlayers>().insert(identity, kept);
    Some(())
}

pub fn update_locations(server: Res<NetServer>, mut avatars: Query<(&Character, &mut Location)>) {
    for (character, mut location) in &mut avatars {
        if let Some(pose) = server.scene().in_world(&character.pose()) {
            *location = Location { feet: pose.position, velocity: pose.velocity };
        }
    }
}
