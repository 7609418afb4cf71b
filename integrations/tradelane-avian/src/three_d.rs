//! The plugin for avian3d.

use avian3d::dynamics::rigid_body::mass_properties::components::RecomputeMassProperties;
use avian3d::dynamics::solver::joint_graph::JointGraph;
use avian3d::prelude::*;
use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use bevy_math::{Quat, Vec3};
use bevy_transform::components::Transform;
use tradelane::Replicate;

use crate::bodies::{Body, POSITION_STEP, Parts, VELOCITY_STEP, set};
use crate::dimension::dimension;
use crate::plugin;

/// Replicates and predicts the rigid bodies of avian3d. Add it after `TradelanePlugin`.
///
/// # Panics
/// The app panics as it starts unless avian was added as `PhysicsPlugins::new(PostSimulate)`, or if `Transform` is registered.
/// An app has only one of the two plugins.
pub struct PredictedPhysics3d;

impl Plugin for PredictedPhysics3d {
    fn build(&self, app: &mut App) {
        plugin::build::<BodyState3d>(app);
    }

    fn finish(&self, app: &mut App) {
        plugin::finish::<BodyState3d>(app);
    }
}

/// What is sent and predicted of a rigid body. The plugin keeps it, so write avian's components instead. Use it to `tune`
/// corrections, and to read a body in a rewound scene.
#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
pub struct BodyState3d {
    /// In the world.
    #[replicate(step = POSITION_STEP, rate = velocity)]
    pub position: Vec3,
    /// In units a second.
    #[replicate(step = VELOCITY_STEP)]
    pub velocity: Vec3,
    /// In the world.
    #[replicate(degrees = 0.002, rate = spin)]
    pub rotation: Quat,
    /// The axis, scaled by radians a second.
    #[replicate(step = VELOCITY_STEP)]
    pub spin: Vec3,
}

dimension!(BodyState3d);

impl Body for BodyState3d {
    type Parts =
        (&'static mut Position, &'static mut Rotation, &'static mut LinearVelocity, &'static mut AngularVelocity);

    fn read((position, rotation, velocity, spin): &Parts<Self>) -> Self {
        Self { position: position.0, velocity: velocity.0, rotation: rotation.0, spin: spin.0 }
    }

    fn write(&self, (position, rotation, velocity, spin): &mut Parts<Self>, marks_changes: bool) {
        set(position, Position(self.position), marks_changes);
        set(velocity, LinearVelocity(self.velocity), marks_changes);
        set(rotation, Rotation(self.rotation), marks_changes);
        set(spin, AngularVelocity(self.spin), marks_changes);
    }

    fn place(&self, transform: &mut Transform) {
        (transform.translation, transform.rotation) = (self.position, self.rotation);
    }
}
