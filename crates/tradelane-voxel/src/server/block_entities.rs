//! The entities that belong to blocks.

use std::collections::BTreeMap;

use tradelane::{ClientId, NetId, Server};

use super::WorldNotice;
use crate::blocks::Blocks;
use crate::position::{BlockPos, CELLS, Cell, ChunkPos};
use crate::types::Block;

#[derive(Default)]
pub(super) struct BlockEntities {
    /// Each entity, with its block's type once the block has been loaded.
    entities: BTreeMap<(ChunkPos, Cell), (NetId, Option<Block>)>,
    /// The entities that have been unbound since the last update.
    lost: Vec<(BlockPos, NetId)>,
}

impl BlockEntities {
    pub fn insert(&mut self, at: BlockPos, entity: NetId, blocks: &Blocks) {
        let block_type = blocks.get(at).map(|block| blocks.types().type_of(block));
        self.entities.insert((at.chunk(), at.cell()), (entity, block_type));
    }

    pub fn get(&self, at: BlockPos) -> Option<NetId> {
        self.entities.get(&(at.chunk(), at.cell())).map(|&(entity, _)| entity)
    }

    pub fn remove(&mut self, at: BlockPos) -> Option<NetId> {
        self.entities.remove(&(at.chunk(), at.cell())).map(|(entity, _)| entity)
    }

    /// Shows or hides a chunk's entities. The game may have despawned some.
    pub fn set_visible(&self, chunk: ChunkPos, client: ClientId, is_visible: bool, server: &mut Server) {
        for (_, &(entity, _)) in self.entities.range(within(chunk)) {
            if is_visible { server.add_viewer(entity, client) } else { server.remove_viewer(entity, client) }.ok();
        }
    }

    /// Unbinds the entities in a loaded chunk whose blocks have changed type.
    pub fn check(&mut self, chunk: ChunkPos, blocks: &Blocks) {
        let has_changed = |&(_, cell): &(ChunkPos, Cell), (_, block_type): &mut (NetId, Option<Block>)| {
            let now = blocks.get(chunk.block(cell)).map(|block| blocks.types().type_of(block));
            std::mem::replace(block_type, now).is_some_and(|before| Some(before) != now)
        };
        let lost = self.entities.extract_if(within(chunk), has_changed);
        self.lost.extend(lost.map(|((_, cell), (entity, _))| (chunk.block(cell), entity)));
    }

    /// Hides the unbound entities, and adds a notice for each that the game has not despawned.
    pub fn report(&mut self, server: &mut Server, notices: &mut Vec<WorldNotice>) {
        let live = self.lost.drain(..).filter(|&(_, entity)| server.clear_viewers(entity).is_ok());
        notices.extend(live.map(|(at, entity)| WorldNotice::EntityLost { at, entity }));
    }
}

fn within(chunk: ChunkPos) -> std::ops::RangeInclusive<(ChunkPos, Cell)> {
    (chunk, Cell::at(0))..=(chunk, Cell::at(CELLS - 1))
}
