//! Saving the world to a snapshot, and restoring it from a save's records.

use std::time::Duration;

use anyhow::{Context, Result};
use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};
use tradelane_bevy::NetServer;
use tradelane_kit::{Identity, Loot};
use tradelane_store::{Format, Persistence, Reader, Records, Snapshot, including_disabled};
use tradelane_voxel::{BlockEntity, ChunkPos, LandHeader, ServerWorld};

use super::chests::{self, Chest};
use super::fleet::ShipNumber;
use super::hangar::{self, Hangar, STOWED_SHIP};
use super::inventory::{Dropped, Ledger};
use super::offline_players::{OfflinePlayers, PLAYER};
use super::player_record::KeptPlayer;
use super::players::Avatar;
use super::{markets, migrations, props};
use crate::rules::items::{Bag, Item};

pub const FORMAT: Format = Format { game: "tradelane-sandbox", migrations: migrations::ALL };
const CHUNK: &str = "chunk";
/// The kinds of record that grow with all who have ever played, and so are read only when they are needed. So are players.
pub const ON_DEMAND: [&str; 2] = [CHUNK, STOWED_SHIP];

/// Reads the records that are not in memory.
#[derive(Resource)]
pub struct Saved(pub Reader);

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

fn chunk_name(at: ChunkPos) -> String {
    format!("{} {} {}", at.x, at.y, at.z)
}

pub fn chunks(records: &Records) -> Result<Vec<(ChunkPos, &[u8])>> {
    let place = |name: &str| match name.split(' ').map(str::parse).collect::<Result<Vec<_>, _>>().as_deref() {
        Ok(&[x, y, z]) => Some(ChunkPos::new(x, y, z)),
        _ => None,
    };
    let chunk = |(key, bytes): (&tradelane_store::Key, _)| {
        Ok((place(&key.name).ok_or_else(|| key.unfit("it names no place"))?, bytes))
    };
    records.bytes(CHUNK).map(chunk).collect()
}

/// Call this between two frames, so that the whole snapshot is of one tick.
pub fn save(world: &mut World, snapshot: &mut Snapshot) {
    let mut land = world.resource_mut::<ServerWorld>();
    for chunk in land.take_changed() {
        snapshot.put_bytes(CHUNK, chunk_name(chunk.at), || chunk.into_bytes());
    }
    let header = Header {
        land: land.header(),
        seed: world.resource::<Seed>().0,
        clock: world.resource::<NetServer>().clocks().world,
        ledger: *world.resource(),
        next_ship: world.resource::<Hangar>().next_number,
    };
    snapshot.put("world", "", header);

    world.resource_mut::<OfflinePlayers>().save(snapshot);
    let players = including_disabled::<Avatar>(world).filter_map(|(avatar, _)| KeptPlayer::of(world, avatar));
    players.for_each(|(Identity(identity), player)| snapshot.put(PLAYER, identity, player));
    hangar::save(world, snapshot);
    props::save(world, snapshot);
    markets::save(world, snapshot);
    saved_components().capture(world, snapshot);
}

/// Drops what the last snapshot has put on disk, and is not in use.
pub fn forget_saved(world: &mut World) {
    world.resource_mut::<ServerWorld>().forget_saved();
    world.resource_mut::<OfflinePlayers>().forget_saved();
    hangar::forget_saved(world);
}

/// Loads a save into a world that has not run yet.
pub fn restore(world: &mut World, records: &Records, saved: Reader) -> Result<()> {
    world.insert_resource(Saved(saved.clone()));
    world
        .resource_mut::<ServerWorld>()
        .load_on_demand(move |at| saved.bytes(CHUNK, &chunk_name(at)).map_err(|cause| cause.to_string()));
    let Some(header) = header(records)? else { return Ok(()) };
    world.resource_mut::<ServerWorld>().restore(&header.land, [])?;
    world.resource_mut::<NetServer>().set_world_clock(header.clock, 1.0)?;
    world.insert_resource(header.ledger);
    hangar::restore(world, records, header.next_ship)?;
    props::restore(world, records)?;
    markets::restore(world, records)?;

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
