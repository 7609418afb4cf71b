//! A shield and a hull.

use std::time::Duration;

use tradelane::Replicate;

use crate::ship::Bumped;

/// The shield starts to recharge this long after the last damage.
const RECHARGE_DELAY: Duration = Duration::from_secs(3);
const RECHARGE_PER_S: f32 = 20.0;
/// A bump does a point of damage for each metre a second beyond this.
const HARMLESS_M_PER_S: f32 = 40.0;

/// A ship's shield and hull points, which only the server changes, with no prediction. The default is undamaged.
#[doc(alias("armor", "shield"))]
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::component::Component))]
pub struct Armour {
    /// Takes damage first, and recharges.
    #[replicate(step = 1, min = 0)]
    pub shield: f32,
    /// Takes the damage that the shield does not. At zero the ship is destroyed.
    #[replicate(step = 1, min = 0)]
    pub hull: f32,
    #[replicate(skip)]
    since_damage: Duration,
}

impl Default for Armour {
    fn default() -> Self {
        Self { shield: Self::FULL, hull: Self::FULL, since_damage: Duration::ZERO }
    }
}

impl Armour {
    /// A whole shield, and a whole hull.
    pub const FULL: f32 = 100.0;

    /// Takes damage, on the shield first. Damage that is not above zero does nothing.
    pub fn take(&mut self, damage: f32) {
        if damage > 0.0 {
            self.hull = (self.hull - (damage - self.shield).max(0.0)).max(0.0);
            (self.shield, self.since_damage) = ((self.shield - damage).max(0.0), Duration::ZERO);
        }
    }

    /// Takes the damage of a collision, if it was hard enough.
    pub fn take_bump(&mut self, bump: Bumped) {
        self.take(bump.speed_m_per_s - HARMLESS_M_PER_S);
    }

    /// Recharges the shield. Call this on each tick.
    pub fn recharge(&mut self, delta: Duration) {
        if self.shield < Self::FULL && !self.is_destroyed() {
            self.since_damage += delta;
            let gain = if self.since_damage >= RECHARGE_DELAY { RECHARGE_PER_S * delta.as_secs_f32() } else { 0.0 };
            self.shield = (self.shield + gain).min(Self::FULL);
        }
    }

    /// Whether its hull is gone.
    pub fn is_destroyed(&self) -> bool {
        self.hull <= 0.0
    }
}
