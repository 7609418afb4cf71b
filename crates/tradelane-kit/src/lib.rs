//! Reusable gameplay for Tradelane, built on its public API alone.
//!
//! The rules are plain functions that collide through a trait, so they run the same on a server, in
//! a client's prediction and in its replays. Units are metres, seconds and degrees, and y is up.
//!
//! ```
//! use tradelane::{Hertz, Predicted, Step, Tick};
//! use tradelane_kit::{Character, CharacterInput, FlatGround, Gait, Surroundings};
//!
//! let surroundings = Surroundings::new(FlatGround::default(), Gait::default());
//! let (mut character, input) = (Character::default(), CharacterInput { forward: 1.0, ..Default::default() });
//! for tick in 0..60 {
//!     character.step(&input, &mut Step::new(Tick(tick), Hertz::new(60), &surroundings));
//! }
//! assert!(character.position.z < -4.5);
//! ```

mod character;
mod collision;

pub use character::{
    BodyPart, Character, CharacterCommand, CharacterInput, Footstep, Gait, Jumped, Landed, Look, Mode, Surroundings,
};
pub use collision::{Collision, Figure, FlatGround, Slide};
pub use glam;
