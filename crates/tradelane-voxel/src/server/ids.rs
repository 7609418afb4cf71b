//! The ids that blocks go by on the wire.

use crate::codec::BlockId;
use crate::types::{Block, BlockTypes};

pub(super) struct BlockIdTable {
    /// Each block's id, indexed by block.
    ids: Vec<Option<BlockId>>,
    /// Each id's block, indexed by id.
    pub blocks: Vec<Block>,
}

impl BlockIdTable {
    pub fn new(types: &BlockTypes) -> Self {
        let mut ids = Self { ids: vec![None; types.blocks().len()], blocks: Vec::new() };
        ids.of(Block::AIR);
        ids
    }

    /// A block's id, which is assigned on first use.
    pub fn of(&mut self, block: Block) -> BlockId {
        *self.ids[usize::from(block.0)].get_or_insert_with(|| {
            self.blocks.push(block);
            BlockId((self.blocks.len() - 1) as u16)
        })
    }
}
