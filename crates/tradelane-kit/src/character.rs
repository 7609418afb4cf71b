//! A character that walks, jumps and looks around.

use glam::DVec3;
use tradelane::{Predicted, Replicate, Step};

use crate::collision::Collision;

/// A surface whose normal has at least this much y can be stood on: up to about 45°.
const MIN_FLOOR_NORMAL_Y: f64 = 0.7;

/// Which way a character faces.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Look {
    /// Turns left from facing −z.
    #[replicate(step = 0.25, wrap = 360)]
    pub yaw_deg: f32,
    /// Tilts up from level.
    #[replicate(step = 0.25, min = -90, max = 90)]
    pub pitch_deg: f32,
}

/// A character's predicted state. Register it with `Protocol::predicted::<Character>()`.
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::component::Component))]
pub struct Character {
    /// Where its feet are. Others see it to 1 cm, and its owner to 1 mm.
    #[replicate(step = 0.01, owner_step = 0.001, rate = velocity)]
    pub position: DVec3,
    /// In metres a second.
    #[replicate(step = 0.01)]
    pub velocity: DVec3,
    /// Which way it faces.
    pub look: Look,
    /// Whether it ended the last tick on a floor.
    pub is_grounded: bool,
}

/// What a player asks of a character in one tick. The default stands still.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct CharacterInput {
    /// From −1, backwards, to 1.
    #[replicate(step = 1.0 / 32.0, min = -1, max = 1)]
    pub forward: f32,
    /// From −1, to the left, to 1. Going diagonally is no faster.
    #[replicate(step = 1.0 / 32.0, min = -1, max = 1)]
    pub right: f32,
    /// Which way to face, or `None` to stay as it is.
    pub look: Option<Look>,
    /// Jumps whenever the character is on a floor.
    pub jump: bool,
}

/// How characters move. A server can give its own to clients as settings.
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub struct Gait {
    /// The top speed on foot.
    pub walk_m_per_s: f64,
    /// How fast speed changes on a floor.
    pub grip_m_per_s2: f64,
    /// How fast it can be steered in the air.
    pub air_control_m_per_s2: f64,
    /// The upward speed that a jump starts with.
    pub jump_m_per_s: f64,
    /// The pull downwards.
    pub gravity_m_per_s2: f64,
}

impl Default for Gait {
    fn default() -> Self {
        Self {
            walk_m_per_s: 5.0,
            grip_m_per_s2: 40.0,
            air_control_m_per_s2: 10.0,
            jump_m_per_s: 7.0,
            gravity_m_per_s2: 20.0,
        }
    }
}

/// All that a character's step reads.
pub struct Surroundings {
    /// What it collides with.
    pub collision: Box<dyn Collision>,
    /// How it moves.
    pub gait: Gait,
}

impl Surroundings {
    /// Surroundings made of these.
    pub fn new(collision: impl Collision, gait: Gait) -> Self {
        Self { collision: Box::new(collision), gait }
    }
}

impl Predicted for Character {
    type Input = CharacterInput;
    type Context = Surroundings;

    fn step(&mut self, input: &CharacterInput, step: &mut Step<Surroundings>) {
        let (Surroundings { collision, gait }, seconds) = (step.context, step.delta.as_secs_f64());
        self.look = input.look.unwrap_or(self.look);

        let wanted = heading(input, self.look) * gait.walk_m_per_s;
        let grip = if self.is_grounded { gait.grip_m_per_s2 } else { gait.air_control_m_per_s2 };
        let rise = if input.jump && self.is_grounded { gait.jump_m_per_s } else { self.velocity.y };
        let level = self.velocity.with_y(0.0).move_towards(wanted, grip * seconds);
        self.velocity = level.with_y(rise - gait.gravity_m_per_s2 * seconds);

        let slide = collision.slide(self.position, self.velocity * seconds);
        self.position = slide.position;
        self.is_grounded = slide.normal.is_some_and(|normal| normal.y >= MIN_FLOOR_NORMAL_Y);
        if let Some(normal) = slide.normal {
            self.velocity -= normal * self.velocity.dot(normal).min(0.0);
        }
    }
}

/// Where the stick points in the world, at most 1 long.
fn heading(input: &CharacterInput, look: Look) -> DVec3 {
    // The standard library's sine differs between platforms, which would cause corrections.
    let (sin, cos) = libm::sincos(f64::from(look.yaw_deg).to_radians());
    let (forward, right) = (DVec3::new(-sin, 0.0, -cos), DVec3::new(cos, 0.0, -sin));
    (forward * f64::from(input.forward) + right * f64::from(input.right)).clamp_length_max(1.0)
}

#[cfg(test)]
mod tests {
    use tradelane::{Hertz, Tick};

    use super::*;
    use crate::FlatGround;

    /// The states after each of `ticks` ticks at 60 Hz, from standing at the origin.
    fn path(ticks: u64, input: impl Fn(u64) -> CharacterInput) -> Vec<Character> {
        let surroundings = Surroundings::new(FlatGround::default(), Gait::default());
        let mut character = Character { is_grounded: true, ..Default::default() };
        let step = |tick| {
            character.step(&input(tick), &mut Step::new(Tick(tick), Hertz::new(60), &surroundings));
            character.clone()
        };
        (0..ticks).map(step).collect()
    }

    #[test]
    fn it_walks_the_way_it_faces_and_no_faster_diagonally() {
        let look = Some(Look { yaw_deg: 90.0, pitch_deg: 0.0 });
        let left = &path(60, |_| CharacterInput { forward: 1.0, look, ..Default::default() })[59];
        assert!(left.velocity.abs_diff_eq(DVec3::new(-5.0, 0.0, 0.0), 1e-9));
        let diagonal = &path(60, |_| CharacterInput { forward: 1.0, right: 1.0, ..Default::default() })[59];
        assert!(diagonal.velocity.abs_diff_eq(DVec3::new(1.0, 0.0, -1.0).normalize() * 5.0, 1e-9));
    }

    #[test]
    fn it_jumps_once_from_the_ground_and_comes_to_rest() {
        let path = path(120, |tick| CharacterInput { jump: tick < 20, ..Default::default() });
        let top = path.iter().map(|character| character.position.y).fold(0.0, f64::max);
        assert!((1.1..1.25).contains(&top), "{top}");
        assert_eq!(path[119], Character { is_grounded: true, ..Default::default() });
    }
}
