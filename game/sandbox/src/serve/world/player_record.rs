//! The record of a player, as held while the player is offline and as written to the save.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};
use tradelane_bevy::NetEntities;
use tradelane_kit::{Carried, Character, Health, Identity, Inventory, Mode};

use super::boarding::Piloting;
use super::fleet::{DECK, ShipNumber};
use super::inventory::Ledger;
use super::lift::{self, Lift};
use super::ownership::OwnShip;
use super::players::{Avatar, Location};
use super::spawning::PendingSpawn;
use crate::rules::items::Bag;
use crate::rules::trade::Account;

const BAG_SLOTS: u8 = 36;
const FIRST_ITEMS: [(&str, u16); 6] =
    [("pick", 1), ("planks", 48), ("slab", 16), ("torch", 16), ("chest", 2), ("book", 2)];

#[derive(Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq)]
pub enum Place {
    #[default]
    Spawn,
    Afoot {
        feet: [f64; 3],
        yaw_deg: f32,
        is_ghost: bool,
    },
    Aboard(Aboard),
    /// At the helm of the player's ship, which has this much armour and is in no system. Both come out of the jump gate.
    Gate {
        shield: f32,
        hull: f32,
    },
}

/// A place on a ship.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq)]
pub struct Aboard {
    pub ship: ShipNumber,
    pub is_pilot: bool,
    /// The position in the ship's axes. A returning pilot stands there if another player has taken the helm.
    pub feet: [f64; 3],
    pub yaw_deg: f32,
    pub is_ghost: bool,
}

#[derive(Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(default)]
pub struct KeptPlayer {
    pub name: String,
    pub place: Place,
    pub health: Health,
    pub bag: Bag,
    pub account: Account,
    /// The player's own ship, which may have been wrecked since.
    pub ship: Option<ShipNumber>,
}

impl Place {
    /// Where an avatar would spawn on returning. `None` means in a town: the avatar is dead, or its ship has just been
    /// scrapped.
    pub fn of(world: &World, avatar: Entity) -> Option<Self> {
        if let Some(&PendingSpawn(place)) = world.get(avatar) {
            return Some(place);
        }
        let character =
            world.get::<Character>(avatar).filter(|_| world.get(avatar).is_some_and(|&one| !Health::is_dead(one)))?;
        let (yaw_deg, is_ghost) = (character.look.yaw_deg, character.mode == Mode::Ghost);
        if let Some(&Piloting(ship)) = world.get(avatar) {
            let (ship, feet) = (*world.get(ship)?, [0.0, DECK.height_m, 0.0]);
            return Some(Self::Aboard(Aboard { ship, is_pilot: true, feet, yaw_deg, is_ghost: false }));
        }
        let feet = world.get::<Location>(avatar)?.feet;
        let Some(parent) = character.parent.0 else {
            return Some(Self::Afoot { feet: feet.into(), yaw_deg, is_ghost });
        };
        let parent = world.resource::<NetEntities>().get(parent)?;
        if world.get::<Lift>(parent).is_some() {
            // The player returns at the foot of the lift, which will have moved on, to avoid fall damage.
            return Some(Self::Afoot { feet: feet.with_y(lift::FOOT.y).into(), yaw_deg, is_ghost });
        }
        let (ship, feet) = (*world.get(parent)?, character.position.into());
        Some(Self::Aboard(Aboard { ship, is_pilot: false, feet, yaw_deg, is_ghost }))
    }

    pub fn aboard(self) -> Option<Aboard> {
        if let Self::Aboard(aboard) = self { Some(aboard) } else { None }
    }
}

impl KeptPlayer {
    pub fn newcomer(ledger: &mut Ledger) -> Self {
        let mut bag = Bag::new(BAG_SLOTS);
        FIRST_ITEMS.into_iter().for_each(|(name, count)| _ = ledger.give(&mut bag, name, count));
        Self { bag, ..Self::default() }
    }

    pub fn of(world: &World, avatar: Entity) -> Option<(Identity, Self)> {
        let (Avatar { identity, name }, Carried(bag)) = world.get(avatar).zip(world.get::<Carried<Bag>>(avatar))?;
        let (place, health) = (Place::of(world, avatar).unwrap_or_default(), *world.get(avatar)?);
        let (account, ship) = (*world.get(avatar)?, world.get(avatar).map(|&OwnShip(ship)| ship));
        Some((identity.clone(), Self { name: name.clone(), place, health, bag: bag.clone(), account, ship }))
    }

    /// A player who logged out dead comes back alive, at the spawn.
    pub fn revived(self) -> Self {
        if self.health.is_dead() { Self { place: Place::Spawn, health: Health::default(), ..self } } else { self }
    }

    pub fn items(&self) -> u64 {
        self.bag.stacks().map(|stack| u64::from(stack.count)).sum::<u64>() + u64::from(self.account.cargo())
    }
}
