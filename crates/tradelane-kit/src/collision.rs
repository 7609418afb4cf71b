//! What a body asks of the world.

use glam::DVec3;
use tradelane::{Touch, Volume};

/// The solid parts of a world, as a character meets them. The same question must get the same answer on the server and on
/// clients, or prediction is corrected.
pub trait Collision: Send + Sync + 'static {
    /// Moves a character's feet from `from` by `motion`, sliding along whatever is in the way. Feet are rounded to
    /// 1 mm after each tick, so they may start that far inside a surface.
    fn slide(&self, figure: Figure, from: DVec3, motion: DVec3) -> Slide;

    /// Whether a figure fits with its feet at a place, as when a character would stand up.
    fn has_room(&self, figure: Figure, feet: DVec3) -> bool;
}

/// The solid parts of a world, as ships and shots meet them. It must be the same on both sides, like [`Collision`].
///
/// A [`Volume`], a `Vec` of sceneries and a pair of them are sceneries too.
pub trait Scenery: Send + Sync + 'static {
    /// Where a ball that moves from `from` by `motion` first meets anything. Its radius may be zero.
    fn sweep(&self, radius_m: f64, from: DVec3, motion: DVec3) -> Option<Touch>;
}

/// The earliest, or of those at the start, the deepest.
fn first(touches: impl IntoIterator<Item = Option<Touch>>) -> Option<Touch> {
    touches.into_iter().flatten().min_by(|a, b| (a.fraction - a.depth).total_cmp(&(b.fraction - b.depth)))
}

impl Scenery for Volume {
    fn sweep(&self, radius_m: f64, from: DVec3, motion: DVec3) -> Option<Touch> {
        self.sweep_ball(radius_m, from, motion)
    }
}

impl<S: Scenery> Scenery for Vec<S> {
    fn sweep(&self, radius_m: f64, from: DVec3, motion: DVec3) -> Option<Touch> {
        first(self.iter().map(|part| part.sweep(radius_m, from, motion)))
    }
}

impl<A: Scenery, B: Scenery> Scenery for (A, B) {
    fn sweep(&self, radius_m: f64, from: DVec3, motion: DVec3) -> Option<Touch> {
        first([self.0.sweep(radius_m, from, motion), self.1.sweep(radius_m, from, motion)])
    }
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

impl Scenery for FlatGround {
    fn sweep(&self, radius_m: f64, from: DVec3, motion: DVec3) -> Option<Touch> {
        let gap = from.y - radius_m - self.height_m;
        let fraction = if gap < 0.0 { 0.0 } else { gap / -motion.y };
        (gap < (-motion.y).max(0.0)).then_some(Touch { fraction, normal: DVec3::Y.into(), depth: (-gap).max(0.0) })
    }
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
