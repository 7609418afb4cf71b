//! The collision queries that bodies make of the world.

use glam::DVec3;
use tradelane::{Tick, Touch, Volume};

/// The solid parts of a world, as a character meets them. The same query must get the same answer on the server and on
/// clients, or prediction is corrected. Queries take a tick, as a rollback may go back to before the world changed.
pub trait Collision: Send + Sync + 'static {
    /// Moves a character's feet from `from` by `motion`, sliding along whatever is in the way. Feet are rounded to
    /// 1 mm after each tick, so they may start that far inside a surface.
    fn slide(&self, figure: Figure, from: DVec3, motion: DVec3, tick: Tick) -> Slide;

    /// Whether a figure fits with its feet at a place, as when a character would stand up.
    fn has_room(&self, figure: Figure, feet: DVec3, tick: Tick) -> bool;

    /// How much of a figure's height is in a liquid, from 0 to 1.
    fn immersion(&self, _figure: Figure, _feet: DVec3, _tick: Tick) -> f64 {
        0.0
    }

    /// Whether all that a move could meet is loaded. Where it is not, a character stops and waits.
    fn is_known(&self, _figure: Figure, _from: DVec3, _motion: DVec3) -> bool {
        true
    }
}

/// The solid parts of a world, as ships and shots meet them. They must be the same on the server and on clients, like
/// [`Collision`].
///
/// A [`Volume`], a `Vec` of sceneries and a pair of them are sceneries too.
#[doc(alias("static geometry", "shape cast"))]
pub trait Scenery: Send + Sync + 'static {
    /// Where a ball that moves from `from` by `motion` first meets anything. Its radius may be zero.
    fn sweep(&self, radius_m: f64, from: DVec3, motion: DVec3) -> Option<Touch>;

    /// Whether a ship may make this move yet. If not, the ship waits, and keeps its speed.
    fn is_ready(&self, _radius_m: f64, _from: DVec3, _motion: DVec3) -> bool {
        true
    }
}

/// The earliest touch, or among touches at the very start, the deepest.
pub(crate) fn earliest_touch(touches: impl IntoIterator<Item = Option<Touch>>) -> Option<Touch> {
    touches.into_iter().flatten().min_by(|a, b| (a.fraction - a.depth).total_cmp(&(b.fraction - b.depth)))
}

impl Scenery for Volume {
    fn sweep(&self, radius_m: f64, from: DVec3, motion: DVec3) -> Option<Touch> {
        self.sweep_ball(radius_m, from, motion)
    }
}

impl<S: Scenery> Scenery for Vec<S> {
    fn sweep(&self, radius_m: f64, from: DVec3, motion: DVec3) -> Option<Touch> {
        earliest_touch(self.iter().map(|part| part.sweep(radius_m, from, motion)))
    }

    fn is_ready(&self, radius_m: f64, from: DVec3, motion: DVec3) -> bool {
        self.iter().all(|part| part.is_ready(radius_m, from, motion))
    }
}

impl<A: Scenery, B: Scenery> Scenery for (A, B) {
    fn sweep(&self, radius_m: f64, from: DVec3, motion: DVec3) -> Option<Touch> {
        earliest_touch([self.0.sweep(radius_m, from, motion), self.1.sweep(radius_m, from, motion)])
    }

    fn is_ready(&self, radius_m: f64, from: DVec3, motion: DVec3) -> bool {
        self.0.is_ready(radius_m, from, motion) && self.1.is_ready(radius_m, from, motion)
    }
}

/// The size of a character's collider.
#[doc(alias("collider", "capsule"))]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Figure {
    /// Measured from the character's upright axis.
    pub radius_m: f64,
    /// Measured from the character's feet.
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
    /// The floor's y.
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
    fn slide(&self, _: Figure, from: DVec3, motion: DVec3, _: Tick) -> Slide {
        let free = from + motion;
        let floor = if free.y <= self.height_m { DVec3::Y } else { DVec3::ZERO };
        Slide { position: free.with_y(free.y.max(self.height_m)), normals: [floor, DVec3::ZERO, DVec3::ZERO] }
    }

    fn has_room(&self, _: Figure, _: DVec3, _: Tick) -> bool {
        true
    }
}
