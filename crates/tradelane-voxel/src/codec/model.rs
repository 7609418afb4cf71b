//! Coding each cell as answers to questions about the cells before it.
//!
//! Many rows are all of one block, like a row beside them, and take one question. Most other cells are in the middle of one
//! material, and take one each. At a boundary the model asks in turn whether the
//! cell is like each of its neighbours, and then goes through the rest of the palette.

use super::odds::{self, Tally, UNIT, Weight};
use super::range::Coder;
use crate::position::{CELLS, SIDE};

/// Cells are kept with a margin that reads as this, so that all have the same neighbours.
const OUTSIDE: u16 = u16::MAX;
const MARGIN: usize = 2;
const ROW: usize = SIDE as usize + 2 * MARGIN;
const LAYER: usize = ROW * ROW;
/// How far back each neighbour is. The first three touch the cell, and the first nine are asked about.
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
/// The commonest blocks have odds of their own, and the rest share the last.
const KNOWN: usize = 16;
/// Each kind of circumstance has this many weights.
const TABLE: usize = 1024;

/// Each cell's place in the palette.
pub(super) struct Field(Vec<u16>);

fn starts_of_rows() -> impl Iterator<Item = usize> {
    let along = || MARGIN..MARGIN + SIDE as usize;
    along().flat_map(move |y| along().map(move |z| y * LAYER + z * ROW + MARGIN))
}

impl Field {
    /// For a decoder, `places` is empty.
    pub fn new(places: &[u16]) -> Self {
        let mut cells = vec![OUTSIDE; LAYER * (SIDE as usize + MARGIN)];
        for (start, row) in starts_of_rows().zip(places.chunks(SIDE as usize)) {
            cells[start..][..row.len()].copy_from_slice(row);
        }
        Self(cells)
    }

    pub fn places(&self) -> Vec<u16> {
        let mut places = Vec::with_capacity(CELLS);
        starts_of_rows().for_each(|start| places.extend_from_slice(&self.0[start..][..SIDE as usize]));
        places
    }

    /// Writes or reads every cell. `None` if the answers name no block of the palette.
    pub fn code(&mut self, palette_len: usize, coder: &mut impl Coder) -> Option<()> {
        let mut model = Model::new(palette_len);
        // The block of each row that has just one, in the order of the field's rows.
        let mut plain = [OUTSIDE; ROW * ROW];
        for start in starts_of_rows() {
            let (cells, row) = (start..start + SIDE as usize, start / ROW);
            if let Some(block) = model.code_row(&self.0[cells.clone()], ROWS.map(|back| plain[row - back]), coder) {
                self.0[cells].fill(block);
                plain[row] = block;
                continue;
            }
            for place in cells.clone() {
                let behind: &[u16; 2 * LAYER + 1] = self.0[place - 2 * LAYER..].first_chunk()?;
                self.0[place] = model.code(behind, coder)?;
            }
            plain[row] = if self.0[cells].iter().all(|&cell| cell == self.0[start]) { self.0[start] } else { OUTSIDE };
        }
        Some(())
    }
}

struct Model {
    palette_len: usize,
    /// That a row is all of one block, by that block and by which rows around are.
    rows: [[Tally; 1 << ROWS.len()]; 4],
    /// That a cell is like all its neighbours, by their block and by whether it is on the floor.
    inside: [[Tally; 2]; KNOWN],
    weights: Vec<Weight>,
    /// That it is each block, when it is like no neighbour, by its first neighbour.
    strangers: [[Tally; KNOWN]; 4],
}

fn known(place: u16) -> usize {
    usize::from(place).min(KNOWN - 1)
}

impl Model {
    fn new(palette_len: usize) -> Self {
        let (inside, strangers) = ([[Tally::new(97, 8); 2]; KNOWN], [[Tally::new(50, 2); KNOWN]; 4]);
        let rows = [std::array::from_fn(|alike| Tally::new(20 * alike.count_ones() as i32 + 10, 4)); 4];
        Self { palette_len, rows, inside, weights: vec![Weight::default(); 5 * TABLE], strangers }
    }

    /// Gives the row's block, if it is all like a plain row that it touches. Only an encoder knows `truth`.
    fn code_row(&mut self, truth: &[u16], around: [u16; ROWS.len()], coder: &mut impl Coder) -> Option<u16> {
        let block = around[..2].iter().copied().find(|&other| other != OUTSIDE)?;
        let alike = around.iter().fold(0, |bits, &other| bits << 1 | usize::from(other == block));
        let tally = &mut self.rows[usize::from(block).min(3)][alike];
        tally.ask(coder, truth.iter().all(|&cell| cell == block), 256).then_some(block)
    }

    /// `behind` ends with the cell itself, which only an encoder knows.
    #[inline]
    fn code(&mut self, behind: &[u16; 2 * LAYER + 1], coder: &mut impl Coder) -> Option<u16> {
        let (truth, at) = (behind[2 * LAYER], |neighbour: usize| behind[2 * LAYER - NEIGHBOURS[neighbour]]);
        let near: [u16; NEAR] = std::array::from_fn(at);
        let first = near[..3].iter().copied().find(|&other| other != OUTSIDE).unwrap_or(0);
        if near.iter().fold(true, |are_alike, &other| are_alike & ((other == first) | (other == OUTSIDE))) {
            let tally = &mut self.inside[known(first)][usize::from(near[2] == OUTSIDE)];
            if tally.ask(coder, truth == first, 1024) {
                return Some(first);
            }
            return self.code_stranger(truth, &[first], coder);
        }
        self.code_boundary(truth, std::array::from_fn(at), coder)
    }

    fn code_boundary(&mut self, truth: u16, around: [u16; NEIGHBOURS.len()], coder: &mut impl Coder) -> Option<u16> {
        let (mut candidates, mut count) = ([OUTSIDE; NEAR], 0);
        for &other in &around[..NEAR] {
            if other != OUTSIDE && !candidates[..count].contains(&other) {
                (candidates[count], count) = (other, count + 1);
            }
        }
        let like = |block: u16| around.iter().rev().fold(0, |bits, &other| bits << 1 | usize::from(other == block));
        let (candidates, edges) = (&candidates[..count], like(OUTSIDE) & 7);
        for (rank, &candidate) in candidates.iter().enumerate() {
            let (alike, rival) = (like(candidate), candidates.get(rank + 1).map_or(KNOWN, |&rival| known(rival)));
            let (is_last, rank, block) = (usize::from(rank + 1 == count), rank.min(2), known(candidate));
            let of = |neighbours: [usize; 7]| neighbours.iter().fold(is_last, |bits, one| bits << 1 | alike >> one & 1);
            let circumstances = [
                of([0, 1, 3, 4, 9, 10, 12]),
                of([2, 5, 6, 7, 8, 11, 13]),
                (rank * KNOWN + block) * (KNOWN + 1) + rival,
                block * (KNOWN + 1) + usize::from(around[2]).min(KNOWN),
                ((rank * 2 + is_last) * 8 + edges) * 8 + (alike & 7),
            ];
            let prior = ((alike & 7).count_ones() as i32 - 1 + 3 * is_last as i32) * UNIT;
            let chosen: [usize; 5] = std::array::from_fn(|table| table * TABLE + circumstances[table]);
            if odds::ask(coder, truth == candidate, prior, &mut self.weights, chosen) {
                return Some(candidate);
            }
        }
        self.code_stranger(truth, candidates, coder)
    }

    fn code_stranger(&mut self, truth: u16, ruled_out: &[u16], coder: &mut impl Coder) -> Option<u16> {
        let tallies = &mut self.strangers[usize::from(ruled_out[0]).min(3)];
        for place in (0..self.palette_len.min(KNOWN) as u16).filter(|place| !ruled_out.contains(place)) {
            if tallies[usize::from(place)].ask(coder, truth == place, 32) {
                return Some(place);
            }
        }
        let rare = self.palette_len.checked_sub(KNOWN)?;
        let bit = |bit: u32| u16::from(coder.answer(truth.wrapping_sub(KNOWN as u16) >> bit & 1 == 1, 1 << 15)) << bit;
        let number: u16 = (0..rare.next_power_of_two().ilog2()).map(bit).sum();
        (usize::from(number) < rare).then(|| number + KNOWN as u16)
    }
}
