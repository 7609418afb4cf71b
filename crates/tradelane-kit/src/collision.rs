//! What a body asks of the world.

use glam::DVec3;

/// The solid parts of a world. The same question must get the same answer on the server and on
/// clients, or prediction is corrected.
pub trait Collision: Send + Sync + 'static {
    /// Moves a character's feet from `from` by `motion`, sliding along whatever is in the way.
    fn slide(&self, from: DVec3, motion: DVec3) -> Slide;
}

/// Where a move ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slide {
    /// The feet's new position.
    pub position: DVec3,
    /// The unit normal of the surface that stopped part of the motion, if one did.
    pub normal: Option<DVec3>,
}

/// A level floor without end.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FlatGround {
    /// Its y.
    pub height_m: f64,
}

impl Collision for FlatGround {
    fn slide(&self, from: DVec3, motion: DVec3) -> Slide {
        let free = from + motion;
        Slide {
            position: free.with_y(free.y.max(self.height_m)),
            normal: (free.y <= self.height_m).then_some(DVec3::Y),
        }
    }
}
