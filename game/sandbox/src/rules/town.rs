//! The clearings that players start in, which lie in a grid.

use tradelane_kit::glam::DVec3;
use tradelane_voxel::BlockPos;

/// Nobody digs or builds this near to a town's centre.
const PROTECTED_M: f64 = 12.0;

/// A town, identified by its cell in the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Town {
    x: i32,
    z: i32,
}

impl Town {
    /// The town at the origin.
    pub const FIRST: Self = Self { x: 0, z: 0 };
    pub const SPACING_M: f64 = 4096.0;
    /// The radius of a town's level ground.
    #[cfg(feature = "server")]
    pub const RADIUS_M: f64 = 75.0;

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

    pub fn centre(self) -> DVec3 {
        DVec3::new(self.x.into(), 0.0, self.z.into()) * Self::SPACING_M
    }

    /// Three chests and a bookshelf that anyone can use.
    pub fn market(self) -> [BlockPos; 4] {
        [-4.0, -1.0, 2.0, 5.0].map(|x| BlockPos::containing(self.centre() + DVec3::new(x, 0.0, 9.0)))
    }
}

pub fn is_protected(at: BlockPos) -> bool {
    let place = at.bounds().centre().with_y(0.0);
    place.distance(Town::nearest(place).centre()) < PROTECTED_M
}
