//! The numbers that a ship flies by, and the rest of what its step reads.

use tradelane::Replicate;

use super::lane::TradeLane;
use crate::collision::Scenery;

/// How ships fly. A server can give its own to clients as settings.
#[doc(alias = "flight model")]
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub struct Handling {
    /// The speed at full throttle.
    pub speed_m_per_s: f64,
    /// The speed under thrust.
    pub thrust_m_per_s: f64,
    /// The speed of a cruise.
    pub cruise_m_per_s: f64,
    /// The speed of strafing.
    pub strafe_m_per_s: f64,
    /// How fast velocity changes, up to the speed under thrust.
    pub acceleration_m_per_s2: f64,
    /// How fast velocity changes in a cruise, and when slowing from one.
    pub cruise_acceleration_m_per_s2: f64,
    /// How long the cruise drive takes to charge.
    pub charge_s: f64,
    /// The fastest pitch and yaw.
    pub turn_deg_per_s: f64,
    /// The fastest roll.
    pub roll_deg_per_s: f64,
    /// The share of the pitch, yaw and roll rates that is left in a cruise.
    pub cruise_turn_share: f64,
    /// How fast spin changes.
    pub turn_deg_per_s2: f64,
    /// The share of its closing speed that a ship bounces back with.
    pub bounce: f64,
}

impl Default for Handling {
    fn default() -> Self {
        Self {
            speed_m_per_s: 80.0,
            thrust_m_per_s: 140.0,
            cruise_m_per_s: 300.0,
            strafe_m_per_s: 30.0,
            acceleration_m_per_s2: 80.0,
            cruise_acceleration_m_per_s2: 150.0,
            charge_s: 2.0,
            turn_deg_per_s: 60.0,
            roll_deg_per_s: 120.0,
            cruise_turn_share: 0.4,
            turn_deg_per_s2: 240.0,
            bounce: 0.4,
        }
    }
}

/// All that a ship's step reads, apart from other ships. It must be the same on both sides.
pub struct Space {
    /// What ships and shots collide with.
    pub scenery: Box<dyn Scenery>,
    /// The trade lanes. Only the first 256 can be entered.
    pub lanes: Vec<TradeLane>,
    /// How ships fly.
    pub handling: Handling,
}

impl Space {
    /// With no lanes, and the default handling.
    pub fn new(scenery: impl Scenery) -> Self {
        Self { scenery: Box::new(scenery), lanes: Vec::new(), handling: Handling::default() }
    }
}
