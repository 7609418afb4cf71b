//! Sunlight and block light, which a client works out from the blocks that it holds.
//!
//! A cell's light is the most that its own emission, or any neighbour's light less the cost of entering, gives it. As
//! light only falls off along any path but straight down, just one set of values obeys this rule everywhere. So chunks
//! can be relit one at a time and in any order, each telling its neighbours which cells of their borders to look at
//! again.

mod propagation;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use propagation::{Borders, Propagator};
use rustc_hash::FxHashMap;

use crate::blocks::Blocks;
use crate::material::Level;
use crate::position::{CELLS, Cell, ChunkPos, Face};

/// A chunk with more dirty cells than this is lit from scratch.
const MAX_LISTED_CELLS: usize = 8192;
/// About how many cells one update may visit.
const BUDGET_PER_UPDATE: usize = 4 * CELLS;
/// The fixed cost of lighting a chunk, counted in cell visits.
const COST_PER_CHUNK: usize = 1024;

/// The light in one block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Light(u8);

impl Light {
    pub(crate) const DAY: Self = Self(0xf0);

    /// From the sky, as at noon. A renderer scales it by the time of day.
    #[doc(alias = "skylight")]
    pub fn sun(self) -> Level {
        Level::new(self.0 >> 4)
    }

    /// From blocks that give light.
    #[doc(alias = "block light")]
    pub fn glow(self) -> Level {
        Level::new(self.0 & 0xf)
    }
}

/// The light in one chunk at one time. It is cheap to clone.
#[derive(Clone)]
pub struct ChunkLight(LightStorage);

#[derive(Clone)]
enum LightStorage {
    Uniform(Light),
    PerCell(Arc<[Light; CELLS]>),
}

impl ChunkLight {
    /// The light in one of the chunk's cells.
    #[inline]
    pub fn get(&self, cell: Cell) -> Light {
        match &self.0 {
            LightStorage::Uniform(light) => *light,
            LightStorage::PerCell(lights) => lights[cell.index()],
        }
    }

    fn uniform(&self) -> Option<Light> {
        if let LightStorage::Uniform(light) = self.0 { Some(light) } else { None }
    }

    fn equals(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (LightStorage::PerCell(a), LightStorage::PerCell(b)) => a == b,
            _ => self.uniform() == other.uniform(),
        }
    }
}

pub(crate) struct Lighting {
    /// The y of the lowest chunks that count as open sky while they are missing.
    pub daylight: i32,
    lit: FxHashMap<ChunkPos, ChunkLight>,
    /// Each chunk's cells to relight, or `None` for all. The highest chunks come first, as sunlight spreads downwards.
    dirty: BTreeMap<(Reverse<i32>, ChunkPos), Option<Vec<Cell>>>,
}

impl Lighting {
    pub fn new() -> Self {
        Self { daylight: 0, lit: FxHashMap::default(), dirty: BTreeMap::new() }
    }

    pub fn of(&self, chunk: ChunkPos) -> Option<&ChunkLight> {
        self.lit.get(&chunk)
    }

    pub fn is_idle(&self) -> bool {
        self.dirty.is_empty()
    }

    /// Notes that these cells of a chunk have changed, or with `None` that the chunk has come or been replaced.
    pub fn mark_dirty(&mut self, chunk: ChunkPos, cells: Option<&[Cell]>) {
        let dirty = self.dirty.entry((Reverse(chunk.y), chunk)).or_insert(Some(Vec::new()));
        match (dirty.as_mut(), cells) {
            (Some(listed), Some(cells)) if listed.len() + cells.len() <= MAX_LISTED_CELLS => listed.extend(cells),
            _ => *dirty = None,
        }
    }

    pub fn remove(&mut self, chunk: ChunkPos) {
        self.dirty.remove(&(Reverse(chunk.y), chunk));
        self.replace(chunk, None);
    }

    /// Does a few milliseconds of the work at most, and adds the chunks whose light it changes to `changed`.
    pub fn update(&mut self, blocks: &Blocks, changed: &mut BTreeSet<ChunkPos>) {
        let mut effort = 0;
        while effort < BUDGET_PER_UPDATE
            && let Some(((_, at), cells)) = self.dirty.pop_first()
        {
            let Some(chunk) = blocks.chunk(at) else { continue };
            let borders: Borders =
                Face::ALL.map(|face| self.seen_from(face.opposite(), at.beside(face), self.of(at.beside(face))));
            let propagator = Propagator { chunk: &chunk, types: blocks.types(), borders };
            let (light, cost) = match propagator.uniform_light() {
                Some(light) => (ChunkLight(LightStorage::Uniform(light)), 0),
                None => propagator.relight(self.of(at).zip(cells.as_deref())),
            };
            effort += cost + COST_PER_CHUNK;
            if self.of(at).is_none_or(|old| !old.equals(&light)) {
                self.replace(at, Some(light));
                changed.insert(at);
            }
        }
    }

    /// A chunk's light as the neighbour on one side sees it. A missing chunk gives only sunlight, only downwards.
    fn seen_from(&self, side: Face, chunk: ChunkPos, light: Option<&ChunkLight>) -> ChunkLight {
        let missing = if side == Face::Down && chunk.y >= self.daylight { Light::DAY } else { Light::default() };
        light.cloned().unwrap_or(ChunkLight(LightStorage::Uniform(missing)))
    }

    fn replace(&mut self, at: ChunkPos, new: Option<ChunkLight>) {
        let old = match new.clone() {
            Some(light) => self.lit.insert(at, light),
            None => self.lit.remove(&at),
        };
        for face in Face::ALL {
            // A neighbour that is not lit yet will read its borders when it is first lit.
            if !self.lit.contains_key(&at.beside(face)) {
                continue;
            }
            let [old, new] = [&old, &new].map(|light| self.seen_from(face, at, light.as_ref()));
            if old.uniform().is_some() && old.uniform() == new.uniform() {
                continue;
            }
            let pairs = Cell::on(face).zip(Cell::on(face.opposite()));
            let cells: Vec<_> = pairs.filter(|&(own, _)| old.get(own) != new.get(own)).map(|(_, next)| next).collect();
            if !cells.is_empty() {
                self.mark_dirty(at.beside(face), Some(&cells));
            }
        }
    }
}
