//! Sunlight and block light, which a client works out from the blocks that it holds.
//!
//! A cell's light is the most that its own emission, or any neighbour's light less the cost of entering, gives it. As
//! light only falls off along any path but straight down, just one set of values obeys that everywhere. So chunks can be
//! mended one at a time and in any order, each telling its neighbours which cells of their borders to look at again.

mod spread;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use spread::{Borders, Spread};

use crate::blocks::Blocks;
use crate::material::Level;
use crate::position::{CELLS, Cell, ChunkPos, Face};

/// With more cells than this to look at, a chunk is lit afresh.
const MAX_LISTED_CELLS: usize = 8192;
/// The cells that one update looks at, and as how many the rest of the work on a chunk counts.
const EFFORT_PER_UPDATE: usize = 4 * CELLS;
const EFFORT_PER_CHUNK: usize = 1024;

/// The light in one block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Light(u8);

impl Light {
    pub(crate) const DAY: Self = Self(0xf0);

    /// From the sky, as at noon. A renderer scales it by the time of day.
    pub fn sun(self) -> Level {
        Level::new(self.0 >> 4)
    }

    /// From blocks that give light.
    pub fn glow(self) -> Level {
        Level::new(self.0 & 0xf)
    }
}

/// The light in one chunk at one time. It is cheap to clone.
#[derive(Clone)]
pub struct ChunkLight(Values);

#[derive(Clone)]
enum Values {
    Even(Light),
    Uneven(Arc<[Light; CELLS]>),
}

impl ChunkLight {
    /// In one of its blocks.
    #[inline]
    pub fn get(&self, cell: Cell) -> Light {
        match &self.0 {
            Values::Even(light) => *light,
            Values::Uneven(lights) => lights[cell.index()],
        }
    }

    fn even(&self) -> Option<Light> {
        if let Values::Even(light) = self.0 { Some(light) } else { None }
    }

    fn is_like(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Values::Uneven(a), Values::Uneven(b)) => a == b,
            _ => self.even() == other.even(),
        }
    }
}

pub(crate) struct Lighting {
    /// The y of the lowest chunks that pass for open sky while they are missing.
    pub daylight: i32,
    lit: FxHashMap<ChunkPos, ChunkLight>,
    /// The cells to look at again, or `None` for all. The highest chunks come first, as sunlight does.
    work: BTreeMap<(Reverse<i32>, ChunkPos), Option<Vec<Cell>>>,
}

impl Lighting {
    pub fn new() -> Self {
        Self { daylight: 0, lit: FxHashMap::default(), work: BTreeMap::new() }
    }

    pub fn of(&self, chunk: ChunkPos) -> Option<&ChunkLight> {
        self.lit.get(&chunk)
    }

    pub fn is_settled(&self) -> bool {
        self.work.is_empty()
    }

    /// Notes that these cells of a chunk have changed, or with `None` that the chunk has come or been replaced.
    pub fn revisit(&mut self, chunk: ChunkPos, cells: Option<&[Cell]>) {
        let work = self.work.entry((Reverse(chunk.y), chunk)).or_insert(Some(Vec::new()));
        match (work.as_mut(), cells) {
            (Some(listed), Some(cells)) if listed.len() + cells.len() <= MAX_LISTED_CELLS => listed.extend(cells),
            _ => *work = None,
        }
    }

    pub fn remove(&mut self, chunk: ChunkPos) {
        self.work.remove(&(Reverse(chunk.y), chunk));
        self.replace(chunk, None);
    }

    /// Does a few milliseconds of the work at most, and adds the chunks whose light it changes to `changed`.
    pub fn update(&mut self, blocks: &Blocks, changed: &mut BTreeSet<ChunkPos>) {
        let mut effort = 0;
        while effort < EFFORT_PER_UPDATE
            && let Some(((_, at), cells)) = self.work.pop_first()
        {
            let Some(chunk) = blocks.chunk(at) else { continue };
            let borders: Borders =
                Face::ALL.map(|face| self.seen_from(face.opposite(), at.beside(face), self.of(at.beside(face))));
            let spread = Spread { chunk: &chunk, types: blocks.types(), borders };
            let (light, cost) = match spread.evenly() {
                Some(light) => (ChunkLight(Values::Even(light)), 0),
                None => spread.mend(self.of(at).zip(cells.as_deref())),
            };
            effort += cost + EFFORT_PER_CHUNK;
            if self.of(at).is_none_or(|old| !old.is_like(&light)) {
                self.replace(at, Some(light));
                changed.insert(at);
            }
        }
    }

    /// A chunk's light as the neighbour on one side sees it. One that is missing gives only sunlight, only downwards.
    fn seen_from(&self, side: Face, chunk: ChunkPos, light: Option<&ChunkLight>) -> ChunkLight {
        let missing = if side == Face::Down && chunk.y >= self.daylight { Light::DAY } else { Light::default() };
        light.cloned().unwrap_or(ChunkLight(Values::Even(missing)))
    }

    fn replace(&mut self, at: ChunkPos, new: Option<ChunkLight>) {
        let old = match new.clone() {
            Some(light) => self.lit.insert(at, light),
            None => self.lit.remove(&at),
        };
        for face in Face::ALL {
            // One that has not been lit will look at its borders when it is.
            if !self.lit.contains_key(&at.beside(face)) {
                continue;
            }
            let [old, new] = [&old, &new].map(|light| self.seen_from(face, at, light.as_ref()));
            if old.even().is_some() && old.even() == new.even() {
                continue;
            }
            let pairs = Cell::on(face).zip(Cell::on(face.opposite()));
            let cells: Vec<_> = pairs.filter(|&(own, _)| old.get(own) != new.get(own)).map(|(_, next)| next).collect();
            if !cells.is_empty() {
                self.revisit(at.beside(face), Some(&cells));
            }
        }
    }
}
