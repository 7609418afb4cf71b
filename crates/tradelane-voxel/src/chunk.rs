//! A chunk's blocks in memory, as a palette and bit-packed indices.

use std::fmt;

use crate::position::{CELLS, Cell};
use crate::types::Block;

/// With this many bits a cell holds its block itself, and there is no palette.
const WIDE_BITS: usize = 16;

/// A cube of 32 × 32 × 32 blocks. It takes as few bits for each as its variety needs: none if all are alike, and 16 kB in
/// all for up to 16 different ones.
#[derive(Clone)]
pub struct Chunk {
    /// May list blocks that have since been overwritten.
    palette: Vec<Block>,
    /// Bits per cell: 0, or a power of two.
    bits: usize,
    words: Box<[u64]>,
}

impl Chunk {
    /// All of one block.
    pub fn filled(block: Block) -> Self {
        Self { palette: vec![block], bits: 0, words: Box::default() }
    }

    /// Asks for each block in the order of [`Cell::all`].
    pub fn from_fn(block_at: impl FnMut(Cell) -> Block) -> Self {
        Self::from_cells(&Cell::all().map(block_at).collect::<Vec<_>>())
    }

    pub(crate) fn from_cells(blocks: &[Block]) -> Self {
        Self::with_room_for(blocks, None)
    }

    fn with_room_for(blocks: &[Block], extra: Option<Block>) -> Self {
        let mut palette = Vec::from_iter(extra);
        let mut indices = Vec::with_capacity(CELLS);
        for run in blocks.chunk_by(|a, b| a == b) {
            let palette_index = palette.iter().position(|&block| block == run[0]).unwrap_or(palette.len());
            palette.extend((palette_index == palette.len()).then_some(run[0]));
            if palette.len() > 1 << (WIDE_BITS / 2) {
                return Self::packed(Vec::new(), WIDE_BITS, &blocks.iter().map(|block| block.0).collect::<Vec<_>>());
            }
            indices.resize(indices.len() + run.len(), palette_index as u16);
        }
        Self::from_indices(palette, &indices)
    }

    /// From each cell's index in a palette.
    pub(crate) fn from_indices(palette: Vec<Block>, indices: &[u16]) -> Self {
        match palette.len().next_power_of_two().ilog2() as usize {
            0 => Self::filled(palette[0]),
            bits if bits.next_power_of_two() < WIDE_BITS => Self::packed(palette, bits.next_power_of_two(), indices),
            _ => Self::from_fn(|cell| palette[usize::from(indices[cell.index()])]),
        }
    }

    fn packed(palette: Vec<Block>, bits: usize, values: &[u16]) -> Self {
        let word = |values: &[u16]| values.iter().rev().fold(0, |word, &value| word << bits | u64::from(value));
        Self { palette, bits, words: values.chunks(64 / bits).map(word).collect() }
    }

    /// One block.
    #[inline]
    pub fn get(&self, cell: Cell) -> Block {
        let bit = cell.index() * self.bits;
        let value = self.words.get(bit / 64).map_or(0, |word| word >> (bit % 64) & ((1 << self.bits) - 1));
        if self.bits == WIDE_BITS { Block(value as u16) } else { self.palette[value as usize] }
    }

    /// Changes one block.
    pub fn set(&mut self, cell: Cell, block: Block) {
        let value = match self.palette.iter().position(|&other| other == block) {
            _ if self.bits == WIDE_BITS => block.0.into(),
            Some(palette_index) => palette_index,
            None if self.palette.len() < 1 << self.bits => {
                self.palette.push(block);
                self.palette.len() - 1
            }
            None => {
                *self = Self::with_room_for(&self.to_cells(), Some(block));
                return self.set(cell, block);
            }
        };
        let bit = cell.index() * self.bits;
        if let Some(word) = self.words.get_mut(bit / 64) {
            *word = *word & !(((1 << self.bits) - 1) << (bit % 64)) | (value as u64) << (bit % 64);
        }
    }

    /// Every block, in the order of [`Cell::all`].
    pub fn blocks(&self) -> impl Iterator<Item = Block> + use<> {
        self.to_cells().into_iter()
    }

    pub(crate) fn to_cells(&self) -> Vec<Block> {
        let mut cells = vec![self.get(Cell::default()); CELLS];
        let (per_word, mut last) = (64 / self.bits.max(1), None);
        for (word_index, &word) in self.words.iter().enumerate() {
            let start = word_index * per_word;
            // Land is mostly long runs, so a word often repeats the one before.
            if last.replace(word) == Some(word) {
                cells.copy_within(start - per_word..start, start);
            } else {
                (start..start + per_word).for_each(|index| cells[index] = self.get(Cell::at(index)));
            }
        }
        cells
    }

    /// The chunk's distinct blocks, sorted. May include some that have been overwritten.
    pub(crate) fn palette(&self) -> Vec<Block> {
        let mut blocks = if self.bits == WIDE_BITS { self.to_cells() } else { self.palette.clone() };
        blocks.sort_unstable();
        blocks.dedup();
        blocks
    }

    /// Whether the chunk may hold a wanted block. Only the palette is checked, so false positives are possible.
    pub fn may_have(&self, is_wanted: impl Fn(Block) -> bool) -> bool {
        self.bits == WIDE_BITS || self.palette.iter().copied().any(is_wanted)
    }
}

impl PartialEq for Chunk {
    fn eq(&self, other: &Self) -> bool {
        self.to_cells() == other.to_cells()
    }
}

impl Eq for Chunk {}

impl fmt::Debug for Chunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chunk").field("palette", &self.palette).finish_non_exhaustive()
    }
}
