//! Chunks as bytes: a palette of ids, and a body that says which of them each cell has.

mod model;
mod odds;
mod range;

use std::cmp::Reverse;

use model::Field;
use range::{Decoder, Encoder};
use rustc_hash::FxHashMap;

use crate::chunk::Chunk;
use crate::limits::MAX_CODED_BYTES;
use crate::position::CELLS;
use crate::types::Block;

/// The number that one server's clients know a [`Block`] by. Air is 0, and the rest are numbered as they are first used.
#[derive(tradelane::Replicate, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub u16);

/// Why bytes are no chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ChunkError {
    /// They end too soon.
    #[error("a chunk is cut short")]
    Truncated,
    /// They go on too long, or claim more than a chunk can have.
    #[error("a chunk is larger than its contents can be")]
    Oversized,
    /// The table lacks an id.
    #[error("a chunk has the block id {}, which has no name", .0.0)]
    UnknownId(BlockId),
    /// The cells do not decode.
    #[error("a chunk is damaged")]
    Damaged,
}

/// A chunk in its small form, which for usual land is about a kilobyte. Coding and decoding each take a fraction of a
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
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CodedChunk {
    /// The commonest first. It is never empty.
    palette: Box<[Block]>,
    body: Box<[u8]>,
}

/// The bytes for a cell in a body that the model would not shorten.
fn plain_width(palette_len: usize) -> usize {
    if palette_len <= 256 { 1 } else { 2 }
}

fn write_number(mut number: usize, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn read_number(bytes: &mut &[u8], most: usize) -> Result<usize, ChunkError> {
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
        let place_of: FxHashMap<Block, u16> = palette.iter().copied().zip(0..).collect();
        let mut places = Vec::with_capacity(CELLS);
        runs().for_each(|run| places.resize(places.len() + run.len(), place_of[&run[0]]));
        let body = if palette.len() == 1 { Vec::new() } else { Self::body(&places, palette.len()) };
        Self { palette: palette.into(), body: body.into() }
    }

    fn body(places: &[u16], palette_len: usize) -> Vec<u8> {
        let (mut encoder, width) = (Encoder::new(), plain_width(palette_len));
        Field::new(places).code(palette_len, &mut encoder).expect("each cell is in the palette");
        match encoder.finish() {
            body if body.len() < CELLS * width => body,
            _ => places.iter().flat_map(|place| place.to_le_bytes().into_iter().take(width)).collect(),
        }
    }

    /// Gives the blocks back.
    pub fn decode(&self) -> Result<Chunk, ChunkError> {
        let (count, width) = (self.palette.len(), plain_width(self.palette.len()));
        let places = if count == 1 {
            Some(Vec::new())
        } else if self.body.len() == CELLS * width {
            let place = |bytes: &[u8]| bytes.iter().rev().fold(0, |place, &byte| place << 8 | u16::from(byte));
            self.body.chunks(width).map(place).map(|place| (usize::from(place) < count).then_some(place)).collect()
        } else {
            let (mut field, mut decoder) = (Field::new(&[]), Decoder::new(&self.body));
            field.code(count, &mut decoder).filter(|()| decoder.is_finished()).map(|()| field.places())
        };
        Ok(Chunk::from_places(self.palette.to_vec(), &places.ok_or(ChunkError::Damaged)?))
    }

    /// Each block that it has, the commonest first.
    pub fn palette(&self) -> &[Block] {
        &self.palette
    }

    /// For sending or saving, with an id for each block of its palette.
    pub fn to_bytes(&self, mut id_of: impl FnMut(Block) -> BlockId) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.body.len() + self.palette.len() + 4);
        write_number(self.palette.len() - 1, &mut out);
        self.palette.iter().for_each(|&block| write_number(id_of(block).0.into(), &mut out));
        if self.palette.len() > 1 {
            write_number(self.body.len(), &mut out);
            out.extend_from_slice(&self.body);
        }
        out
    }

    /// Checks the sizes and the ids, and leaves the cells to [`decode`](Self::decode).
    pub fn from_bytes(mut bytes: &[u8], block_of: impl Fn(BlockId) -> Option<Block>) -> Result<Self, ChunkError> {
        if bytes.len() > MAX_CODED_BYTES {
            return Err(ChunkError::Oversized);
        }
        let count = read_number(&mut bytes, CELLS - 1)? + 1;
        let block = |_| {
            let id = BlockId(read_number(&mut bytes, u16::MAX.into())? as u16);
            block_of(id).ok_or(ChunkError::UnknownId(id))
        };
        let palette = (0..count).map(block).collect::<Result<_, _>>()?;
        let body_len = if count == 1 { 0 } else { read_number(&mut bytes, CELLS * plain_width(count))? };
        match bytes.len().cmp(&body_len) {
            std::cmp::Ordering::Less => Err(ChunkError::Truncated),
            std::cmp::Ordering::Equal => Ok(Self { palette, body: bytes.into() }),
            std::cmp::Ordering::Greater => Err(ChunkError::Oversized),
        }
    }
}
