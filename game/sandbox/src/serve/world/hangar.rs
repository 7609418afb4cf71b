//! Stowed ships, which are out of the world while their crews are offline, and saving all ships.
//!
//! A ship is stowed when the last player aboard leaves the world, and is frozen until one of its crew is back. Each
//! player is aboard one ship at most, so there are never more stowed ships than players.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use bevy_ecs::prelude::*;
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Flight, Ship};
use tradelane_store::{Key, Records, Snapshot, including_disabled};
use tradelane_voxel::Blocks;

use super::fleet::{self, ShipNumber};
use super::player_record::{Aboard, Place};
use super::players::{Avatar, OfflinePlayers};
use super::ship_record::KeptShip;
use super::stations::Berths;
use crate::rules::map;

#[derive(Resource)]
pub struct Hangar {
    /// No number is given twice, so a player whose ship was wrecked never finds itself on another.
    pub next_number: ShipNumber,
    /// The ships that are out of the world: stowed, or restored and yet to spawn.
    pub ships: BTreeMap<ShipNumber, KeptShip>,
    /// The ships that enter the world on the next tick.
    due: BTreeSet<ShipNumber>,
    /// The ships whose saved record may be stale, besides the ones in the world.
    unsaved: BTreeSet<ShipNumber>,
}

impl Default for Hangar {
    fn default() -> Self {
        let (ships, due, unsaved) = Default::default();
        Self { next_number: ShipNumber::FIRST_OF_PLAYERS, ships, due, unsaved }
    }
}

impl Hangar {
    pub fn new_number(&mut self) -> ShipNumber {
        let number = self.next_number;
        self.next_number.0 = number.0.wrapping_add(1);
        number
    }

    /// Queues a stowed ship to enter the world.
    pub fn queue_spawn(&mut self, number: ShipNumber) {
        self.due.insert(number);
    }
}

fn entity_of(world: &World, number: ShipNumber) -> Option<Entity> {
    including_disabled::<ShipNumber>(world).find(|&(_, &other)| other == number).map(|(entity, _)| entity)
}

/// Where a ship is, in the world or stowed, unless it has been scrapped.
pub fn locate(world: &World, number: ShipNumber) -> Option<DVec3> {
    let in_world = |entity| match KeptShip::of(world, entity, false) {
        Some(kept) => Some(kept.position()),
        // A patrol has no record.
        None => Some(world.get::<Ship>(entity)?.pose.position),
    };
    let stowed = world.resource::<Hangar>().ships.get(&number).map(KeptShip::position);
    stowed.or_else(|| entity_of(world, number).and_then(in_world))
}

/// The places of the players in the world who are aboard each ship.
fn present_crews(world: &World) -> BTreeMap<ShipNumber, Vec<Aboard>> {
    let mut crews = BTreeMap::<_, Vec<_>>::new();
    for aboard in including_disabled::<Avatar>(world).filter_map(|(avatar, _)| Place::of(world, avatar)?.aboard()) {
        crews.entry(aboard.ship).or_default().push(aboard);
    }
    crews
}

/// Whether a ship is stowed when its `crew` leaves. A landed ship that has only passengers stays, as its pilot may be
/// standing beside it.
fn should_stow(world: &World, ship: Entity, crew: &[Aboard]) -> bool {
    let (Some(&number), Some(Ship { pose, flight, .. })) = (world.get(ship), world.get(ship)) else { return false };
    let has_pilot = crew.iter().any(|one| one.is_pilot) || world.resource::<OfflinePlayers>().has_pilot_of(number);
    has_pilot || *flight != Flight::Free || map::landing_place(pose, world.resource::<Blocks>()).is_none()
}

/// Takes a player's ship out of the world.
pub fn stow(world: &mut World, ship: Entity) {
    let Some((&number, kept)) = world.get::<ShipNumber>(ship).zip(KeptShip::of(world, ship, true)) else { return };
    let mut hangar = world.resource_mut::<Hangar>();
    hangar.ships.insert(number, kept);
    hangar.unsaved.insert(number);
    world.despawn(ship);
}

/// For a player who is about to leave the world, stows its ship unless somebody else is aboard.
pub fn stow_if_last_aboard(world: &mut World, Aboard { ship: number, .. }: Aboard) {
    let crew = present_crews(world).remove(&number).unwrap_or_default();
    if let Some(ship) = entity_of(world, number).filter(|&ship| crew.len() <= 1 && should_stow(world, ship, &crew)) {
        stow(world, ship);
    }
}

/// Spawns the ships that are due, one after another so that each sees which berths are taken.
pub fn spawn_due(world: &mut World) -> bevy_ecs::error::Result {
    for number in std::mem::take(&mut world.resource_mut::<Hangar>().due) {
        world.run_system_cached_with(spawn_one, number)?;
    }
    Ok(())
}

fn spawn_one(In(number): In<ShipNumber>, mut commands: Commands, mut hangar: ResMut<Hangar>, berths: Berths) {
    let Some(kept) = hangar.ships.get(&number) else { return };
    if kept.is_stowed {
        commands.run_system_cached_with(fleet::clear_pads_near, kept.position());
    }
    if kept.spawn(number, &mut commands, &berths) {
        hangar.ships.remove(&number);
        hangar.unsaved.insert(number);
    } else {
        hangar.due.insert(number);
    }
}

/// A ship in the world is saved as it would be if all players left now.
pub fn save(world: &mut World, snapshot: &mut Snapshot) {
    let crews = present_crews(world);
    let keep = |(entity, &number)| {
        let is_stowed = crews.get(&number).is_some_and(|crew| should_stow(world, entity, crew));
        Some((number, KeptShip::of(world, entity, is_stowed)?))
    };
    let in_world: BTreeMap<ShipNumber, _> = including_disabled(world).filter_map(keep).collect();
    let Hangar { ships, unsaved, .. } = world.resource_mut::<Hangar>().into_inner();
    // Ships in the world stay in `unsaved`, so that the next save removes any that have been scrapped.
    let stale = std::mem::replace(unsaved, in_world.keys().copied().collect());
    for &number in stale.union(unsaved) {
        match in_world.get(&number).or(ships.get(&number)) {
            Some(ship) => snapshot.put("ship", number.0.to_string(), ship.clone()),
            None => snapshot.remove("ship", number.0.to_string()),
        }
    }
}

pub fn restore(world: &mut World, records: &Records, next_number: ShipNumber) -> Result<()> {
    let mut hangar = Hangar { next_number, ..Hangar::default() };
    for (name, ship) in records.all::<KeptShip>("ship")? {
        let was_issued = |number: &ShipNumber| (ShipNumber::FIRST_OF_PLAYERS..next_number).contains(number);
        let number = name.parse().map(ShipNumber).ok().filter(|number| was_issued(number) && ship.is_possible());
        let number = number.ok_or_else(|| Key::new("ship", name).unfit("the game has no such ship"))?;
        hangar.due.extend((!ship.is_stowed).then_some(number));
        hangar.ships.insert(number, ship);
    }
    world.insert_resource(hangar);
    Ok(())
}
