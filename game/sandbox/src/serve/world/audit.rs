//! Counting a world's items and credits, and checking that its parts agree.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result, ensure};
use bevy_ecs::prelude::World;
use serde::Serialize;
use tradelane_host::{Runner, Settings};
use tradelane_kit::{Carried, Inventory, Loot};
use tradelane_store::{Reader, Records, including_disabled};
use tradelane_voxel::{BlockId, CodedChunk};

use super::chests::Chest;
use super::fleet::{Idle, ShipNumber};
use super::hangar::Hangar;
use super::inventory::Ledger;
use super::offline_players::OfflinePlayers;
use super::player_record::{Aboard, Place};
use super::players::Avatar;
use super::ship_record::{KeptFlight, KeptShip};
use super::{Sandbox, persistence};
use crate::rules::blocks::KINDS;
use crate::rules::items::{Bag, Item};
use crate::rules::trade::Account;

#[derive(Serialize, Debug, PartialEq)]
pub struct SavedPlayer {
    pub name: String,
    /// `None` if the player will spawn in a town or on a ship.
    pub position: Option<[f64; 3]>,
    pub ship: Option<SavedShip>,
    /// In the bag and the hold.
    pub items: u64,
    pub credits: u64,
}

/// The ship that a player was aboard on logging out.
#[derive(Serialize, Debug, PartialEq)]
pub struct SavedShip {
    pub number: u64,
    pub is_pilot: bool,
    pub position: [f64; 3],
    pub velocity: [f64; 3],
    pub flight: &'static str,
}

impl SavedShip {
    fn of(Aboard { ship: number, is_pilot, .. }: Aboard, ships: &BTreeMap<ShipNumber, KeptShip>) -> Option<Self> {
        let ship = ships.get(&number)?;
        let flight = match ship.flight {
            KeptFlight::Free => "free",
            KeptFlight::InLane(_) => "lane",
            KeptFlight::AtStation { is_docked: false, .. } => "docking",
            KeptFlight::AtStation { is_docked: true, .. } => "docked",
        };
        Some(Self {
            number: number.0,
            is_pilot,
            position: ship.position().into(),
            velocity: ship.pose.velocity,
            flight,
        })
    }
}

#[derive(Serialize, Debug, Default, PartialEq)]
pub struct Audit {
    /// Whether the items and the credits add up.
    pub ok: bool,
    pub players: usize,
    pub items_held: u64,
    pub items_created: u64,
    pub items_destroyed: u64,
    pub credits_held: u64,
    pub credits_created: u64,
    pub credits_destroyed: u64,
    pub chests: usize,
    pub ships: usize,
    pub changed_chunks: usize,
    pub saved: Vec<SavedPlayer>,
}

impl Audit {
    /// Audits a running world.
    #[cfg(test)]
    pub fn of(world: &World) -> Self {
        Self::of_world(world, &world.resource::<persistence::Saved>().0.all().unwrap()).unwrap()
    }

    /// `records` are the world's whole save.
    fn of_world(world: &World, records: &Records) -> Result<Self> {
        let count = |bag: &Bag| bag.stacks().map(|stack| u64::from(stack.count)).sum::<u64>();
        let (ships, mut offline) =
            (world.resource::<Hangar>().all(records)?, world.resource::<OfflinePlayers>().all(records)?);
        including_disabled::<Avatar>(world).for_each(|(_, avatar)| _ = offline.remove(&avatar.identity));
        let saved = offline.values().map(|player| SavedPlayer {
            name: player.name.clone(),
            position: if let Place::Afoot { feet, .. } = player.clone().revived().place { Some(feet) } else { None },
            ship: player.place.aboard().and_then(|aboard| SavedShip::of(aboard, &ships)),
            items: player.items(),
            credits: player.account.credits,
        });
        let saved: Vec<_> = saved.collect();
        let loot = including_disabled::<Loot<Item>>(world).flat_map(|(_, loot)| &loot.0);
        let items_held = saved.iter().map(|player| player.items).sum::<u64>()
            + including_disabled::<Carried<Bag>>(world).map(|(_, carried)| count(&carried.0)).sum::<u64>()
            + including_disabled::<Bag>(world).map(|(_, bag)| count(bag)).sum::<u64>()
            + including_disabled::<Account>(world).map(|(_, account)| u64::from(account.cargo())).sum::<u64>()
            + loot.map(|stack| u64::from(stack.count)).sum::<u64>();
        let present = including_disabled::<Account>(world).map(|(_, account)| account.credits);
        let credits_held = saved.iter().map(|player| player.credits).chain(present).fold(0, u64::saturating_add);
        let Ledger { created: items_created, destroyed: items_destroyed, credits_created, credits_destroyed } =
            *world.resource();
        let audit = Self {
            ok: false,
            players: saved.len(),
            items_held,
            items_created,
            items_destroyed,
            credits_held,
            credits_created,
            credits_destroyed,
            chests: including_disabled::<Chest>(world).count(),
            ships: ships.len() + including_disabled::<Idle>(world).count(),
            changed_chunks: 0,
            saved,
        };
        Ok(audit.judged())
    }

    fn judged(self) -> Self {
        let has_items = self.items_held + self.items_destroyed == self.items_created;
        Self {
            ok: has_items && self.credits_created.checked_sub(self.credits_destroyed) == Some(self.credits_held),
            ..self
        }
    }

    /// The figures of two worlds together. Players carry things between worlds, so only a whole fleet's add up.
    pub fn plus(mut self, other: Self) -> Self {
        self.players += other.players;
        self.items_held += other.items_held;
        self.items_created += other.items_created;
        self.items_destroyed += other.items_destroyed;
        self.credits_held = self.credits_held.saturating_add(other.credits_held);
        self.credits_created = self.credits_created.saturating_add(other.credits_created);
        self.credits_destroyed = self.credits_destroyed.saturating_add(other.credits_destroyed);
        self.chests += other.chests;
        self.ships += other.ships;
        self.changed_chunks += other.changed_chunks;
        self.saved.extend(other.saved);
        self.judged()
    }

    /// Loads a save as a server would, decodes every chunk, and finds each chest's block.
    pub fn of_save(records: &Records) -> Result<Self> {
        let game =
            Runner::<Sandbox>::start(Settings::default().setup(), records, Reader::of(Records::default()), None)?;
        let (world, names) =
            (game.world(), persistence::header(records)?.map_or(Vec::new(), |one| one.land.block_names));
        let mut chests = BTreeMap::<_, Vec<_>>::new();
        for (_, chest) in including_disabled::<Chest>(world) {
            chests.entry(chest.at().chunk()).or_default().push(chest.at());
        }
        let chunks = persistence::chunks(records)?;
        for &(at, bytes) in &chunks {
            let block_of = |id: BlockId| KINDS.types.find(names.get(usize::from(id.0))?);
            let chunk = CodedChunk::from_bytes(bytes, block_of)?.decode().with_context(|| format!("at {at}"))?;
            let holders =
                chunk.blocks().filter(|&block| [KINDS.chest, KINDS.bookshelf].contains(&KINDS.types.type_of(block)));
            ensure!(
                holders.count() == chests.remove(&at).map_or(0, |all| all.len()),
                "the chunk at {at} does not have its chests"
            );
        }
        ensure!(chests.is_empty(), "there are chests in land that was not saved");
        Ok(Self { changed_chunks: chunks.len(), ..Self::of_world(world, records)? })
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ok, players, items_held, items_created, items_destroyed, chests, ships, changed_chunks, .. } = self;
        writeln!(f, "The save is {}", if *ok { "whole" } else { "not usable as it is" })?;
        writeln!(f, "Players: {players}. Chests: {chests}. Ships: {ships}. Changed chunks: {changed_chunks}")?;
        writeln!(f, "Items: {items_held} held, {items_created} created, {items_destroyed} destroyed")?;
        let Self { credits_held, credits_created, credits_destroyed, .. } = self;
        write!(f, "Credits: {credits_held} held, {credits_created} created, {credits_destroyed} destroyed")
    }
}
