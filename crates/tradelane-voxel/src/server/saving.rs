//! Persistence: saving a world's changed chunks, and restoring them into a new world.

use std::sync::Arc;

use tradelane::Printable;

use super::ServerWorld;
use crate::chunk::Chunk;
use crate::codec::{BlockId, ChunkError, CodedChunk};
use crate::position::ChunkPos;
use crate::stamp::GeneratorStamp;
use crate::types::Block;

enum Form {
    Coded(Arc<[u8]>),
    /// The chunk, and the id of each of its blocks, sorted by block.
    Decoded(Arc<Chunk>, Vec<(Block, BlockId)>),
}

/// A chunk that has been changed, as it was when it was taken.
pub struct ChangedChunk {
    /// Where it is.
    pub at: ChunkPos,
    form: Form,
}

impl ChangedChunk {
    /// The bytes to save. The chunk may need encoding, so call this off the tick thread.
    pub fn into_bytes(self) -> Vec<u8> {
        match self.form {
            Form::Coded(bytes) => bytes.to_vec(),
            Form::Decoded(chunk, ids) => {
                CodedChunk::new(&chunk).to_bytes(|block| ids[ids.partition_point(|&(other, _)| other < block)].1)
            }
        }
    }
}

/// The generator and block names that are needed to read saved chunks. Save the header with the chunks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct LandHeader {
    /// The generator of the land around the saved chunks.
    pub generator: GeneratorStamp,
    /// The name of each block id that has been given out, in order.
    pub block_names: Vec<String>,
}

/// Why saved land was not taken. Drop the world then.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RestoreError {
    /// The world has begun to load land.
    #[error("saved land is restored once, before the world's first update")]
    TooLate,
    /// The world's generator has another name or version. To accept the new land, have a migration put those in the
    /// [`LandHeader`], with no fingerprint.
    #[error(
        "the land was made by {saved}, and this game has {current}, so it would shift around what was built: use the game \
         that saved it, or one that migrates it"
    )]
    OtherGenerator {
        /// The save's.
        saved: GeneratorStamp,
        /// The world's.
        current: GeneratorStamp,
    },
    /// The generator has the same name and version, but makes other land.
    #[error(
        "{0} makes other land than when this was saved, so it would shift around what was built: undo the change to the \
         generator or its seed, or raise its version and migrate the save"
    )]
    ChangedGenerator(GeneratorStamp),
    /// The game no longer has the type.
    #[error("the saved land has the block `{}`, which this game lacks", Printable(.0))]
    UnknownBlock(String),
    /// The header's block names are not air first and then each block once.
    #[error("the saved names of blocks are out of order")]
    BadTable,
    /// A saved chunk cannot be read.
    #[error("the saved chunk at {0} cannot be read: {1}")]
    Chunk(ChunkPos, ChunkError),
}

impl ServerWorld {
    /// The chunks that have been changed since this was last called, all as of now. Save them together with the
    /// [`header`](Self::header) from after this call.
    #[doc(alias = "save")]
    pub fn take_changed(&mut self) -> Vec<ChangedChunk> {
        let store = &mut self.store;
        let grid = store.blocks.read();
        store.unsaved.extend(grid.writes.keys());
        store.saved.iter_mut().for_each(|saved| saved.being_saved.extend(&store.unsaved));
        let changed = |at| {
            let form = match (store.loaded.get(&at), grid.chunk(at)) {
                (Some(loaded), _) if loaded.encoding.version == loaded.version && !grid.writes.contains_key(&at) => {
                    Form::Coded(loaded.encoding.bytes.clone())
                }
                (_, Some(chunk)) => Form::Decoded(
                    chunk.clone(),
                    chunk.palette().into_iter().map(|block| (block, store.ids.of(block))).collect(),
                ),
                _ => Form::Coded(store.parked[&at].1.clone()),
            };
            ChangedChunk { at, form }
        };
        std::mem::take(&mut store.unsaved).into_iter().map(changed).collect()
    }

    fn stamp(&self) -> &GeneratorStamp {
        self.stamp.get_or_init(|| GeneratorStamp::of(&*self.store.generator, self.blocks().types()))
    }

    /// The generator and the block ids, as of now.
    pub fn header(&self) -> LandHeader {
        let block_names = self.store.ids.blocks.iter().map(|&block| self.blocks().types().name(block).into()).collect();
        LandHeader { generator: self.stamp().clone(), block_names }
    }

    /// Gives a new world its saved header and chunks. It refuses land that another generator made, and checks each chunk's
    /// sizes and ids. A save must guard against other damage, as a job panics on cells that do not decode.
    #[doc(alias = "load")]
    pub fn restore<'a>(
        &mut self,
        LandHeader { generator: saved, block_names }: &LandHeader,
        chunks: impl IntoIterator<Item = (ChunkPos, &'a [u8])>,
    ) -> Result<(), RestoreError> {
        let current = self.stamp().clone();
        if (&saved.name, saved.version) != (&current.name, current.version) {
            return Err(RestoreError::OtherGenerator { saved: saved.clone(), current });
        } else if saved.fingerprint.is_some() && saved.fingerprint != current.fingerprint {
            return Err(RestoreError::ChangedGenerator(current));
        }
        let store = &mut self.store;
        (store.ids.blocks.len() == 1 && store.stats().encodes == 0).then_some(()).ok_or(RestoreError::TooLate)?;
        for (id, name) in block_names.iter().enumerate() {
            let block = store.blocks.types().find(name).ok_or_else(|| RestoreError::UnknownBlock(name.clone()))?;
            (usize::from(store.ids.of(block).0) == id).then_some(()).ok_or(RestoreError::BadTable)?;
        }
        for (at, bytes) in chunks {
            let coded = CodedChunk::from_bytes(bytes, |id| store.ids.blocks.get(usize::from(id.0)).copied());
            coded.map_err(|cause| RestoreError::Chunk(at, cause))?;
            store.parked.insert(at, (1, bytes.into()));
        }
        Ok(())
    }
}
