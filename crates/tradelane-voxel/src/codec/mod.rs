//! Chunk compression: a palette of ids, and an arithmetic-coded body with each cell's palette index.

mod model;
mod probability;
mod range;

use std::cmp::Reverse;

use model::PaddedIndices;
use range::{Decoder, Encoder};
use rustc_hash::FxHashMap;

use crate::chunk::Chunk;
use crate::limits::MAX_CODED_BYTES;
use crate::position::CELLS;
use crate::types::Block;

/// The number that one server's clients know a [`Block`] by. Air is 0, and the rest are numbered as they are first used.
#[derive(tradelane::Replicate, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub u16);

/// Why bytes do not decode to a chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ChunkError {
    /// The bytes end too soon.
    #[error("a chunk is cut short")]
    Truncated,
    /// The bytes go on too long, or claim more than a chunk can have.
    #[error("a chunk is larger than its contents can be")]
    Oversized,
    /// The table lacks an id.
    #[error("a chunk has the block id {}, which has no name", .0.0)]
    UnknownId(BlockId),
    /// The cells do not decode.
    #[error("a chunk is damaged")]
    Damaged,
}

/// A compressed chunk, which for usual land is about a kilobyte. Coding and decoding each take a fraction of a
/// millisecond, and a bounded time and memory whatever the bytes.
///
/// ```
/// use tradelane_voxel::{Block, BlockId, BlockTypes, Chunk, CodedChunk, Material};
///
/// let stone = BlockTypes::default().add("stone", Material::solid())?;
/// let chunk = Chunk::from_fn(|cell| if cell.offset().y < 10 { stone } else { Block::AIR });
/// let bytes = CodedChunk::new(&chunk).to_bytes(|block| BlockId((block == stone).into()));
/// assert!(bytes.len() < 24);
///
/// let table = [Block::AIR, stone];
/// assert_eq!(CodedChunk::from_bytes(&bytes, |id| table.get(usize::from(id.0)).copied())?.decode()?, chunk);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "compressed chunk")]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CodedChunk {
    /// Sorted with the commonest block first, and never empty.
    palette: Box<[Block]>,
    body: Box<[u8]>,
}

/// The bytes per cell in a raw body, which is used when compression would not be shorter.
fn raw_width(palette_len: usize) -> usize {
    if palette_len <= 256 { 1 } else { 2 }
}

fn write_varint(mut number: usize, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn read_varint(bytes: &mut &[u8], most: usize) -> Result<usize, ChunkError> {
    let mut number = 0;
    for shift in [0, 7, 14] {
        let byte = bytes.split_off_first().ok_or(ChunkError::Truncated)?;
        number |= usize::from(byte & 0x7f) << shift;
        if *byte < 0x80 && number <= most {
            return Ok(number);
        } else if *byte < 0x80 {
            break;
        }
    }
    Err(ChunkError::Oversized)
}

impl CodedChunk {
    /// Codes a chunk. Equal chunks give equal results.
    pub fn new(chunk: &Chunk) -> Self {
        let first = chunk.get(Default::default());
        if !chunk.may_have(|block| block != first) {
            return Self { palette: [first].into(), body: Box::default() };
        }
        let blocks = chunk.to_cells();
        let runs = || blocks.chunk_by(|a, b| a == b);
        let (mut palette, mut counts) = (Vec::new(), FxHashMap::default());
        for run in runs() {
            *counts.entry(run[0]).or_insert_with(|| {
                palette.push(run[0]);
                0
            }) += run.len();
        }
        palette.sort_by_key(|block| Reverse(counts[block]));
        let index_of: FxHashMap<Block, u16> = palette.iter().copied().zip(0..).collect();
        let mut indices = Vec::with_capacity(CELLS);
        runs().for_each(|run| indices.resize(indices.len() + run.len(), index_of[&run[0]]));
        let body = if palette.len() == 1 { Vec::new() } else { Self::body(&indices, palette.len()) };
        Self { palette: palette.into(), body: body.into() }
    }

    fn body(indices: &[u16], palette_len: usize) -> Vec<u8> {
        let (mut encoder, width) = (Encoder::new(), raw_width(palette_len));
        PaddedIndices::new(indices).code(palette_len, &mut encoder).expect("each cell is in the palette");
        match encoder.finish() {
            body if body.len() < CELLS * width => body,
            _ => indices.iter().flat_map(|index| index.to_le_bytes().into_iter().take(width)).collect(),
        }
    }

    /// Decompresses the chunk.
    pub fn decode(&self) -> Result<Chunk, ChunkError> {
        let (count, width) = (self.palette.len(), raw_width(self.palette.len()));
        let indices = if count == 1 {
            Some(Vec::new())
        } else if self.body.len() == CELLS * width {
            let index = |bytes: &[u8]| bytes.iter().rev().fold(0, |index, &byte| index << 8 | u16::from(byte));
            self.body.chunks(width).map(index).map(|index| (usize::from(index) < count).then_some(index)).collect()
        } else {
            let (mut padded, mut decoder) = (PaddedIndices::new(&[]), Decoder::new(&self.body));
            padded.code(count, &mut decoder).filter(|()| decoder.is_finished()).map(|()| padded.indices())
        };
        Ok(Chunk::from_indices(self.palette.to_vec(), &indices.ok_or(ChunkError::Damaged)?))
    }

    /// The chunk's distinct blocks, the commonest first.
    pub fn palette(&self) -> &[Block] {
        &self.palette
    }

    /// For sending or saving, with an id for each block of its palette.
    pub fn to_bytes(&self, mut id_of: impl FnMut(Block) -> BlockId) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.body.len() + self.palette.len() + 4);
        write_varint(self.palette.len() - 1, &mut out);
        self.palette.iter().for_each(|&block| write_varint(id_of(block).0.into(), &mut out));
        if self.palette.len() > 1 {
            write_varint(self.body.len(), &mut out);
            out.extend_from_slice(&self.body);
        }
        out
    }

    /// Checks the sizes and the ids, and leaves the cells to [`decode`](Self::decode).
    pub fn from_bytes(mut bytes: &[u8], block_of: impl Fn(BlockId) -> Option<Block>) -> Result<Self, ChunkError> {
        if bytes.len() > MAX_CODED_BYTES {
            return Err(ChunkError::Oversized);
        }
        let count = read_varint(&mut bytes, CELLS - 1)? + 1;
        let block = |_| {
            let id = BlockId(read_varint(&mut bytes, u16::MAX.into())? as u16);
            block_of(id).ok_or(ChunkError::UnknownId(id))
        };
        let palette = (0..count).map(block).collect::<Result<_, _>>()?;
        let body_len = if count == 1 { 0 } else { read_varint(&mut bytes, CELLS * raw_width(count))? };
        match bytes.len().cmp(&body_len) {
            std::cmp::Ordering::Less => Err(ChunkError::Truncated),
            std::cmp::Ordering::Equal => Ok(Self { palette, body: bytes.into() }),
            std::cmp::Ordering::Greater => Err(ChunkError::Oversized),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::position::Cell;

    #[test]
    fn a_uniform_chunk_codes_the_same_with_or_without_the_palette_shortcut() {
        let mut overwritten = Chunk::filled(Block(1));
        overwritten.set(Cell::at(9), Block(2));
        overwritten.set(Cell::at(9), Block(1));
        assert!(overwritten.may_have(|block| block == Block(2)), "the stale entry rules out the shortcut");
        assert_eq!(CodedChunk::new(&overwritten), CodedChunk::new(&Chunk::filled(Block(1))));
    }
}
