//! The towns that players start in, which lie in a grid.

use serde::{Deserialize, Serialize};
use tradelane::Replicate;
use tradelane_kit::Ship;
use tradelane_kit::glam::DVec3;
use tradelane_voxel::{Block, BlockPos};

use super::blocks::KINDS;

/// The corners of the boxes that a town's outcrop is made of, from its centre.
const OUTCROP: [[[i32; 3]; 2]; 3] = [[[7, 0, 2], [9, 0, 4]], [[8, 1, 2], [9, 1, 4]], [[8, 2, 3], [9, 2, 3]]];
const PAD_SPACING_M: f64 = 14.0;
const FIRST_PADS_AT_Z: f64 = -30.0;

/// A town, identified by its cell in the grid.
#[derive(Replicate, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Town {
    pub(crate) x: i32,
    pub(crate) z: i32,
}

impl Town {
    /// The town at the origin.
    pub const FIRST: Self = Self { x: 0, z: 0 };
    /// From one town to the next.
    pub const SPACING_M: f64 = 4096.0;
    /// The radius of a town's level ground.
    pub const RADIUS_M: f64 = 75.0;
    /// The radius of a town's paved square, where nobody builds, or digs anything but the outcrop.
    pub const SQUARE_M: f64 = 12.0;
    /// The pads in a row. The first row always has ships, and the rest are for when players' own ships fill that.
    pub const PADS_IN_A_ROW: u8 = 8;
    /// The pads in all rows.
    pub const PADS: u8 = 3 * Self::PADS_IN_A_ROW;

    /// The town nearest to a position, ignoring height.
    pub fn nearest(position: DVec3) -> Self {
        let place = (position / Self::SPACING_M).round().as_ivec3();
        Self { x: place.x, z: place.z }
    }

    /// All towns, from the first outwards, a ring at a time.
    #[cfg(feature = "server")]
    pub fn all() -> impl Iterator<Item = Self> {
        (0..).flat_map(|ring: i32| {
            let square = (-ring..=ring).flat_map(move |z| (-ring..=ring).map(move |x| Self { x, z }));
            square.filter(move |town| town.x.abs().max(town.z.abs()) == ring)
        })
    }

    /// The middle of the square, on the ground.
    pub fn centre(self) -> DVec3 {
        DVec3::new(self.x.into(), 0.0, self.z.into()) * Self::SPACING_M
    }

    /// The block at an offset from the centre.
    pub(crate) fn block(self, offset: [i32; 3]) -> BlockPos {
        BlockPos::containing(self.centre()).offset(offset)
    }

    /// Three chests and a bookshelf that anyone can use.
    pub fn chests(self) -> [BlockPos; 4] {
        [-4, -1, 2, 5].map(|x| self.block([x, 0, 9]))
    }

    /// The middle of the trading post's counter.
    pub fn counter(self) -> BlockPos {
        self.block([-7, 0, 4])
    }

    /// The ore that anyone may dig, and that grows back.
    pub fn outcrop(self) -> impl Iterator<Item = (BlockPos, Block)> {
        let cells = OUTCROP.into_iter().flat_map(move |[from, to]| BlockPos::between(self.block(from), self.block(to)));
        cells.zip(
            [KINDS.hills.iron_ore, KINDS.hills.coal_ore, KINDS.hills.iron_ore, KINDS.hills.iron_ore]
                .into_iter()
                .cycle(),
        )
    }

    /// A point in the middle of the outcrop.
    pub fn outcrop_centre(self) -> DVec3 {
        self.block([8, 1, 3]).bounds().centre()
    }

    /// Where a ship hovers on a pad.
    pub fn pad(self, pad: u8) -> DVec3 {
        let [row, place] = [pad / Self::PADS_IN_A_ROW, pad % Self::PADS_IN_A_ROW].map(f64::from);
        let x = (place - f64::from(Self::PADS_IN_A_ROW - 1) / 2.0) * PAD_SPACING_M;
        self.centre() + DVec3::new(x, Ship::RADIUS_M + 0.5, FIRST_PADS_AT_Z - row * PAD_SPACING_M)
    }
}

/// How far a block is from the centre of the nearest town, ignoring height.
pub fn distance_from_centre(at: BlockPos) -> f64 {
    let place = at.bounds().centre().with_y(0.0);
    place.distance(Town::nearest(place).centre())
}

pub fn is_in_square(at: BlockPos) -> bool {
    distance_from_centre(at) < Town::SQUARE_M
}

pub fn is_in_outcrop(at: BlockPos) -> bool {
    Town::nearest(at.bounds().centre()).outcrop().any(|(ore, _)| ore == at)
}

/// Whether a town lets a player change a block to `new`.
pub fn permit_edit(at: BlockPos, new: Block) -> Result<(), &'static str> {
    let is_free = !is_in_square(at) || (new == Block::AIR && is_in_outcrop(at));
    is_free.then_some(()).ok_or("a town's paved square is protected")
}
