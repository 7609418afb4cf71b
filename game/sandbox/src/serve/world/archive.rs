//! The game's save: what goes in it, and putting that back.

use std::time::Duration;

use anyhow::{Context, Result};
use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};
use tradelane_bevy::NetServer;
use tradelane_kit::{Gate, Identity, Loot, Roster};
use tradelane_store::{Format, Persistence, Records, Snapshot};
use tradelane_voxel::{BlockEntity, ChunkPos, ServerWorld};

use super::belongings::{Dropped, Ledger};
use super::chests::{self, Chest};
use super::kept::KeptPlayer;
use super::players::{Absent, Avatar};
use crate::rules::items::{Bag, Item};

pub const FORMAT: Format = Format { game: "tradelane-sandbox", migrations: &[] };

/// What there is one of.
#[derive(Serialize, Deserialize, Default)]
#[serde(default)]
pub struct Header {
    pub seed: u64,
    pub clock: Duration,
    pub block_names: Vec<String>,
    pub ledger: Ledger,
}

#[derive(Resource)]
pub struct Seed(pub u64);

fn persistence() -> Persistence {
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

/// Between two frames, so that it is of one tick.
pub fn snapshot(world: &mut World) -> Snapshot {
    let mut snapshot = Snapshot::default();
    let mut land = world.resource_mut::<ServerWorld>();
    for chunk in land.take_changed() {
        snapshot.put_bytes("chunk", format!("{} {} {}", chunk.at.x, chunk.at.y, chunk.at.z), || chunk.into_bytes());
    }
    let header = Header {
        block_names: land.block_names(),
        seed: world.resource::<Seed>().0,
        clock: world.resource::<NetServer>().clocks().world,
        ledger: *world.resource(),
    };
    snapshot.put("world", "", header);
    snapshot.put("roster", "", world.resource::<Gate>().roster().clone());

    let Absent { players, unsaved } = world.resource_mut::<Absent>().into_inner();
    let mut kept: Vec<_> =
        std::mem::take(unsaved).into_iter().filter_map(|one| Some((players.get(&one)?.clone(), one))).collect();
    let avatars: Vec<_> = world.query_filtered::<Entity, With<Avatar>>().iter(world).collect();
    kept.extend(
        avatars.into_iter().filter_map(|avatar| KeptPlayer::of(world, avatar)).map(|(identity, one)| (one, identity)),
    );
    kept.into_iter().for_each(|(player, Identity(identity))| snapshot.put("player", identity, player));
    persistence().capture(world, &mut snapshot);
    snapshot
}

/// Into a world that has not run yet.
pub fn restore(world: &mut World, records: &Records) -> Result<()> {
    let Some(header) = header(records)? else { return Ok(()) };
    world.resource_mut::<ServerWorld>().restore(&header.block_names, chunks(records)?)?;
    world.resource_mut::<NetServer>().set_world_clock(header.clock, 1.0)?;
    world.insert_resource(header.ledger);
    let players = records.all::<KeptPlayer>("player")?.into_iter();
    world.resource_mut::<Absent>().players.extend(players.map(|(identity, player)| (Identity(identity), player)));

    persistence().restore(records, world)?;
    let loot: Vec<_> =
        world.query::<(Entity, &Dropped)>().iter(world).map(|(entity, one)| (entity, one.furnishings())).collect();
    loot.into_iter().for_each(|(entity, parts)| _ = world.entity_mut(entity).insert(parts));
    for (entity, chest) in
        world.query::<(Entity, &Chest)>().iter(world).map(|(entity, one)| (entity, one.clone())).collect::<Vec<_>>()
    {
        let contents = world.get_entity_mut(chest.contents).ok().filter(EntityWorldMut::contains::<Bag>);
        contents
            .with_context(|| format!("the chest at {} has lost its contents", chest.at()))?
            .insert(chests::FURNISHINGS);
        world.entity_mut(entity).insert((chests::FURNISHINGS, BlockEntity(chest.at())));
    }
    Ok(())
}
