//! What `feel` needs of a kind of body.

use std::ops::Range;
use std::time::Duration;

use rand_pcg::Pcg64Mcg;
use tradelane::{Hitbox, Posed, Predicted};
use tradelane_kit::glam::DVec3;
use tradelane_voxel::{Blocks, ViewDistance};

/// How often a player changes its controls, on average.
pub const CHANGES_PER_SECOND: f64 = 2.0;

pub trait Avatar: Predicted<Context: Sized> + Posed + Hitbox {
    /// What a player is doing with the controls.
    type Hands: Default;

    /// How far from the centre players start.
    const RING_M: f64;
    /// Whether each roams around its own start, for bodies that would collide if all kept to the centre.
    const KEEPS_APART: bool;
    /// Nearer than this, two would be touching.
    const MIN_RANGE_M: f64;
    /// Around its position, a box that holds its hitbox with room to miss.
    const AIM: [Range<f64>; 3];

    /// How far it sees land, and how high above that it starts.
    const ON_HILLS: (ViewDistance, f64);

    fn context(land: Option<&Blocks>) -> Self::Context;

    fn start_at(position: DVec3) -> Self;

    /// Where it shoots from.
    fn muzzle(&self) -> DVec3;

    /// For one frame, in which it is drawn as `self`. It heads for `centre` when it has strayed.
    fn input(&self, hands: &mut Self::Hands, centre: DVec3, frame: Duration, rng: &mut Pcg64Mcg) -> Self::Input;

    /// What it makes of an input among hills.
    fn among_hills(input: Self::Input) -> Self::Input {
        input
    }
}
