//! Counting a world's items, and checking that its parts agree.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use bevy_ecs::prelude::*;
use serde::Serialize;
use tradelane_kit::{Carried, Inventory, Loot};
use tradelane_store::Records;
use tradelane_voxel::{BlockId, CodedChunk};

use super::belongings::Ledger;
use super::chests::Chest;
use super::kept::Place;
use super::players::Absent;
use super::{Setup, archive, build};
use crate::rules::blocks::KINDS;
use crate::rules::items::{Bag, Item};

#[derive(Serialize, Debug, PartialEq)]
pub struct SavedPlayer {
    pub name: String,
    /// Unless it starts at the spawn, or docked.
    pub position: Option<[f64; 3]>,
    pub items: u64,
}

#[derive(Serialize, Debug, Default, PartialEq)]
pub struct Audit {
    /// Whether the items add up.
    pub ok: bool,
    pub players: usize,
    pub items_held: u64,
    pub items_created: u64,
    pub items_destroyed: u64,
    pub chests: usize,
    pub changed_chunks: usize,
    pub saved: Vec<SavedPlayer>,
}

impl Audit {
    /// Of a game, running or not.
    pub fn of(world: &mut World) -> Self {
        let count = |bag: &Bag| bag.stacks().map(|stack| u64::from(stack.count)).sum::<u64>();
        let saved = world.resource::<Absent>().players.values().map(|player| SavedPlayer {
            name: player.name.clone(),
            position: if let Place::Afoot { feet, .. } = player.clone().revived().place { Some(feet) } else { None },
            items: player.items(),
        });
        let saved: Vec<_> = saved.collect();
        let items_held = saved.iter().map(|player| player.items).sum::<u64>()
            + world.query::<&Carried<Bag>>().iter(world).map(|carried| count(&carried.0)).sum::<u64>()
            + world.query::<&Bag>().iter(world).map(count).sum::<u64>()
            + world
                .query::<&Loot<Item>>()
                .iter(world)
                .flat_map(|loot| &loot.0)
                .map(|stack| u64::from(stack.count))
                .sum::<u64>();
        let Ledger { created: items_created, destroyed: items_destroyed } = *world.resource();
        let (ok, chests) = (items_held + items_destroyed == items_created, world.query::<&Chest>().iter(world).count());
        Self { ok, players: saved.len(), items_held, items_created, items_destroyed, chests, changed_chunks: 0, saved }
    }

    /// Loads a save as a server would, decodes every chunk, and finds each chest's block.
    pub fn of_save(records: &Records) -> Result<Self> {
        let mut app = build(Setup::default(), records)?;
        let (world, names) = (app.world_mut(), archive::header(records)?.unwrap_or_default().block_names);
        let mut chests = BTreeMap::<_, Vec<_>>::new();
        world
            .query::<&Chest>()
            .iter(world)
            .for_each(|chest| chests.entry(chest.at().chunk()).or_default().push(chest.at()));
        let chunks = archive::chunks(records)?;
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
        Ok(Self { changed_chunks: chunks.len(), ..Self::of(world) })
    }
}
