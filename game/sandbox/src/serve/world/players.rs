//! Players joining, resuming and leaving.

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::{ClientId, Posed};
use tradelane_bevy::{Connections, Leaving, Lingering, NetServer, Owner, PlayerCharacter, Rejoined};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Carried, Character, Gate, Hands, Held, Identity};
use tradelane_store::StoreError;

use super::boarding::Piloting;
use super::hangar::Hangar;
use super::inventory::Ledger;
use super::jump_gate::Jumping;
use super::offline_players::OfflinePlayers;
use super::ownership::OwnShip;
use super::persistence::Saved;
use super::player_record::KeptPlayer;
use super::{chat, hangar, jump_gate, seen_within, spawning};
use crate::rules::{Nameplate, ShipBeacon};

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

pub fn plugin(app: &mut App) {
    app.init_resource::<OfflinePlayers>()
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

/// Takes a player out of the offline ones, and brings its ships into memory.
fn load(world: &mut World, identity: &Identity) -> Result<KeptPlayer, StoreError> {
    let kept = world.resource::<OfflinePlayers>().find(identity, &world.resource::<Saved>().0)?;
    let kept = kept.unwrap_or_else(|| KeptPlayer::newcomer(&mut world.resource_mut::<Ledger>()));
    let ships = [kept.ship, kept.place.aboard().map(|aboard| aboard.ship)];
    ships.into_iter().flatten().try_for_each(|ship| hangar::load_if_stowed(world, ship))?;
    world.resource_mut::<OfflinePlayers>().remove(identity);
    Ok(kept)
}

/// Fills in a new player's character, or greets a player who is back with the one that lingered.
fn on_join(world: &mut World, avatar: Entity) -> Option<()> {
    let &Owner(player) = world.get(avatar)?;
    let name = world.resource::<NetServer>().player(player)?.name().to_owned();
    let identity = world.resource::<Gate>().identity(player)?;
    let is_new = !world.entity(avatar).contains::<Avatar>();
    if is_new {
        let kept = match load(world, &identity) {
            Ok(kept) => kept,
            Err(cause) => {
                tracing::error!("{name} cannot play: {cause}");
                world
                    .resource_mut::<NetServer>()
                    .kick(player, "the server cannot read your character: tell its operator");
                return None;
            }
        };
        let mut kept = KeptPlayer { name: name.clone(), ..kept.revived() };
        jump_gate::arrive(world, &mut kept);
        let KeptPlayer { bag, health, place, account, ship, .. } = kept;
        let body = (seen_within(SEEN_WITHIN_M), Hands::default());
        world.entity_mut(avatar).insert((body, Held::of(&bag), Carried(bag), health, account, ShipBeacon(None)));
        if let Some(ship) = ship {
            world.entity_mut(avatar).insert(OwnShip(ship));
            // A ship that the player is aboard may be moving, and so waits until the player can see.
            if place.aboard().is_none_or(|aboard| aboard.ship != ship) {
                world.resource_mut::<Hangar>().queue_spawn(ship);
            }
        }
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
    let ((identity, mut kept), is_jumping) =
        (KeptPlayer::of(world, avatar)?, world.entity(avatar).contains::<Jumping>());
    chat::broadcast(world, format!("{} has {}", kept.name, if is_jumping { "jumped" } else { "left" }));
    let aboard = kept.place.aboard();
    if is_jumping {
        jump_gate::depart(world, &mut kept);
    }
    aboard.inspect(|&aboard| hangar::stow_if_last_aboard(world, avatar, aboard));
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
