//! Getting changed land out of a world, and back into a new one.

use std::sync::Arc;

use tradelane::Printable;

use super::ServerWorld;
use crate::chunk::Chunk;
use crate::codec::{BlockId, ChunkError, CodedChunk};
use crate::position::ChunkPos;
use crate::types::Block;

enum Form {
    Coded(Arc<[u8]>),
    /// With the id of each block in it, in order.
    Plain(Arc<Chunk>, Vec<(Block, BlockId)>),
}

/// A chunk that has been changed, as it was when it was taken.
pub struct ChangedChunk {
    /// Where it is.
    pub at: ChunkPos,
    form: Form,
}

impl ChangedChunk {
    /// It may have to be coded, so call this off the tick thread.
    pub fn into_bytes(self) -> Vec<u8> {
        match self.form {
            Form::Coded(bytes) => bytes.to_vec(),
            Form::Plain(chunk, ids) => {
                CodedChunk::new(&chunk).to_bytes(|block| ids[ids.partition_point(|&(other, _)| other < block)].1)
            }
        }
    }
}

/// Why saved land was not taken. Drop the world then.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RestoreError {
    /// The world has begun to load land.
    #[error("saved land is restored once, before the world's first update")]
    TooLate,
    /// The game no longer has the type.
    #[error("the saved land has the block `{}`, which this game lacks", Printable(.0))]
    UnknownBlock(String),
    /// It is not air first, and then each block once.
    #[error("the saved names of blocks are out of order")]
    BadTable,
    /// One of the chunks.
    #[error("the saved chunk at {0} cannot be read: {1}")]
    Chunk(ChunkPos, ChunkError),
}

impl ServerWorld {
    /// The chunks that have been changed since this was last called, all as of now. Save them together with the
    /// [`block_names`](Self::block_names) from after this call.
    pub fn take_changed(&mut self) -> Vec<ChangedChunk> {
        let land = &mut self.land;
        let grid = land.blocks.read();
        land.unsaved.extend(grid.writes.keys());
        let changed = |at| {
            let form = match (land.loaded.get(&at), grid.chunk(at)) {
                (Some(loaded), _) if loaded.coding.version == loaded.version && !grid.writes.contains_key(&at) => {
                    Form::Coded(loaded.coding.bytes.clone())
                }
                (_, Some(chunk)) => Form::Plain(
                    chunk.clone(),
                    chunk.palette().into_iter().map(|block| (block, land.ids.of(block))).collect(),
                ),
                _ => Form::Coded(land.parked[&at].1.clone()),
            };
            ChangedChunk { at, form }
        };
        std::mem::take(&mut land.unsaved).into_iter().map(changed).collect()
    }

    /// The name of each id that has been given out, in order.
    pub fn block_names(&self) -> Vec<String> {
        self.land.ids.blocks.iter().map(|&block| self.blocks().types().name(block).into()).collect()
    }

    /// Gives a new world its saved ids and chunks. It checks each chunk's sizes and ids. A save must guard against other
    /// damage, as a job panics on cells that do not decode.
    pub fn restore<'a>(
        &mut self,
        block_names: &[String],
        chunks: impl IntoIterator<Item = (ChunkPos, &'a [u8])>,
    ) -> Result<(), RestoreError> {
        let land = &mut self.land;
        (land.ids.blocks.len() == 1 && land.stats().encodes == 0).then_some(()).ok_or(RestoreError::TooLate)?;
        for (id, name) in block_names.iter().enumerate() {
            let block = land.blocks.types().find(name).ok_or_else(|| RestoreError::UnknownBlock(name.clone()))?;
            (usize::from(land.ids.of(block).0) == id).then_some(()).ok_or(RestoreError::BadTable)?;
        }
        for (at, bytes) in chunks {
            let coded = CodedChunk::from_bytes(bytes, |id| land.ids.blocks.get(usize::from(id.0)).copied());
            coded.map_err(|cause| RestoreError::Chunk(at, cause))?;
            land.parked.insert(at, (1, bytes.into()));
        }
        Ok(())
    }
}
