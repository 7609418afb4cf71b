//! Lighting one chunk, with the light around it held still.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{ChunkLight, Light, Values};
use crate::chunk::Chunk;
use crate::material::Level;
use crate::position::{CELLS, Cell, Face, SIDE};
use crate::types::BlockTypes;

const FULL: u8 = Level::FULL.get();

/// The light of the chunks around, in the order of [`Face::ALL`].
pub(super) type Borders = [ChunkLight; 6];
type Lights = [Light; CELLS];

pub(super) struct Spread<'a> {
    pub chunk: &'a Chunk,
    pub types: &'a BlockTypes,
    pub borders: Borders,
}

impl Light {
    /// What is left after it has moved `towards` a side, into a block.
    #[inline]
    fn entering(self, opacity: u8, towards: Face) -> Self {
        let (sun, glow, cost) = (self.0 >> 4, self.0 & FULL, opacity.max(1));
        let falls_freely = sun == FULL && opacity == 0 && towards == Face::Down;
        Self(if falls_freely { FULL } else { sun.saturating_sub(cost) } << 4 | glow.saturating_sub(cost))
    }

    /// The more of each kind.
    #[inline]
    fn join(self, other: Self) -> Self {
        Self((self.0 & !FULL).max(other.0 & !FULL) | (self.0 & FULL).max(other.0 & FULL))
    }

    /// Without each kind that it has more of than `most`.
    fn put_out_above(self, most: Self) -> Self {
        let kept = |mask: u8| if self.0 & mask > most.0 & mask { 0 } else { self.0 & mask };
        Self(kept(!FULL) | kept(FULL))
    }
}

impl Spread<'_> {
    /// The light of all cells, where that is plain without looking at each: in rock, in the dark, or in open sky.
    pub fn evenly(&self) -> Option<Light> {
        let all = |test: fn(Level) -> bool| !self.chunk.may_have(|block| !test(self.types.material(block).opacity));
        let border = |face: Face, test: fn(Light) -> bool| {
            let light = &self.borders[face as usize];
            light.even().map_or_else(|| Cell::on(face.opposite()).all(|cell| test(light.get(cell))), test)
        };
        let around = |test: fn(Light) -> bool| Face::ALL.into_iter().all(|face| border(face, test));
        if self.chunk.may_have(|block| self.types.material(block).emission > Level::NONE) {
            None
        } else if all(|opacity| opacity == Level::FULL) || around(|light| light == Light::default()) {
            Some(Light::default())
        } else {
            let is_open = all(|opacity| opacity == Level::NONE) && border(Face::Up, |light| light == Light::DAY);
            (is_open && around(|light| light.glow() == Level::NONE)).then_some(Light::DAY)
        }
    }

    /// From its earlier light and the cells that may be wrong in that, or else afresh. It also gives about how many
    /// cells it looked at.
    pub fn mend(&self, earlier: Option<(&ChunkLight, &[Cell])>) -> (ChunkLight, usize) {
        let mut shared = Arc::new([Light::default(); CELLS]);
        let lights = Arc::get_mut(&mut shared).expect("it is new");
        let (lit, effort) = match earlier {
            Some((old, cells)) => {
                match &old.0 {
                    Values::Even(light) => lights.fill(*light),
                    Values::Uneven(old) => lights.copy_from_slice(&**old),
                }
                let unsure = self.put_out(lights, cells);
                (self.kindle(lights, unsure.iter().copied()), 2 * unsure.len())
            }
            None => (self.kindle_afresh(lights), CELLS / 2),
        };
        let effort = effort + self.flood(lights, lit);
        let is_even = lights[1..] == lights[..CELLS - 1];
        (ChunkLight(if is_even { Values::Even(lights[0]) } else { Values::Uneven(shared) }), effort)
    }

    /// Lights the sunbeams, and then whatever they, the borders and glowing blocks light directly. Returns the latter.
    fn kindle_afresh(&self, lights: &mut Lights) -> VecDeque<Cell> {
        let material = |cell: Cell| self.types.material(self.chunk.get(cell));
        let is_clear = |cell: &Cell| material(*cell).opacity == Level::NONE;
        let columns = Cell::on(Face::Up).zip(Cell::on(Face::Down));
        let beam = |(top, above): (Cell, Cell)| {
            let is_sunlit = self.borders[Face::Up as usize].get(above).sun() == Level::FULL;
            let column = std::iter::successors(is_sunlit.then_some(top), |cell| cell.beside(Face::Down).ok());
            column.take_while(is_clear).map(|cell| lights[cell.index()] = Light::DAY).count()
        };
        let depths: Vec<_> = columns.map(beam).collect();

        let mut unsure = Vec::new();
        for (floor, &depth) in Cell::on(Face::Down).zip(&depths) {
            let sides = [Face::West, Face::East, Face::North, Face::South].map(|side| floor.beside(side).ok());
            let deepest = sides.into_iter().flatten().map(|next| depths[next.index()]).fold(depth + 1, usize::max);
            let shaded = (depth..deepest.min(SIDE as usize)).map(|down| CELLS - depths.len() * (down + 1));
            unsure.extend(shaded.map(|layer| Cell::at(layer + floor.index())));
        }
        for face in Face::ALL.into_iter().filter(|&face| self.borders[face as usize].even() != Some(Light::default())) {
            let (pairs, border) = (Cell::on(face).zip(Cell::on(face.opposite())), &self.borders[face as usize]);
            let is_brighter =
                |&(own, far): &(Cell, Cell)| lights[own.index()].join(border.get(far)) != lights[own.index()];
            unsure.extend(pairs.filter(is_brighter).map(|(own, _)| own));
        }
        if self.chunk.may_have(|block| self.types.material(block).emission > Level::NONE) {
            unsure.extend(Cell::all().filter(|&cell| material(cell).emission > Level::NONE));
        }
        self.kindle(lights, unsure.into_iter())
    }

    /// The light that a cell's own block and its neighbours give it.
    #[inline]
    fn support(&self, lights: &Lights, cell: Cell) -> Light {
        let material = self.types.material(self.chunk.get(cell));
        let (own, opacity) = (Light(material.emission.get()), material.opacity.get());
        if opacity == FULL {
            return own;
        }
        Face::ALL.into_iter().fold(own, |most, face| {
            let next =
                cell.beside(face).map_or_else(|far| self.borders[face as usize].get(far), |near| lights[near.index()]);
            most.join(next.entering(opacity, face.opposite()))
        })
    }

    /// Darkens all that has lost its source. Returns those cells, with the first ones.
    fn put_out(&self, lights: &mut Lights, cells: &[Cell]) -> Vec<Cell> {
        let (mut unsure, mut queue) = (cells.to_vec(), cells.to_vec());
        while let Some(cell) = queue.pop() {
            let left = lights[cell.index()].put_out_above(self.support(lights, cell));
            if std::mem::replace(&mut lights[cell.index()], left) != left {
                unsure.push(cell);
                let neighbours = Face::ALL.into_iter().filter_map(|face| cell.beside(face).ok());
                queue.extend(neighbours.filter(|next| lights[next.index()] != Light::default()));
            }
        }
        unsure
    }

    /// Raises cells to what they are given now. Returns those that it raised.
    fn kindle(&self, lights: &mut Lights, cells: impl Iterator<Item = Cell>) -> VecDeque<Cell> {
        let raise = |cell: &Cell| {
            let raised = self.support(lights, *cell).join(lights[cell.index()]);
            std::mem::replace(&mut lights[cell.index()], raised) != raised
        };
        cells.filter(raise).collect()
    }

    /// Returns how many cells it spread from.
    fn flood(&self, lights: &mut Lights, mut queue: VecDeque<Cell>) -> usize {
        let mut count = 0;
        while let Some(cell) = queue.pop_front() {
            count += 1;
            let light = lights[cell.index()];
            for face in Face::ALL {
                let Ok(next) = cell.beside(face) else { continue };
                let old = lights[next.index()];
                // Most neighbours are as bright already, which is quicker to see than their blocks are.
                if old.join(light.entering(0, face)) != old {
                    let opacity = self.types.material(self.chunk.get(next)).opacity.get();
                    lights[next.index()] = old.join(light.entering(opacity, face));
                    queue.extend((lights[next.index()] != old).then_some(next));
                }
            }
        }
        count
    }
}
