//! Poses, which may be relative to a parent: a passenger, a turret, a docked ship.
//!
//! The parent is a field of the same component as the numbers, so the two always come from one tick. A scene puts a
//! child together with its parent as of the same moment, which is all that following takes.

mod origin;
mod pose;
mod scene;
mod seams;

pub use origin::{NearPose, Origin};
pub use pose::{AttachedTo, Pose, Posed};
pub(crate) use scene::{PoseFn, local_pose, pose_of};
pub(crate) use seams::Seams;
