//! The plugin for avian2d.

use avian2d::dynamics::rigid_body::mass_properties::components::RecomputeMassProperties;
use avian2d::dynamics::solver::joint_graph::JointGraph;
use avian2d::prelude::*;
use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use bevy_math::{Quat, Vec2};
use bevy_transform::components::Transform;
use tradelane::Replicate;

use crate::bodies::{Body, POSITION_STEP, Parts, VELOCITY_STEP, set};
use crate::dimension::dimension;
use crate::plugin;

/// Replicates and predicts the rigid bodies of avian2d. Add it after `TradelanePlugin`.
///
/// # Panics
/// The app panics as it starts unless avian was added as `PhysicsPlugins::new(PostSimulate)`, or if `Transform` is registered.
/// An app has only one of the two plugins.
pub struct PredictedPhysics2d;

impl Plugin for PredictedPhysics2d {
    fn build(&self, app: &mut App) {
        plugin::build::<BodyState2d>(app);
    }

    fn finish(&self, app: &mut App) {
        plugin::finish::<BodyState2d>(app);
    }
}

/// What is sent and predicted of a rigid body. The plugin keeps it, so write avian's components instead. Use it to `tune`
/// corrections, and to read a body in a rewound scene.
#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
pub struct BodyState2d {
    /// In the world.
    #[replicate(step = POSITION_STEP, rate = velocity)]
    pub position: Vec2,
    /// In units a second.
    #[replicate(step = VELOCITY_STEP)]
    pub velocity: Vec2,
    /// In degrees, anticlockwise.
    #[replicate(step = 0.01, min = -180, wrap = 360, rate = spin_deg_per_s)]
    pub angle_deg: f32,
    /// The angle's change. Its threshold is about that of the spin in 3D, which is in radians.
    #[replicate(step = 0.001, threshold = 6)]
    pub spin_deg_per_s: f32,
}

dimension!(BodyState2d);

impl Body for BodyState2d {
    type Parts =
        (&'static mut Position, &'static mut Rotation, &'static mut LinearVelocity, &'static mut AngularVelocity);

    fn read((position, rotation, velocity, spin): &Parts<Self>) -> Self {
        Self {
            position: position.0,
            velocity: velocity.0,
            angle_deg: rotation.as_degrees(),
            spin_deg_per_s: spin.0.to_degrees(),
        }
    }

    fn write(&self, (position, rotation, velocity, spin): &mut Parts<Self>, marks_changes: bool) {
        set(position, Position(self.position), marks_changes);
        set(velocity, LinearVelocity(self.velocity), marks_changes);
        set(rotation, Rotation::degrees(self.angle_deg), marks_changes);
        set(spin, AngularVelocity(self.spin_deg_per_s.to_radians()), marks_changes);
    }

    fn place(&self, transform: &mut Transform) {
        transform.translation = self.position.extend(transform.translation.z);
        transform.rotation = Quat::from_rotation_z(self.angle_deg.to_radians());
    }
}
