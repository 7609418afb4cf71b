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
    /// The state of a player's controls between frames.
    type Controls: Default;

    /// How far from the centre players start.
    const START_RADIUS_M: f64;
    /// Whether each player roams around its own start, for bodies that would collide if all kept to the centre.
    const KEEPS_APART: bool;
    /// The least range of a shot. Any nearer, two bodies would be touching.
    const MIN_RANGE_M: f64;
    /// A box around the body's position that holds its hitbox, with room to miss.
    const AIM_BOX: [Range<f64>; 3];

    /// On hills: the view distance, and how many metres above the ground the body starts.
    const ON_HILLS: (ViewDistance, f64);

    fn context(terrain: Option<&Blocks>) -> Self::Context;

    fn start_at(position: DVec3) -> Self;

    /// Where shots start.
    fn muzzle(&self) -> DVec3;

    /// The input for one frame, in which the body is drawn as `self`. A body that has strayed heads for `centre`.
    fn input(&self, controls: &mut Self::Controls, centre: DVec3, frame: Duration, rng: &mut Pcg64Mcg) -> Self::Input;

    /// Adapts an input to hilly terrain.
    fn adapt_to_hills(input: Self::Input) -> Self::Input {
        input
    }
}
