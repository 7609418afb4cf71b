//! A character: its state, its input, its commands and its events.

mod deck;
mod gait;
mod hitbox;
mod movement;
mod walking;

pub use deck::Deck;
pub use gait::{Gait, Surroundings};
use glam::{DQuat, DVec3};
pub use hitbox::BodyPart;
use tradelane::{AttachedTo, NetId, Pose, Posed, Predicted, Protocol, Replicate, Step};

/// Which way a character faces. The next input replaces the look, so only a large error is worth a correction.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Look {
    /// Turns left from facing −z.
    #[replicate(step = 0.25, wrap = 360, threshold = 45)]
    pub yaw_deg: f32,
    /// Tilts up from level.
    #[replicate(step = 0.25, min = -90, max = 90, threshold = 45)]
    pub pitch_deg: f32,
}

impl Look {
    /// The level unit vectors ahead and to the right.
    pub fn axes(self) -> [DVec3; 2] {
        // The standard library's sine differs between platforms, which would cause corrections.
        let (sin, cos) = libm::sincos(f64::from(self.yaw_deg).to_radians());
        [DVec3::new(-sin, 0.0, -cos), DVec3::new(cos, 0.0, -sin)]
    }

    /// The unit vector that it looks along.
    pub fn direction(self) -> DVec3 {
        let (sin, cos) = libm::sincos(f64::from(self.pitch_deg).to_radians());
        self.axes()[0] * cos + DVec3::Y * sin
    }
}

/// How a character gets about. Only the server changes it, with a [`CharacterCommand`].
#[doc(alias("noclip", "spectator"))]
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// On foot, or swimming.
    #[default]
    Walking,
    /// Flying where it looks, through everything. It makes no sound and cannot be hit.
    Ghost,
    /// Held in its place, where it can only look around.
    Seated,
    /// It falls, and takes no input but its look. It cannot be hit.
    Dead,
}

/// A character's predicted state. Register it with `Protocol::predicted::<Character>()`.
///
/// To extend it, put it in a component of your own, and step it from there:
///
/// ```
/// use tradelane::{Predicted, Protocol, Replicate, Step};
/// use tradelane_kit::{Character, CharacterInput, Surroundings};
///
/// #[derive(Replicate, Default)]
/// struct Athlete {
///     character: Character,
///     #[replicate(step = 0.001, min = 0, max = 5, to = owner)]
///     stamina_s: f32,
/// }
///
/// impl Predicted for Athlete {
///     type Input = CharacterInput;
///     type Context = Surroundings;
///
///     fn step(&mut self, input: &CharacterInput, step: &mut Step<Surroundings>) {
///         let run = input.run && self.stamina_s > 0.0;
///         self.stamina_s += step.delta.as_secs_f32() * if input.run { -1.0 } else { 0.5 };
///         self.stamina_s = self.stamina_s.clamp(0.0, 5.0);
///         self.character.step(&CharacterInput { run, ..*input }, step);
///     }
///
///     fn declare(protocol: Protocol) -> Protocol {
///         Character::declare(protocol)
///     }
/// }
/// ```
#[doc(alias("character controller", "avatar"))]
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::component::Component))]
pub struct Character {
    /// The entity that the character rides. Its position, velocity and look are then in that entity's axes.
    pub parent: AttachedTo,
    /// Where its feet are. Others see it to 1 cm, and its owner to 1 mm.
    #[replicate(step = 0.01, owner_step = 0.001, rate = velocity)]
    pub position: DVec3,
    /// In metres a second. Grip soon removes a velocity error, so the position mostly decides a correction.
    #[replicate(step = 0.01, threshold = 1.5)]
    pub velocity: DVec3,
    /// Which way it faces.
    pub look: Look,
    /// What is added to an input's yaw. The offset changes on boarding and leaving, so that the same input faces the
    /// same way.
    #[replicate(step = 0.25, wrap = 360, blend = step, to = owner)]
    pub turned_deg: f32,
    /// How far it is through a pair of steps, from 0 to 1. The left foot lands at 0.25 and the right at 0.75.
    #[replicate(step = 1.0 / 32.0, owner_step = 1.0 / 512.0, wrap = 1, threshold = 0.25)]
    pub stride: f32,
    /// Whether it ended the last tick on a floor.
    pub is_grounded: bool,
    /// Whether it is crouching, by choice or for want of room.
    pub is_crouching: bool,
    /// How it gets about.
    pub mode: Mode,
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
    /// Which way to face, or `None` to stay as it is. [`Character::look_for`] gives the result, for a camera.
    pub look: Option<Look>,
    /// Jumps once, if the character is on a floor. Set it in the frame that the button goes down.
    #[replicate(press)]
    pub jump: bool,
    /// Goes faster while it is held, unless the character is crouching.
    pub run: bool,
    /// Crouches while it is held, or in water dives.
    pub crouch: bool,
}

/// What the server can [command](tradelane::Server::command) a character to do.
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum CharacterCommand {
    /// Puts its feet at a place in the world, at rest and on nothing.
    Teleport(#[replicate(step = 0.001)] DVec3),
    /// Adds to its velocity.
    Impulse(#[replicate(step = 0.01)] DVec3),
    /// Changes how it gets about.
    SetMode(Mode),
    /// Attaches it to a posed entity, from where it is. The character then walks on the entity's [`Deck`], or with none
    /// holds still.
    Board(NetId),
    /// Attaches it to a posed entity, and seats it there.
    Sit {
        /// The entity.
        parent: NetId,
        /// Where the feet go, in the parent's axes.
        #[replicate(step = 0.001)]
        seat: DVec3,
    },
    /// Detaches it where it is, with the speed that it had. A character also leaves when its parent is despawned.
    Leave,
}

/// The event of a foot landing. It is unreliable, as the next is never far off.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footstep {
    /// Which foot.
    pub is_left: bool,
}

/// The event of a jump.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Jumped;

/// The event of reaching a floor from the air.
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub struct Landed {
    /// How fast it was falling.
    #[replicate(step = 0.1, min = 0)]
    pub speed_m_per_s: f32,
}

impl Posed for Character {
    fn pose(&self) -> Pose {
        let Self { parent, position, velocity, .. } = *self;
        let rotation = DQuat::from_rotation_y(f64::from(self.look.yaw_deg).to_radians());
        Pose { parent, position, velocity, rotation, spin: DVec3::ZERO }
    }
}

impl Predicted for Character {
    type Input = CharacterInput;
    type Context = Surroundings;

    fn step(&mut self, input: &CharacterInput, step: &mut Step<Surroundings>) {
        self.step_with(input, &step.context.gait, &*step.context.collision, step);
    }

    fn declare(protocol: Protocol) -> Protocol {
        let bodies = protocol.posed::<Self>().component::<Deck>();
        let events = bodies.delayed_server_event::<Jumped>().delayed_server_event::<Landed>();
        events.delayed_server_event::<Footstep>().unreliable_server_event::<Footstep>().command::<CharacterCommand>()
    }
}
