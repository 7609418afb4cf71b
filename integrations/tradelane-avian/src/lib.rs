//! Replicates, predicts and rolls back the rigid bodies of [avian](https://docs.rs/avian3d), with `tradelane-bevy`. The features
//! `2d` and `3d` give a plugin each.
//!
//! ```
//! use avian2d::prelude::*;
//! use bevy_ecs::prelude::*;
//! use tradelane::Replicate;
//! use tradelane_avian::PredictedPhysics2d;
//! use tradelane_bevy::*;
//!
//! /// Both sides get the body and its collider from this marker, and every client predicts it.
//! #[derive(Component, Replicate)]
//! #[require(RigidBody::Dynamic, Collider::circle(0.5), Predict)]
//! struct Ball;
//!
//! let mut app = bevy_app::App::new();
//! app.add_plugins((TradelanePlugin::default(), PhysicsPlugins::new(PostSimulate), PredictedPhysics2d)).replicate::<Ball>();
//! ```
//!
//! Each `Replicated` entity with a `RigidBody` is sent with its position, rotation, velocities, scale and kind, and one with only
//! a `Collider` or [`SendTransform`] with its `Transform`. Both are smoothed. A client predicts the bodies that it owns and those marked `Predict`. The rest are where the server last had them,
//! extrapolated to the tick. Push bodies in the `Simulate` schedule.

#![cfg(any(feature = "2d", feature = "3d"))]

mod bodies;
mod collisions;
mod dimension;
mod mismatch;
mod plugin;
mod setup;
#[cfg(feature = "3d")]
mod three_d;
#[cfg(feature = "2d")]
mod two_d;

pub use mismatch::PhysicsMismatch;
pub use setup::SendTransform;
#[cfg(feature = "3d")]
pub use three_d::{BodyState3d, PredictedPhysics3d};
#[cfg(feature = "2d")]
pub use two_d::{BodyState2d, PredictedPhysics2d};
