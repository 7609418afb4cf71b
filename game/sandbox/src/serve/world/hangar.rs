//! Stowed ships, which are out of the world while their owners and crews are offline, and saving all ships.
//!
//! A ship is stowed when the last of those leaves the world, and is frozen until one of them is back. Each player owns one ship
//! at most and is aboard one at most, which bounds their number. A stowed ship is read from the save when one of its players logs in.

use std::collections::{BTreeMap, BTreeSet};

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Flight, Ship};
use tradelane_store::{Key, Records, Snapshot, StoreError, including_disabled};
use tradelane_voxel::Blocks;

use super::fleet::{self, ShipNumber};
use super::offline_players::{Crew, OfflinePlayers};
use super::ownership;
use super::persistence::Saved;
use super::player_record::{Aboard, Place};
use super::players::Avatar;
use super::ship_record::KeptShip;
use super::stations::Berths;
use crate::rules::{Nameplate, map};

/// The kind of the records of ships that are in the world.
const SHIP: &str = "ship";
pub const STOWED_SHIP: &str = "stowed_ship";

#[derive(Serialize, Deserialize)]
struct ShipRecord {
    ship: KeptShip,
    crew: Crew,
}

#[derive(Resource)]
pub struct Hangar {
    /// No number is given twice, so a player whose ship was wrecked never finds itself on another.
    pub next_number: ShipNumber,
    /// The ships in memory that are out of the world: stowed, or restored and yet to spawn.
    pub ships: BTreeMap<ShipNumber, KeptShip>,
    /// The ships that enter the world on the next tick.
    due: BTreeSet<ShipNumber>,
    /// The ships whose saved record may be stale, besides the ones in the world.
    unsaved: BTreeSet<ShipNumber>,
    /// The ships in snapshots that are not known to be on disk.
    being_saved: BTreeSet<ShipNumber>,
}

impl Default for Hangar {
    fn default() -> Self {
        let (ships, due, unsaved, being_saved) = Default::default();
        Self { next_number: ShipNumber::FIRST_OF_PLAYERS, ships, due, unsaved, being_saved }
    }
}

impl Hangar {
    pub fn new_number(&mut self) -> ShipNumber {
        let number = self.next_number;
        self.next_number.0 = number.0.wrapping_add(1);
        number
    }

    /// Adds a ship that is out of the world.
    pub fn insert(&mut self, number: ShipNumber, ship: KeptShip) {
        self.ships.insert(number, ship);
        self.unsaved.insert(number);
    }

    /// Scraps a ship that is out of the world, and in memory.
    pub fn remove(&mut self, number: ShipNumber) -> Option<KeptShip> {
        self.ships.remove(&number).inspect(|_| _ = self.unsaved.insert(number))
    }

    /// Queues a stowed ship to enter the world.
    pub fn queue_spawn(&mut self, number: ShipNumber) {
        self.due.insert(number);
    }

    /// Whether memory knows better than the save what has become of a ship.
    fn supersedes(&self, number: ShipNumber) -> bool {
        self.ships.contains_key(&number) || self.unsaved.contains(&number) || self.being_saved.contains(&number)
    }

    /// A record's number, if the game could have written the record.
    fn check(&self, kind: &str, name: &str, ShipRecord { ship, .. }: &ShipRecord) -> Result<ShipNumber, StoreError> {
        let is_possible = ship.is_possible() && ship.is_stowed == (kind == STOWED_SHIP);
        let number = name
            .parse()
            .map(ShipNumber)
            .ok()
            .filter(|number| (ShipNumber::FIRST_OF_PLAYERS..self.next_number).contains(number));
        number.filter(|_| is_possible).ok_or_else(|| Key::new(kind, name).unfit("the game has no such ship"))
    }

    /// Every ship that is out of the world, with those in a whole save.
    pub fn all(&self, saved: &Records) -> Result<BTreeMap<ShipNumber, KeptShip>, StoreError> {
        let mut ships = self.ships.clone();
        for (name, record) in saved.all(STOWED_SHIP)? {
            let number = self.check(STOWED_SHIP, &name, &record)?;
            ships.extend((!self.supersedes(number)).then_some((number, record.ship)));
        }
        Ok(ships)
    }
}

pub fn entity_of(world: &World, number: ShipNumber) -> Option<Entity> {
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

/// The players in the world who are aboard each ship.
fn present_crews(world: &World) -> BTreeMap<ShipNumber, Crew> {
    let mut crews = BTreeMap::<_, Crew>::new();
    for (entity, avatar) in including_disabled::<Avatar>(world) {
        if let Some(aboard) = Place::of(world, entity).and_then(Place::aboard) {
            crews.entry(aboard.ship).or_default().insert(avatar.identity.clone(), aboard.is_pilot);
        }
    }
    crews
}

/// Whether a ship is stowed when its `crew` leaves. A landed ship that has only passengers stays, as its pilot may be
/// standing beside it.
fn should_stow(world: &World, ship: Entity, crew: &Crew) -> bool {
    let (Some(&number), Some(Ship { pose, flight, .. })) = (world.get(ship), world.get(ship)) else { return false };
    let has_pilot = crew.values().any(|&is_pilot| is_pilot) || world.resource::<OfflinePlayers>().has_pilot_of(number);
    has_pilot || *flight != Flight::Free || map::landing_place(pose, world.resource::<Blocks>()).is_none()
}

/// Takes a player's ship out of the world.
pub fn stow(world: &mut World, ship: Entity) {
    let Some((&number, kept)) = world.get::<ShipNumber>(ship).zip(KeptShip::of(world, ship, true)) else { return };
    world.resource_mut::<Hangar>().insert(number, kept);
    world.despawn(ship);
}

/// For an avatar that is about to leave the world, stows the ship that it is aboard, unless that has another player.
pub fn stow_if_last_aboard(world: &mut World, avatar: Entity, Aboard { ship: number, .. }: Aboard) {
    let crew = present_crews(world).remove(&number).unwrap_or_default();
    let is_last = crew.len() <= 1 && ownership::owner_of(world, number).is_none_or(|owner| owner == avatar);
    if let Some(ship) = entity_of(world, number).filter(|&ship| is_last && should_stow(world, ship, &crew)) {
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
        hangar.remove(number);
    } else {
        hangar.due.insert(number);
    }
}

/// A ship in the world is saved as it would be if all players left now.
pub fn save(world: &mut World, snapshot: &mut Snapshot) {
    let crews = present_crews(world);
    let keep = |(entity, &number)| {
        let is_stowed = world.get::<Nameplate>(entity).is_some()
            || crews.get(&number).is_some_and(|crew| should_stow(world, entity, crew));
        Some((number, KeptShip::of(world, entity, is_stowed)?))
    };
    let in_world: BTreeMap<ShipNumber, _> = including_disabled(world).filter_map(keep).collect();
    let Hangar { unsaved, being_saved, .. } = world.resource_mut::<Hangar>().into_inner();
    // Ships in the world stay in `unsaved`, so that the next save removes any that have been scrapped.
    let mut stale = std::mem::replace(unsaved, in_world.keys().copied().collect());
    stale.extend(&*unsaved);
    being_saved.extend(&stale);
    for number in stale {
        let name = number.0.to_string();
        [SHIP, STOWED_SHIP].into_iter().for_each(|kind| snapshot.remove(kind, &name));
        if let Some(ship) = in_world.get(&number).or(world.resource::<Hangar>().ships.get(&number)) {
            let crew = [&world.resource::<OfflinePlayers>().crews, &crews]
                .into_iter()
                .filter_map(|all| all.get(&number).cloned());
            let record = ShipRecord { ship: ship.clone(), crew: crew.flatten().collect() };
            snapshot.put(if ship.is_stowed { STOWED_SHIP } else { SHIP }, name, record);
        }
    }
}

/// Drops the stowed ships that are saved, and that nobody is about to board.
pub fn forget_saved(world: &mut World) {
    let (awaited, in_world) =
        (present_crews(world), including_disabled::<ShipNumber>(world).map(|(_, &number)| number));
    let mut kept = BTreeSet::from_iter(in_world);
    let Hangar { ships, due, unsaved, being_saved, .. } = world.resource_mut::<Hangar>().into_inner();
    being_saved.clear();
    ships.retain(|number, _| due.contains(number) || unsaved.contains(number) || awaited.contains_key(number));
    kept.extend(ships.keys());
    world.resource_mut::<OfflinePlayers>().crews.retain(|number, _| kept.contains(number));
}

fn load(world: &mut World, kind: &str, name: &str, record: ShipRecord) -> Result<(), StoreError> {
    let mut hangar = world.resource_mut::<Hangar>();
    let (number, ShipRecord { ship, crew }) = (hangar.check(kind, name, &record)?, record);
    hangar.due.extend((!ship.is_stowed).then_some(number));
    hangar.ships.insert(number, ship);
    world.resource_mut::<OfflinePlayers>().crews.extend((!crew.is_empty()).then_some((number, crew)));
    Ok(())
}

/// Brings a ship into memory, if it is stowed in the save.
pub fn load_if_stowed(world: &mut World, number: ShipNumber) -> Result<(), StoreError> {
    let (name, is_superseded) = (number.0.to_string(), world.resource::<Hangar>().supersedes(number));
    let record = if is_superseded { None } else { world.resource::<Saved>().0.get(STOWED_SHIP, &name)? };
    record.map_or(Ok(()), |record| load(world, STOWED_SHIP, &name, record))
}

pub fn restore(world: &mut World, records: &Records, next_number: ShipNumber) -> Result<(), StoreError> {
    world.insert_resource(Hangar { next_number, ..Hangar::default() });
    records.all(SHIP)?.into_iter().try_for_each(|(name, record)| load(world, SHIP, &name, record))
}
