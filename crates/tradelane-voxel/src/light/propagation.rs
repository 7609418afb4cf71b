//! Flood-fill light propagation within one chunk, with its neighbours' light held fixed.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{ChunkLight, Light, LightStorage};
use crate::chunk::Chunk;
use crate::material::Level;
use crate::position::{CELLS, Cell, Face, SIDE};
use crate::types::BlockTypes;

const FULL: u8 = Level::FULL.get();

/// The light of the chunks around, in the order of [`Face::ALL`].
pub(super) type Borders = [ChunkLight; 6];
type Lights = [Light; CELLS];

pub(super) struct Propagator<'a> {
    pub chunk: &'a Chunk,
    pub types: &'a BlockTypes,
    pub borders: Borders,
}

impl Light {
    /// The light that is left after moving `towards` a side, into a block of this opacity.
    #[inline]
    fn entering(self, opacity: u8, towards: Face) -> Self {
        let (sun, glow, cost) = (self.0 >> 4, self.0 & FULL, opacity.max(1));
        let falls_freely = sun == FULL && opacity == 0 && towards == Face::Down;
        Self(if falls_freely { FULL } else { sun.saturating_sub(cost) } << 4 | glow.saturating_sub(cost))
    }

    /// The greater sunlight, with the greater block light.
    #[inline]
    fn max_per_channel(self, other: Self) -> Self {
        Self((self.0 & !FULL).max(other.0 & !FULL) | (self.0 & FULL).max(other.0 & FULL))
    }

    /// Zeroes each channel that is brighter than in `most`.
    fn clear_above(self, most: Self) -> Self {
        let kept = |mask: u8| if self.0 & mask > most.0 & mask { 0 } else { self.0 & mask };
        Self(kept(!FULL) | kept(FULL))
    }
}

impl Propagator<'_> {
    /// The light of all cells, if a quick check shows it to be uniform: in rock, in the dark, or in open sky.
    pub fn uniform_light(&self) -> Option<Light> {
        let all = |test: fn(Level) -> bool| !self.chunk.may_have(|block| !test(self.types.material(block).opacity));
        let border = |face: Face, test: fn(Light) -> bool| {
            let light = &self.borders[face as usize];
            light.uniform().map_or_else(|| Cell::on(face.opposite()).all(|cell| test(light.get(cell))), test)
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

    /// Lights the chunk: incrementally, given its earlier light and dirty cells, or else from scratch. Also returns
    /// about how many cells were visited.
    pub fn relight(&self, earlier: Option<(&ChunkLight, &[Cell])>) -> (ChunkLight, usize) {
        let mut shared = Arc::new([Light::default(); CELLS]);
        let lights = Arc::get_mut(&mut shared).expect("it is new");
        let (lit, effort) = match earlier {
            Some((old, cells)) => {
                match &old.0 {
                    LightStorage::Uniform(light) => lights.fill(*light),
                    LightStorage::PerCell(old) => lights.copy_from_slice(&**old),
                }
                let to_seed = self.remove_light(lights, cells);
                (self.seed(lights, to_seed.iter().copied()), 2 * to_seed.len())
            }
            None => (self.seed_from_scratch(lights), CELLS / 2),
        };
        let effort = effort + self.flood_fill(lights, lit);
        let is_uniform = lights[1..] == lights[..CELLS - 1];
        (ChunkLight(if is_uniform { LightStorage::Uniform(lights[0]) } else { LightStorage::PerCell(shared) }), effort)
    }

    /// Lights the columns of full sunlight. Then seeds the cells that those columns, the borders and emissive blocks
    /// light directly, and returns the seeded cells.
    fn seed_from_scratch(&self, lights: &mut Lights) -> VecDeque<Cell> {
        let material = |cell: Cell| self.types.material(self.chunk.get(cell));
        let is_clear = |cell: &Cell| material(*cell).opacity == Level::NONE;
        let columns = Cell::on(Face::Up).zip(Cell::on(Face::Down));
        let beam = |(top, above): (Cell, Cell)| {
            let is_sunlit = self.borders[Face::Up as usize].get(above).sun() == Level::FULL;
            let column = std::iter::successors(is_sunlit.then_some(top), |cell| cell.beside(Face::Down).ok());
            column.take_while(is_clear).map(|cell| lights[cell.index()] = Light::DAY).count()
        };
        let depths: Vec<_> = columns.map(beam).collect();

        let mut to_seed = Vec::new();
        for (floor, &depth) in Cell::on(Face::Down).zip(&depths) {
            let sides = [Face::West, Face::East, Face::North, Face::South].map(|side| floor.beside(side).ok());
            let deepest = sides.into_iter().flatten().map(|next| depths[next.index()]).fold(depth + 1, usize::max);
            let shaded = (depth..deepest.min(SIDE as usize)).map(|down| CELLS - depths.len() * (down + 1));
            to_seed.extend(shaded.map(|layer| Cell::at(layer + floor.index())));
        }
        for face in
            Face::ALL.into_iter().filter(|&face| self.borders[face as usize].uniform() != Some(Light::default()))
        {
            let (pairs, border) = (Cell::on(face).zip(Cell::on(face.opposite())), &self.borders[face as usize]);
            let is_brighter = |&(own, far): &(Cell, Cell)| {
                lights[own.index()].max_per_channel(border.get(far)) != lights[own.index()]
            };
            to_seed.extend(pairs.filter(is_brighter).map(|(own, _)| own));
        }
        if self.chunk.may_have(|block| self.types.material(block).emission > Level::NONE) {
            to_seed.extend(Cell::all().filter(|&cell| material(cell).emission > Level::NONE));
        }
        self.seed(lights, to_seed.into_iter())
    }

    /// The light that a cell's own block and its neighbours give it.
    #[inline]
    fn incoming_light(&self, lights: &Lights, cell: Cell) -> Light {
        let material = self.types.material(self.chunk.get(cell));
        let (own, opacity) = (Light(material.emission.get()), material.opacity.get());
        if opacity == FULL {
            return own;
        }
        Face::ALL.into_iter().fold(own, |most, face| {
            let next =
                cell.beside(face).map_or_else(|far| self.borders[face as usize].get(far), |near| lights[near.index()]);
            most.max_per_channel(next.entering(opacity, face.opposite()))
        })
    }

    /// Darkens every cell that has lost its light source, starting from `cells`. Returns `cells` and the darkened
    /// cells.
    fn remove_light(&self, lights: &mut Lights, cells: &[Cell]) -> Vec<Cell> {
        let (mut to_seed, mut queue) = (cells.to_vec(), cells.to_vec());
        while let Some(cell) = queue.pop() {
            let left = lights[cell.index()].clear_above(self.incoming_light(lights, cell));
            if std::mem::replace(&mut lights[cell.index()], left) != left {
                to_seed.push(cell);
                let neighbours = Face::ALL.into_iter().filter_map(|face| cell.beside(face).ok());
                queue.extend(neighbours.filter(|next| lights[next.index()] != Light::default()));
            }
        }
        to_seed
    }

    /// Raises each cell to its incoming light. Returns the cells that were raised.
    fn seed(&self, lights: &mut Lights, cells: impl Iterator<Item = Cell>) -> VecDeque<Cell> {
        let raise = |cell: &Cell| {
            let raised = self.incoming_light(lights, *cell).max_per_channel(lights[cell.index()]);
            std::mem::replace(&mut lights[cell.index()], raised) != raised
        };
        cells.filter(raise).collect()
    }

    /// Spreads light breadth-first from the queued cells. Returns how many cells were visited.
    fn flood_fill(&self, lights: &mut Lights, mut queue: VecDeque<Cell>) -> usize {
        let mut count = 0;
        while let Some(cell) = queue.pop_front() {
            count += 1;
            let light = lights[cell.index()];
            for face in Face::ALL {
                let Ok(next) = cell.beside(face) else { continue };
                let old = lights[next.index()];
                // Most neighbours are bright enough already, and this check is cheaper than looking up their opacity.
                if old.max_per_channel(light.entering(0, face)) != old {
                    let opacity = self.types.material(self.chunk.get(next)).opacity.get();
                    lights[next.index()] = old.max_per_channel(light.entering(opacity, face));
                    queue.extend((lights[next.index()] != old).then_some(next));
                }
            }
        }
        count
    }
}
