//! The entities that belong to blocks.

use std::collections::BTreeMap;

use tradelane::{ClientId, NetId, Server};

use super::WorldNotice;
use crate::blocks::Blocks;
use crate::position::{BlockPos, CELLS, Cell, ChunkPos};
use crate::types::Block;

/// Each with the type that its block had.
#[derive(Default)]
pub(super) struct Bound(BTreeMap<(ChunkPos, Cell), (NetId, Block)>);

impl Bound {
    pub fn insert(&mut self, at: BlockPos, entity: NetId, block_type: Block) {
        self.0.insert((at.chunk(), at.cell()), (entity, block_type));
    }

    pub fn get(&self, at: BlockPos) -> Option<NetId> {
        self.0.get(&(at.chunk(), at.cell())).map(|&(entity, _)| entity)
    }

    pub fn remove(&mut self, at: BlockPos) -> Option<NetId> {
        self.0.remove(&(at.chunk(), at.cell())).map(|(entity, _)| entity)
    }

    fn within(&self, chunk: ChunkPos) -> impl Iterator<Item = (BlockPos, NetId, Block)> {
        let all = self.0.range((chunk, Cell::at(0))..=(chunk, Cell::at(CELLS - 1)));
        all.map(move |(&(_, cell), &(entity, block_type))| (chunk.block(cell), entity, block_type))
    }

    /// Shows or hides a chunk's entities. The game may have despawned some.
    pub fn set_shown(&self, chunk: ChunkPos, client: ClientId, is_shown: bool, server: &mut Server) {
        for (_, entity, _) in self.within(chunk) {
            if is_shown { server.add_viewer(entity, client) } else { server.remove_viewer(entity, client) }.ok();
        }
    }

    /// Lets go of those in a chunk whose blocks are of another type now, or that are gone.
    pub fn check(&mut self, chunk: ChunkPos, blocks: &Blocks, server: &mut Server, notices: &mut Vec<WorldNotice>) {
        let is_lost = |&(at, entity, block_type): &(BlockPos, NetId, Block)| {
            !server.contains(entity) || blocks.get(at).is_some_and(|block| blocks.types().type_of(block) != block_type)
        };
        for (at, entity, _) in self.within(chunk).filter(is_lost).collect::<Vec<_>>() {
            self.remove(at);
            if server.clear_viewers(entity).is_ok() {
                notices.push(WorldNotice::EntityLost { at, entity });
            }
        }
    }
}
