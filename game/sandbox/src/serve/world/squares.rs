//! Building a town's square, and growing its outcrop back.
//!
//! All of it is on protected ground, so it replaces nothing that a player has built.

use std::time::Duration;

use bevy_ecs::prelude::*;
use tradelane_bevy::NetServer;
use tradelane_kit::{Character, Ship};
use tradelane_voxel::{Block, BlockPos, ServerWorld};

use super::towns::Towns;
use super::wielding::is_in_the_way;
use crate::rules::blocks::{KINDS, Kinds};
use crate::rules::town::{Town, distance_from_centre, is_in_square};

const REGROWTH_INTERVAL: Duration = Duration::from_secs(15);
const KERB_M: f64 = 1.2;

/// Boxes of blocks, by their corners from the town's centre. Later ones replace earlier ones.
fn buildings() -> [([i32; 3], [i32; 3], Block); 22] {
    let Kinds { awning, counter, planks, torch, hills, .. } = *KINDS;
    [
        // The trading post.
        ([-10, 0, 2], [-7, 2, 6], planks),
        ([-9, 0, 3], [-7, 2, 5], Block::AIR),
        ([-7, 0, 2], [-7, 2, 2], hills.log),
        ([-7, 0, 6], [-7, 2, 6], hills.log),
        ([-7, 0, 3], [-7, 0, 5], counter),
        ([-9, 0, 4], [-9, 0, 4], torch),
        ([-10, 3, 2], [-6, 3, 6], awning),
        ([-9, 4, 2], [-8, 4, 6], awning),
        // The roof over the public chests.
        ([-6, 0, 9], [-6, 2, 9], hills.log),
        ([6, 0, 9], [6, 2, 9], hills.log),
        ([-6, 3, 8], [6, 3, 9], awning),
        ([-5, 0, 10], [-5, 0, 10], torch),
        ([4, 0, 10], [4, 0, 10], torch),
        // The gate to the pads.
        ([-6, 0, -9], [-6, 4, -9], hills.log),
        ([5, 0, -9], [5, 4, -9], hills.log),
        ([-7, 5, -9], [6, 5, -9], planks),
        ([-5, 6, -9], [4, 6, -9], awning),
        ([-1, 5, -9], [0, 5, -9], hills.crystal),
        // Two lamp posts.
        ([-10, 0, -4], [-10, 1, -4], hills.log),
        ([-10, 2, -4], [-10, 2, -4], torch),
        ([9, 0, -4], [9, 1, -4], hills.log),
        ([9, 2, -4], [9, 2, -4], torch),
    ]
}

/// The corners of a box that holds all of a square.
fn corners(town: Town) -> [BlockPos; 2] {
    let reach = Town::SQUARE_M as i32;
    [town.block([-reach, -1, -reach]), town.block([reach, reach, reach])]
}

fn layout(town: Town) -> impl Iterator<Item = (BlockPos, Block)> {
    let [least, most] = corners(town);
    let floor = |at| if distance_from_centre(at) < Town::SQUARE_M - KERB_M { KINDS.paving } else { KINDS.kerb };
    let floor = BlockPos::between(least, BlockPos { y: least.y, ..most }).map(move |at| (at, floor(at)));
    let filled =
        move |(from, to, block)| BlockPos::between(town.block(from), town.block(to)).map(move |at| (at, block));
    floor.chain(buildings().into_iter().flat_map(filled)).chain(town.outcrop()).filter(|&(at, _)| is_in_square(at))
}

/// Builds a square when its town first has a player.
pub fn build(towns: Res<Towns>, world: Res<ServerWorld>) {
    let blocks = world.blocks();
    for town in towns.inhabited().filter(|town| blocks.get(town.counter()) == Some(Block::AIR)) {
        let [least, most] = corners(town).map(BlockPos::chunk);
        if tradelane_voxel::ChunkPos::between(least, most).all(|chunk| blocks.chunk(chunk).is_some()) {
            layout(town).for_each(|(at, block)| _ = blocks.set(at, block).expect("it is loaded"));
        }
    }
}

pub fn regrow_outcrops(
    (server, towns, world): (Res<NetServer>, Res<Towns>, Res<ServerWorld>),
    characters: Query<&Character>,
    ships: Query<&Ship>,
) {
    if !server.tick().0.is_multiple_of(server.tick_rate().ticks_in(REGROWTH_INTERVAL)) {
        return;
    }
    for (at, ore) in towns.inhabited().flat_map(Town::outcrop) {
        if world.blocks().get(at) == Some(Block::AIR) && !is_in_the_way((at, ore), &characters, &ships) {
            world.blocks().set(at, ore).expect("it is loaded");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_building_is_whole_on_protected_ground_and_leaves_the_chests_alone() {
        let town = Town::all().nth(1).unwrap();
        for (from, to, _) in buildings() {
            let mut cells = BlockPos::between(town.block(from), town.block(to));
            assert!(cells.all(|at| is_in_square(at) && !town.chests().contains(&at)), "{from:?}");
        }
        assert_eq!(layout(town).filter(|&(at, _)| at == town.counter()).last().unwrap().1, KINDS.counter);
    }
}
