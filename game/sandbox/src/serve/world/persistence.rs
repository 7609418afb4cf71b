//! Saving the world to a snapshot, and restoring it from a save's records.

use std::time::Duration;

use anyhow::{Context, Result};
use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};
use tradelane_bevy::NetServer;
use tradelane_kit::{Gate, Identity, Loot, Roster};
use tradelane_store::{Format, Persistence, Records, Snapshot, including_disabled};
use tradelane_voxel::{BlockEntity, ChunkPos, LandHeader, ServerWorld};

use super::chests::{self, Chest};
use super::fleet::ShipNumber;
use super::hangar::{self, Hangar};
use super::inventory::{Dropped, Ledger};
use super::player_record::KeptPlayer;
use super::players::{Avatar, OfflinePlayers};
use super::{migrations, props};
use crate::rules::items::{Bag, Item};

pub const FORMAT: Format = Format { game: "tradelane-sandbox", migrations: migrations::ALL };

/// The save's single record of world-wide state.
#[derive(Serialize, Deserialize)]
pub struct Header {
    pub seed: u64,
    pub clock: Duration,
    pub land: LandHeader,
    pub ledger: Ledger,
    pub next_ship: ShipNumber,
}

#[derive(Resource)]
pub struct Seed(pub u64);

fn saved_components() -> Persistence {
    let chests = Persistence::default().with::<Chest>("chest").with::<Bag>("slots");
    chests.with::<Loot<Item>>("loot").with::<Dropped>("dropped")
}

pub fn header(records: &Records) -> Result<Option<Header>> {
    Ok(records.get("world", "")?)
}

pub fn roster(records: &Records) -> Result<Roster> {
    Ok(records.get("roster", "")?.unwrap_or_default())
}

pub fn chunks(records: &Records) -> Result<Vec<(ChunkPos, &[u8])>> {
    let place = |name: &str| match name.split(' ').map(str::parse).collect::<Result<Vec<_>, _>>().as_deref() {
        Ok(&[x, y, z]) => Some(ChunkPos::new(x, y, z)),
        _ => None,
    };
    let chunk = |(key, bytes): (&tradelane_store::Key, _)| {
        Ok((place(&key.name).ok_or_else(|| key.unfit("it names no place"))?, bytes))
    };
    records.bytes("chunk").map(chunk).collect()
}

/// Call this between two frames, so that the whole snapshot is of one tick.
pub fn snapshot(world: &mut World) -> Snapshot {
    let mut snapshot = Snapshot::default();
    let mut land = world.resource_mut::<ServerWorld>();
    for chunk in land.take_changed() {
        snapshot.put_bytes("chunk", format!("{} {} {}", chunk.at.x, chunk.at.y, chunk.at.z), || chunk.into_bytes());
    }
    let header = Header {
        land: land.header(),
        seed: world.resource::<Seed>().0,
        clock: world.resource::<NetServer>().clocks().world,
        ledger: *world.resource(),
        next_ship: world.resource::<Hangar>().next_number,
    };
    snapshot.put("world", "", header);
    snapshot.put("roster", "", world.resource::<Gate>().roster().clone());

    let mut players = world.resource_mut::<OfflinePlayers>().take_unsaved();
    players.extend(including_disabled::<Avatar>(world).filter_map(|(avatar, _)| KeptPlayer::of(world, avatar)));
    players.into_iter().for_each(|(Identity(identity), player)| snapshot.put("player", identity, player));
    hangar::save(world, &mut snapshot);
    props::save(world, &mut snapshot);
    saved_components().capture(world, &mut snapshot);
    snapshot
}

/// Loads a save into a world that has not run yet.
pub fn restore(world: &mut World, records: &Records) -> Result<()> {
    let Some(header) = header(records)? else { return Ok(()) };
    world.resource_mut::<ServerWorld>().restore(&header.land, chunks(records)?)?;
    world.resource_mut::<NetServer>().set_world_clock(header.clock, 1.0)?;
    world.insert_resource(header.ledger);
    let players = records.all::<KeptPlayer>("player")?.into_iter();
    world.insert_resource(OfflinePlayers::restored(players.map(|(identity, player)| (Identity(identity), player))));
    hangar::restore(world, records, header.next_ship)?;
    props::restore(world, records)?;

    saved_components().restore(records, world)?;
    let loot =
        Vec::from_iter(including_disabled::<Dropped>(world).map(|(entity, one)| (entity, one.unsaved_components())));
    loot.into_iter().for_each(|(entity, parts)| _ = world.entity_mut(entity).insert(parts));
    for (entity, chest) in Vec::from_iter(including_disabled::<Chest>(world).map(|(entity, one)| (entity, one.clone())))
    {
        let contents = world.get_entity_mut(chest.contents).ok().filter(EntityWorldMut::contains::<Bag>);
        contents
            .with_context(|| format!("the chest at {} has lost its contents", chest.at()))?
            .insert(chests::UNSAVED_COMPONENTS);
        world.entity_mut(entity).insert((chests::UNSAVED_COMPONENTS, BlockEntity(chest.at())));
    }
    Ok(())
}
