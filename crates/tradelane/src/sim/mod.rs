//! What a server and a client run alike, so that both get the same result: a predicted step, blending between two states, and
//! the scene that a game queries.

mod blended_value;
mod correction_smoothing;
mod frame_time;
mod interpolation_span;
mod origin;
mod prediction_error;
pub(crate) mod presses;
mod scene;
mod simulation;
mod step;
mod step_schedule;

pub(crate) use blended_value::BlendedValue;
pub(crate) use correction_smoothing::{Cause, CorrectionOffset, FADED, Fade, HANDOVER_TRAVEL};
pub(crate) use frame_time::FrameTime;
pub(crate) use interpolation_span::{ComponentState, InterpolationSpan};
pub use origin::{NearPose, Origin};
pub(crate) use prediction_error::PredictionError;
pub(crate) use presses::stands_in;
pub use scene::Scene;
pub(crate) use scene::{Entities, LocalPose, Reach, Rewind, SceneMemory, SceneSource, SceneTime, local_pose};
#[cfg(feature = "hitboxes")]
pub use scene::{Hit, Hitbox, Ray, Touch, Volume};
pub use simulation::Simulation;
pub use step::Step;
pub(crate) use step::{Emitted, Outcome};
pub(crate) use step_schedule::{StepMessage, StepSchedule};
