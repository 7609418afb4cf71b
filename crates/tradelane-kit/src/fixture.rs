//! A pose for entities that have no movement rule of their own.

use tradelane::{Pose, Posed, Replicate};

/// The pose of something that the game moves, or leaves still: a station, a lift, a turret on a ship. Register it with
/// `Protocol::posed::<Fixture>()`. Keep its velocity and spin true, as clients draw and extrapolate by them.
#[doc(alias("transform", "kinematic"))]
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::component::Component))]
pub struct Fixture(pub Pose);

impl Posed for Fixture {
    fn pose(&self) -> Pose {
        self.0
    }
}
