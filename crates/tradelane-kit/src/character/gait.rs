//! The numbers that a character moves by.

use tradelane::Replicate;

use crate::collision::Collision;

/// How characters move. A server can give its own to clients as settings.
#[doc(alias = "movement settings")]
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub struct Gait {
    /// The usual speed on foot.
    pub walk_m_per_s: f64,
    /// The speed of a run.
    pub run_m_per_s: f64,
    /// The speed when crouching.
    pub crouch_m_per_s: f64,
    /// The speed of swimming.
    pub swim_m_per_s: f64,
    /// The highest step that a character walks up without jumping.
    pub climb_m: f64,
    /// How many times as fast a ghost is.
    pub ghost_factor: f64,
    /// How fast speed changes on a floor, and for a ghost.
    pub grip_m_per_s2: f64,
    /// How fast a character can be steered in the air.
    pub air_control_m_per_s2: f64,
    /// The upward speed that a jump starts with.
    pub jump_m_per_s: f64,
    /// The pull downwards.
    pub gravity_m_per_s2: f64,
    /// The distance from one footstep to the next.
    pub step_m: f64,
}

impl Default for Gait {
    fn default() -> Self {
        Self {
            walk_m_per_s: 5.0,
            run_m_per_s: 8.0,
            crouch_m_per_s: 2.0,
            swim_m_per_s: 3.0,
            climb_m: 1.0,
            ghost_factor: 3.0,
            grip_m_per_s2: 40.0,
            air_control_m_per_s2: 10.0,
            jump_m_per_s: 7.0,
            gravity_m_per_s2: 20.0,
            step_m: 2.0,
        }
    }
}

/// All that a character's step reads.
pub struct Surroundings {
    /// What the character collides with.
    pub collision: Box<dyn Collision>,
    /// How the character moves.
    pub gait: Gait,
}

impl Surroundings {
    /// Surroundings with this collision and gait.
    pub fn new(collision: impl Collision, gait: Gait) -> Self {
        Self { collision: Box::new(collision), gait }
    }
}
