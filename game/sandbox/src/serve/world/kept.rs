//! A player as it is kept while it is away, and in the save.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};
use tradelane_bevy::NetEntities;
use tradelane_kit::{Armour, Carried, Character, Fixture, Health, Identity, Inventory, Mode, Ship};

use super::arrival::Arriving;
use super::belongings::Ledger;
use super::boarding::Piloting;
use super::players::{Avatar, Whereabouts};
use super::stations::Moored;
use crate::rules::items::Bag;
use crate::rules::map::STATIONS;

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
    /// At the helm of a ship.
    Docked {
        station: usize,
        berth: [f64; 3],
        damage: f32,
    },
}

#[derive(Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(default)]
pub struct KeptPlayer {
    pub name: String,
    pub place: Place,
    pub health: Health,
    pub bag: Bag,
}

impl Place {
    /// A ship that is not docked is not kept, so those aboard one start at the spawn.
    fn of(world: &World, avatar: Entity) -> Option<Self> {
        if let Some(arriving) = world.get::<Arriving>(avatar) {
            return Some(arriving.place);
        }
        if let Some(ship) = world.get::<Piloting>(avatar).map(|piloting| world.entity(piloting.0)) {
            let (&Moored { station, berth }, armour) = ship.get().zip(ship.get::<Armour>())?;
            let station = STATIONS
                .iter()
                .position(|&at| world.get::<Fixture>(station).is_some_and(|one| one.0.position == at))?;
            return Some(Self::Docked { station, berth: berth.position.into(), damage: Armour::FULL - armour.hull });
        }
        let (character, whereabouts) = world.get::<Character>(avatar).zip(world.get::<Whereabouts>(avatar))?;
        let parent = character.parent.0.and_then(|parent| world.resource::<NetEntities>().get(parent));
        let (feet, yaw_deg, is_ghost) =
            (whereabouts.feet.into(), character.look.yaw_deg, character.mode == Mode::Ghost);
        parent.and_then(|parent| world.get::<Ship>(parent)).is_none().then_some(Self::Afoot { feet, yaw_deg, is_ghost })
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
        Some((identity.clone(), Self { name: name.clone(), place, health, bag: bag.clone() }))
    }

    /// One who left dead comes back alive, at the spawn.
    pub fn revived(self) -> Self {
        if self.health.is_dead() { Self { place: Place::Spawn, health: Health::default(), ..self } } else { self }
    }

    pub fn items(&self) -> u64 {
        self.bag.stacks().map(|stack| u64::from(stack.count)).sum()
    }
}
