//! Where blocks and chunks are. A block is a cube of one metre, and y is up.

use std::fmt;

use glam::{DVec3, IVec3};
use tradelane::Replicate;

use crate::bounds::Bounds;

const SHIFT: u32 = 5;
/// The blocks along a chunk's edge.
pub const SIDE: i32 = 1 << SHIFT;
/// The blocks in a chunk.
pub const CELLS: usize = 1 << (3 * SHIFT);

/// A block's place, which is its lowest corner. It can be a field of any component or event.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockPos {
    /// East.
    pub x: i32,
    /// Up.
    pub y: i32,
    /// South.
    pub z: i32,
}

/// A chunk's place, counted in chunks.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChunkPos {
    /// East.
    pub x: i32,
    /// Up.
    pub y: i32,
    /// South.
    pub z: i32,
}

/// A block's place within its chunk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cell(u16);

/// One of a block's six sides.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Face {
    /// Towards −x.
    West,
    /// Towards x.
    East,
    /// Towards −y.
    Down,
    /// Towards y.
    Up,
    /// Towards −z.
    North,
    /// Towards z.
    South,
}

macro_rules! grid_position {
    ($position:ident) => {
        impl $position {
            /// From its coordinates.
            pub const fn new(x: i32, y: i32, z: i32) -> Self {
                Self { x, y, z }
            }

            /// Moved along each axis.
            #[must_use]
            pub fn offset(self, by: impl Into<[i32; 3]>) -> Self {
                IVec3::from(self).wrapping_add(by.into().into()).into()
            }

            /// The neighbour across a face.
            #[must_use]
            pub fn beside(self, face: Face) -> Self {
                self.offset(face.normal())
            }

            /// Every position in the box with corners `a` and `b`, x fastest, then z, then y.
            pub fn between(a: Self, b: Self) -> impl Iterator<Item = Self> + Clone {
                let (min, max) = (IVec3::from(a).min(b.into()), IVec3::from(a).max(b.into()));
                let row = move |y, z| (min.x..=max.x).map(move |x| Self { x, y, z });
                (min.y..=max.y).flat_map(move |y| (min.z..=max.z).flat_map(move |z| row(y, z)))
            }
        }

        impl From<IVec3> for $position {
            fn from(IVec3 { x, y, z }: IVec3) -> Self {
                Self { x, y, z }
            }
        }

        impl From<$position> for IVec3 {
            fn from($position { x, y, z }: $position) -> Self {
                Self { x, y, z }
            }
        }

        impl fmt::Display for $position {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "({}, {}, {})", self.x, self.y, self.z)
            }
        }
    };
}

grid_position!(BlockPos);
grid_position!(ChunkPos);

impl BlockPos {
    /// The block that a point is in.
    pub fn containing(point: impl Into<[f64; 3]>) -> Self {
        DVec3::from(point.into()).floor().as_ivec3().into()
    }

    /// The chunk that it is in.
    pub fn chunk(self) -> ChunkPos {
        (IVec3::from(self) >> SHIFT).into()
    }

    /// The block's position within its chunk.
    pub fn cell(self) -> Cell {
        let IVec3 { x, y, z } = IVec3::from(self) & (SIDE - 1);
        Cell(((y << SHIFT | z) << SHIFT | x) as u16)
    }

    /// The block's bounding box.
    pub fn bounds(self) -> Bounds {
        Bounds::CUBE.moved(IVec3::from(self).as_dvec3())
    }
}

impl ChunkPos {
    /// One of its blocks.
    pub fn block(self, cell: Cell) -> BlockPos {
        (IVec3::from(self) << SHIFT | cell.offset()).into()
    }

    /// Its lowest block and its highest.
    pub fn corners(self) -> [BlockPos; 2] {
        [0, CELLS - 1].map(|index| self.block(Cell::at(index)))
    }
}

impl Cell {
    /// Every cell of a chunk, x fastest, then z, then y.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> + Clone {
        (0..CELLS).map(Self::at)
    }

    /// The offset from the chunk's lowest corner.
    pub fn offset(self) -> IVec3 {
        let index = i32::from(self.0);
        IVec3::new(index, index >> (2 * SHIFT), index >> SHIFT) & (SIDE - 1)
    }

    /// The cell's index in [`all`](Self::all).
    pub fn index(self) -> usize {
        usize::from(self.0) % CELLS
    }

    pub(crate) fn at(index: usize) -> Self {
        Self((index % CELLS) as u16)
    }

    /// The neighbouring cell across a face, as an `Err` if the neighbour is in the next chunk.
    #[inline]
    pub(crate) fn beside(self, face: Face) -> Result<Self, Self> {
        let shift = face.shift();
        let (unit, whole) = (1 << shift, (SIDE as u16 - 1) << shift);
        match (face.is_positive(), self.0 & whole) {
            (true, along) if along == whole => Err(Self(self.0 - whole)),
            (true, _) => Ok(Self(self.0 + unit)),
            (false, 0) => Err(Self(self.0 + whole)),
            (false, _) => Ok(Self(self.0 - unit)),
        }
    }

    /// The cells on one side of a chunk, in an order that opposite sides share.
    pub(crate) fn on(face: Face) -> impl Iterator<Item = Self> + Clone {
        let (shift, along) = (face.shift(), if face.is_positive() { SIDE as u16 - 1 } else { 0 });
        let spread = move |place: u16| (place >> shift << SHIFT | along) << shift | place & ((1 << shift) - 1);
        (0..(SIDE * SIDE) as u16).map(spread).map(Self)
    }
}

impl Face {
    /// All six.
    pub const ALL: [Self; 6] = [Self::West, Self::East, Self::Down, Self::Up, Self::North, Self::South];

    /// The outward unit normal.
    pub fn normal(self) -> IVec3 {
        IVec3::AXES[self as usize / 2] * if self.is_positive() { 1 } else { -1 }
    }

    /// The one on the other side.
    #[must_use]
    pub fn opposite(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }

    pub(crate) fn along(axis: usize, is_positive: bool) -> Self {
        Self::ALL[2 * axis + usize::from(is_positive)]
    }

    fn is_positive(self) -> bool {
        self as usize % 2 == 1
    }

    /// The bit offset of the face's axis within a cell's index.
    fn shift(self) -> u32 {
        [0, 2 * SHIFT, SHIFT][self as usize / 2]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cells_neighbour_is_that_of_its_block() {
        let chunk = ChunkPos::new(-1, 0, 2);
        for (cell, face) in Cell::all().flat_map(|cell| Face::ALL.map(|face| (cell, face))) {
            let next = chunk.block(cell).beside(face);
            assert_eq!(cell.beside(face), if next.chunk() == chunk { Ok(next.cell()) } else { Err(next.cell()) });
        }
    }
}
