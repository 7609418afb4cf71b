//! The components that the engine defines itself.

mod binding;
mod motion_state;
mod pose;
mod relayed_input;
mod server_control;

pub use binding::{Globals, Parent, PlayerInfo, SiblingRank};
pub(crate) use motion_state::MotionState;
pub use pose::{AttachedTo, Pose, Posed};
pub(crate) use relayed_input::RelayedInput;
pub(crate) use server_control::{ServerControl, ServersInput};
