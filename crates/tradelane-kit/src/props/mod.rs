//! Loose things that the server simulates, and that clients only draw.

#[cfg(all(feature = "rapier", feature = "voxel"))]
mod terrain;
#[cfg(feature = "rapier")]
mod world;

use glam::{DQuat, DVec3};
use tradelane::{Pose, Posed, Replicate};
#[cfg(feature = "rapier")]
pub use world::PropWorld;

/// A prop's place. Register it with `Protocol::posed::<Prop>()`. It is leaner than a [`Pose`], as there are many.
#[doc(alias = "rigid body")]
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::component::Component))]
pub struct Prop {
    /// The prop's centre, in the world.
    #[replicate(step = 0.01, rate = velocity)]
    pub position: DVec3,
    /// In metres a second. It is zero while the prop sleeps.
    #[replicate(step = 0.05)]
    pub velocity: DVec3,
    /// From its own axes to the world's.
    #[replicate(degrees = 0.25)]
    pub rotation: DQuat,
}

impl Posed for Prop {
    fn pose(&self) -> Pose {
        Pose { velocity: self.velocity, rotation: self.rotation, ..Pose::at(self.position) }
    }
}

/// A prop's collider. Register it with `Protocol::component::<PropShape>()`.
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::component::Component))]
#[non_exhaustive]
pub enum PropShape {
    /// A ball.
    Ball {
        /// At least 1 cm.
        #[replicate(step = 0.01, min = 0.01)]
        radius_m: f64,
    },
    /// A box.
    Crate {
        /// From the centre to the faces, and at least 1 cm.
        #[replicate(step = 0.01, min = 0.01)]
        half_size: DVec3,
    },
}

/// A crate of one metre.
impl Default for PropShape {
    fn default() -> Self {
        Self::Crate { half_size: DVec3::splat(0.5) }
    }
}
