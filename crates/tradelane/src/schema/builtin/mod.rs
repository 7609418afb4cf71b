//! The components that the engine defines itself.

mod binding;
mod motion_state;
mod pose;
mod server_control;

pub use binding::{Parent, PlayerInfo};
pub(crate) use motion_state::MotionState;
pub use pose::{AttachedTo, Pose, Posed};
pub(crate) use server_control::{ServerControl, ServersInput};
