//! Which ship is whose.
//!
//! A player has at most one ship: the last that was nobody's when the player took its helm. That ship has the player's
//! [`Nameplate`]. It is in the world while its owner or anyone aboard is, and is otherwise stowed.

use std::collections::BTreeMap;

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane_bevy::{BodyCommands, NetServer};
use tradelane_kit::{Ship, ShipCommand};
use tradelane_store::including_disabled;

use super::boarding::Piloting;
use super::fleet::ShipNumber;
use super::hangar::{self, Hangar};
use super::players::Avatar;
use crate::rules::trade::Account;
use crate::rules::{Nameplate, ShipBeacon};

/// On an avatar, its player's ship.
#[derive(Component, Clone, Copy)]
pub struct OwnShip(pub ShipNumber);

pub fn plugin(app: &mut App) {
    app.add_observer(|seated: On<Insert, Piloting>, mut commands: Commands| {
        let avatar = seated.entity;
        commands.queue(move |world: &mut World| _ = claim(world, avatar));
    });
}

/// Makes the ship that an avatar has begun to fly its own, unless that is someone's already.
fn claim(world: &mut World, avatar: Entity) -> Option<()> {
    let (&Piloting(ship), name) = (world.get(avatar)?, world.get::<Avatar>(avatar)?.name.clone());
    let &number = world.get::<ShipNumber>(ship).filter(|_| world.get::<Nameplate>(ship).is_none())?;
    if let Some(&OwnShip(old)) = world.get(avatar) {
        hangar::entity_of(world, old).inspect(|&old| _ = world.entity_mut(old).remove::<Nameplate>());
        world.resource_mut::<Hangar>().ships.entry(old).and_modify(|kept| kept.owner = None);
    }
    world.entity_mut(ship).insert(Nameplate(name));
    world.entity_mut(avatar).insert(OwnShip(number));
    Some(())
}

/// The avatar of a ship's owner, if that is in the world.
pub fn owner_of(world: &World, ship: ShipNumber) -> Option<Entity> {
    including_disabled::<OwnShip>(world).find(|(_, own)| own.0 == ship).map(|(avatar, _)| avatar)
}

type Shipowner =
    (Entity, &'static Avatar, &'static OwnShip, &'static Account, &'static mut ShipBeacon, Option<&'static Piloting>);

/// Keeps each owner's beacon on its ship, and each ship's name and speed as its owner's.
pub fn follow_own_ships(
    mut commands: Commands,
    (server, hangar): (Res<NetServer>, Res<Hangar>),
    mut owners: Query<Shipowner>,
    ships: Query<(Entity, &ShipNumber, &Ship, &Nameplate)>,
) {
    let owned: BTreeMap<_, _> =
        ships.iter().map(|(entity, &number, ship, name)| (number, (entity, ship, name))).collect();
    for (avatar, Avatar { name, .. }, OwnShip(number), account, mut beacon, piloting) in &mut owners {
        let Some(&(entity, ship, nameplate)) = owned.get(number) else {
            // It has been wrecked, unless it is about to enter the world.
            if !hangar.ships.contains_key(number) {
                commands.entity(avatar).remove::<OwnShip>();
                beacon.0 = None;
            }
            continue;
        };
        if beacon.0.is_none() || piloting.is_none_or(|piloting| piloting.0 != entity) {
            beacon.set_if_neq(ShipBeacon(server.scene().in_world(&ship.pose).map(|pose| pose.position)));
        }
        if nameplate.0 != *name {
            commands.entity(entity).insert(Nameplate(name.clone()));
        }
        if ship.speed_bonus != account.speed_bonus() {
            commands.command_body(entity, ShipCommand::SetSpeedBonus(account.speed_bonus()));
        }
    }
}
