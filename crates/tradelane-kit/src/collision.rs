//! What a body asks of the world.

use glam::DVec3;

/// The solid parts of a world. The same question must get the same answer on the server and on
/// clients, or prediction is corrected.
pub trait Collision: Send + Sync + 'static {
    /// Moves a character's feet from `from` by `motion`, sliding along whatever is in the way. Feet are rounded to
    /// 1 mm after each tick, so they may start that far inside a surface.
    fn slide(&self, figure: Figure, from: DVec3, motion: DVec3) -> Slide;

    /// Whether a figure fits with its feet at a place, as when a character would stand up.
    fn has_room(&self, figure: Figure, feet: DVec3) -> bool;
}

/// The room that a character takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Figure {
    /// From its upright axis.
    pub radius_m: f64,
    /// From its feet.
    pub height_m: f64,
}

/// Where a move ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slide {
    /// The feet's new position.
    pub position: DVec3,
    /// The unit normals of the surfaces that stopped part of the motion, such as a floor and a wall. The rest are zero.
    pub normals: [DVec3; 3],
}

/// A level floor without end.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FlatGround {
    /// Its y.
    pub height_m: f64,
}

impl Collision for FlatGround {
    fn slide(&self, _: Figure, from: DVec3, motion: DVec3) -> Slide {
        let free = from + motion;
        let floor = if free.y <= self.height_m { DVec3::Y } else { DVec3::ZERO };
        Slide { position: free.with_y(free.y.max(self.height_m)), normals: [floor, DVec3::ZERO, DVec3::ZERO] }
    }

    fn has_room(&self, _: Figure, _: DVec3) -> bool {
        true
    }
}
