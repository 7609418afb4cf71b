//! The plugin for avian3d.

use avian3d::prelude::*;
use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use bevy_math::{Quat, Vec3};
use bevy_transform::components::Transform;
use tradelane::Replicate;
use tradelane_bevy::ReplicateApp;

use crate::bodies::{self, Body, POSITION_STEP, Parts, VELOCITY_STEP, set};

/// Replicates and predicts the rigid bodies of avian3d. Add it after `TradelanePlugin`.
///
/// # Panics
/// The app panics as it starts unless avian was added as `PhysicsPlugins::new(PostSimulate)`.
pub struct PredictedPhysics3d;

impl Plugin for PredictedPhysics3d {
    fn build(&self, app: &mut App) {
        bodies::add::<BodyState3d>(app, PhysicsSystems::StepSimulation, PhysicsSystems::Writeback);
        app.simulate_message::<CollisionStart>().simulate_message::<CollisionEnd>();
    }

    fn finish(&self, app: &mut App) {
        bodies::assert_steps_in_post_simulate(app, PhysicsSystems::Prepare);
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

impl Body for BodyState3d {
    type RigidBody = RigidBody;
    type Parts =
        (&'static mut Position, &'static mut Rotation, &'static mut LinearVelocity, &'static mut AngularVelocity);
    type SleepingDisabled = SleepingDisabled;
    type Disabled = (RigidBodyDisabled, ColliderDisabled);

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
