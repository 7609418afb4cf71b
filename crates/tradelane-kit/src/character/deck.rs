//! A floor that moves.

use glam::{DVec2, DVec3, Vec3Swizzles};
use tradelane::{Replicate, Tick};

use crate::collision::{Collision, Figure, FlatGround, Slide};

/// Feet this near to the floor have stepped on.
const BOARDING_HEIGHT_M: f64 = 0.4;
/// Stepping on is this much further in than stepping off, or the edge would do both in turn.
const EDGE_HYSTERESIS_M: f64 = 0.1;

/// A rectangular floor in its entity's own axes, which attached characters walk on. Their gravity is towards it.
#[doc(alias = "moving platform")]
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::component::Component))]
pub struct Deck {
    /// The floor's y.
    pub height_m: f64,
    /// How far the floor reaches each way, in x and in z.
    pub half_size: DVec2,
    /// Without rails, a character who walks over the edge leaves.
    pub has_rails: bool,
}

impl Deck {
    /// Whether feet, given in the deck's axes, are on the deck. If so, the server should have the character board.
    pub fn is_under(&self, feet: DVec3) -> bool {
        (feet.y - self.height_m).abs() <= BOARDING_HEIGHT_M
            && feet.xz().abs().cmple(self.half_size - EDGE_HYSTERESIS_M).all()
    }

    pub(super) fn is_left_by(&self, feet: DVec3) -> bool {
        !self.has_rails && feet.xz().abs().cmpgt(self.half_size).any()
    }
}

impl Collision for Deck {
    fn slide(&self, figure: Figure, from: DVec3, motion: DVec3, tick: Tick) -> Slide {
        let Slide { mut position, mut normals } =
            FlatGround { height_m: self.height_m }.slide(figure, from, motion, tick);
        for (axis, half, normal) in [(0, self.half_size.x, 1), (2, self.half_size.y, 2)] {
            let rail = (half - figure.radius_m).max(0.0);
            if self.has_rails && position[axis].abs() >= rail {
                normals[normal][axis] = -position[axis].signum();
                position[axis] = rail.copysign(position[axis]);
            }
        }
        Slide { position, normals }
    }

    fn has_room(&self, _: Figure, _: DVec3, _: Tick) -> bool {
        true
    }
}
