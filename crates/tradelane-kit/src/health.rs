//! A character's life and death.

use std::fmt;

use tradelane::{Printable, Replicate};

use crate::character::Landed;

/// A landing does this much damage for each metre a second beyond `HARMLESS_M_PER_S`.
const DAMAGE_PER_M_PER_S: f32 = 6.0;
/// The speed after a fall of 4 m.
const HARMLESS_M_PER_S: f32 = 13.0;

/// A character's hit points, which only the server changes. The default is full health.
///
/// At a death, command [`Mode::Dead`](crate::Mode::Dead), [eject](crate::Loot::eject) the inventory and send [`Died`]. To
/// respawn, put back the default, and command a teleport and walking.
#[doc(alias("hit points", "hp"))]
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::component::Component))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Health(#[replicate(step = 1, min = 0)] f32);

impl Default for Health {
    fn default() -> Self {
        Self(Self::FULL)
    }
}

impl Health {
    /// The points of a whole character.
    pub const FULL: f32 = 100.0;

    /// From 0 to [`FULL`](Self::FULL).
    pub fn points(self) -> f32 {
        self.0
    }

    /// Whether no points are left.
    pub fn is_dead(self) -> bool {
        self.0 <= 0.0
    }

    /// Takes damage, and returns whether it was fatal. Damage that is not above zero is ignored, as is damage to the
    /// dead.
    #[must_use = "a death needs dealing with"]
    pub fn take(&mut self, damage: f32) -> bool {
        if self.is_dead() || damage.partial_cmp(&0.0) != Some(std::cmp::Ordering::Greater) {
            return false;
        }
        // Less than one point would reach clients as none.
        self.0 = Some(self.0 - damage).filter(|&left| left >= 1.0).unwrap_or(0.0);
        self.is_dead()
    }

    /// Adds points, up to [`FULL`](Self::FULL). The dead stay dead.
    pub fn heal(&mut self, points: f32) {
        if !self.is_dead() && points > 0.0 {
            self.0 = (self.0 + points).min(Self::FULL);
        }
    }
}

impl Landed {
    /// The fall damage to take from [`Health`]. A fall of 22 m kills.
    #[doc(alias = "fall damage")]
    pub fn damage(self) -> f32 {
        (self.speed_m_per_s - HARMLESS_M_PER_S).max(0.0) * DAMAGE_PER_M_PER_S
    }
}

/// What killed a character. It displays as words to follow the character's name.
#[derive(Replicate, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// A landing.
    Fall,
    /// Someone of this name.
    Attack(String),
    /// The game's own words, such as "drowned".
    Other(String),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fall => f.write_str("fell too far"),
            Self::Attack(name) => write!(f, "was killed by {}", Printable(name)),
            Self::Other(words) => Printable(words).fmt(f),
        }
    }
}

/// The event of a death, aimed at the character.
#[derive(Replicate, Clone, Debug, PartialEq, Eq)]
pub struct Died(pub Cause);
