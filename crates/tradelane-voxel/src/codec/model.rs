//! The context model, which codes each cell as binary decisions that are predicted from the cells before it.
//!
//! A uniform row that matches an adjacent row takes one decision, and so does a cell in the middle of one material. At
//! a boundary the model tests each distinct neighbour in turn, and then escapes to the rest of the palette.

use super::probability::{AdaptiveBit, UNIT, Weight, code_mixed};
use super::range::Coder;
use crate::position::{CELLS, SIDE};

/// The value of the padding around the chunk, which gives every cell the same set of neighbours.
const OUTSIDE: u16 = u16::MAX;
const MARGIN: usize = 2;
const ROW: usize = SIDE as usize + 2 * MARGIN;
const LAYER: usize = ROW * ROW;
/// How far back each neighbour is. The first three touch the cell, and the first nine are candidates for its block.
const NEIGHBOURS: [usize; 14] = [
    1,
    ROW,
    LAYER,
    ROW + 1,
    ROW - 1,
    LAYER + 1,
    LAYER - 1,
    LAYER + ROW,
    LAYER - ROW,
    2,
    2 * ROW,
    2 * LAYER,
    ROW - 2,
    LAYER - ROW - 1,
];
const NEAR: usize = 9;
/// How far back each neighbouring row is. The first two touch the row.
const ROWS: [usize; 4] = [1, ROW, ROW + 1, ROW - 1];
/// The commonest blocks each have a context, and the rest share the last context.
const COMMON_BLOCKS: usize = 16;
/// The size of the weight table for each kind of context.
const WEIGHTS_PER_TABLE: usize = 1024;

/// Each cell's palette index, padded with `OUTSIDE`.
pub(super) struct PaddedIndices(Vec<u16>);

fn starts_of_rows() -> impl Iterator<Item = usize> {
    let along = || MARGIN..MARGIN + SIDE as usize;
    along().flat_map(move |y| along().map(move |z| y * LAYER + z * ROW + MARGIN))
}

impl PaddedIndices {
    /// For a decoder, `indices` is empty.
    pub fn new(indices: &[u16]) -> Self {
        let mut cells = vec![OUTSIDE; LAYER * (SIDE as usize + MARGIN)];
        for (start, row) in starts_of_rows().zip(indices.chunks(SIDE as usize)) {
            cells[start..][..row.len()].copy_from_slice(row);
        }
        Self(cells)
    }

    pub fn indices(&self) -> Vec<u16> {
        let mut indices = Vec::with_capacity(CELLS);
        starts_of_rows().for_each(|start| indices.extend_from_slice(&self.0[start..][..SIDE as usize]));
        indices
    }

    /// Writes or reads every cell. `None` if the decoded bits name no block of the palette.
    pub fn code(&mut self, palette_len: usize, coder: &mut impl Coder) -> Option<()> {
        let mut model = Model::new(palette_len);
        // The block of each uniform row, or else `OUTSIDE`, indexed by padded row.
        let mut uniform_rows = [OUTSIDE; ROW * ROW];
        for start in starts_of_rows() {
            let (cells, row) = (start..start + SIDE as usize, start / ROW);
            if let Some(block) =
                model.code_row(&self.0[cells.clone()], ROWS.map(|back| uniform_rows[row - back]), coder)
            {
                self.0[cells].fill(block);
                uniform_rows[row] = block;
                continue;
            }
            for index in cells.clone() {
                let behind: &[u16; 2 * LAYER + 1] = self.0[index - 2 * LAYER..].first_chunk()?;
                self.0[index] = model.code(behind, coder)?;
            }
            uniform_rows[row] =
                if self.0[cells].iter().all(|&cell| cell == self.0[start]) { self.0[start] } else { OUTSIDE };
        }
        Some(())
    }
}

struct Model {
    palette_len: usize,
    /// Predicts that a row is uniform. Indexed by the block, and by which neighbouring rows are all of that block.
    rows: [[AdaptiveBit; 1 << ROWS.len()]; 4],
    /// Predicts that a cell matches its uniform neighbours. Indexed by their block, and by whether the cell is in the
    /// bottom layer.
    inside: [[AdaptiveBit; 2]; COMMON_BLOCKS],
    weights: Vec<Weight>,
    /// Predicts the block of a cell that matches no neighbour. Indexed by the first neighbour, and by the block.
    escapes: [[AdaptiveBit; COMMON_BLOCKS]; 4],
}

fn block_context(index: u16) -> usize {
    usize::from(index).min(COMMON_BLOCKS - 1)
}

impl Model {
    fn new(palette_len: usize) -> Self {
        let (inside, escapes) =
            ([[AdaptiveBit::new(97, 8); 2]; COMMON_BLOCKS], [[AdaptiveBit::new(50, 2); COMMON_BLOCKS]; 4]);
        let rows = [std::array::from_fn(|alike| AdaptiveBit::new(20 * alike.count_ones() as i32 + 10, 4)); 4];
        Self { palette_len, rows, inside, weights: vec![Weight::default(); 5 * WEIGHTS_PER_TABLE], escapes }
    }

    /// Returns the row's block, if the row equals an adjacent uniform row. Only an encoder knows `actual`.
    fn code_row(&mut self, actual: &[u16], around: [u16; ROWS.len()], coder: &mut impl Coder) -> Option<u16> {
        let block = around[..2].iter().copied().find(|&other| other != OUTSIDE)?;
        let alike = around.iter().fold(0, |bits, &other| bits << 1 | usize::from(other == block));
        let bit_model = &mut self.rows[usize::from(block).min(3)][alike];
        bit_model.code(coder, actual.iter().all(|&cell| cell == block), 256).then_some(block)
    }

    /// `behind` ends with the cell itself, which only an encoder knows.
    #[inline]
    fn code(&mut self, behind: &[u16; 2 * LAYER + 1], coder: &mut impl Coder) -> Option<u16> {
        let (actual, at) = (behind[2 * LAYER], |neighbour: usize| behind[2 * LAYER - NEIGHBOURS[neighbour]]);
        let near: [u16; NEAR] = std::array::from_fn(at);
        let first = near[..3].iter().copied().find(|&other| other != OUTSIDE).unwrap_or(0);
        if near.iter().fold(true, |are_alike, &other| are_alike & ((other == first) | (other == OUTSIDE))) {
            let bit_model = &mut self.inside[block_context(first)][usize::from(near[2] == OUTSIDE)];
            if bit_model.code(coder, actual == first, 1024) {
                return Some(first);
            }
            return self.code_escape(actual, &[first], coder);
        }
        self.code_boundary(actual, std::array::from_fn(at), coder)
    }

    fn code_boundary(&mut self, actual: u16, around: [u16; NEIGHBOURS.len()], coder: &mut impl Coder) -> Option<u16> {
        let (mut candidates, mut count) = ([OUTSIDE; NEAR], 0);
        for &other in &around[..NEAR] {
            if other != OUTSIDE && !candidates[..count].contains(&other) {
                (candidates[count], count) = (other, count + 1);
            }
        }
        let like = |block: u16| around.iter().rev().fold(0, |bits, &other| bits << 1 | usize::from(other == block));
        let (candidates, edges) = (&candidates[..count], like(OUTSIDE) & 7);
        for (rank, &candidate) in candidates.iter().enumerate() {
            let (alike, rival) =
                (like(candidate), candidates.get(rank + 1).map_or(COMMON_BLOCKS, |&rival| block_context(rival)));
            let (is_last, rank, block) = (usize::from(rank + 1 == count), rank.min(2), block_context(candidate));
            let of = |neighbours: [usize; 7]| neighbours.iter().fold(is_last, |bits, one| bits << 1 | alike >> one & 1);
            let contexts = [
                of([0, 1, 3, 4, 9, 10, 12]),
                of([2, 5, 6, 7, 8, 11, 13]),
                (rank * COMMON_BLOCKS + block) * (COMMON_BLOCKS + 1) + rival,
                block * (COMMON_BLOCKS + 1) + usize::from(around[2]).min(COMMON_BLOCKS),
                ((rank * 2 + is_last) * 8 + edges) * 8 + (alike & 7),
            ];
            let prior = ((alike & 7).count_ones() as i32 - 1 + 3 * is_last as i32) * UNIT;
            let chosen: [usize; 5] = std::array::from_fn(|table| table * WEIGHTS_PER_TABLE + contexts[table]);
            if code_mixed(coder, actual == candidate, prior, &mut self.weights, chosen) {
                return Some(candidate);
            }
        }
        self.code_escape(actual, candidates, coder)
    }

    fn code_escape(&mut self, actual: u16, ruled_out: &[u16], coder: &mut impl Coder) -> Option<u16> {
        let bit_models = &mut self.escapes[usize::from(ruled_out[0]).min(3)];
        for index in (0..self.palette_len.min(COMMON_BLOCKS) as u16).filter(|index| !ruled_out.contains(index)) {
            if bit_models[usize::from(index)].code(coder, actual == index, 32) {
                return Some(index);
            }
        }
        let rare = self.palette_len.checked_sub(COMMON_BLOCKS)?;
        let bit = |bit: u32| {
            u16::from(coder.code_bit(actual.wrapping_sub(COMMON_BLOCKS as u16) >> bit & 1 == 1, 1 << 15)) << bit
        };
        let number: u16 = (0..rare.next_power_of_two().ilog2()).map(bit).sum();
        (usize::from(number) < rare).then(|| number + COMMON_BLOCKS as u16)
    }
}
