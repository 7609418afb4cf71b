//! Free flight. The inputs ask for a velocity and a spin, which the engines reach as fast as they can.

use glam::DVec3;

use super::{Handling, Ship, ShipInput};

/// The cruise drive loses charge this many times as fast as it gains charge.
const DRAIN_FACTOR: f64 = 4.0;
/// From this charge, a draining drive still cruises for an eighth of its charging time. So a short gap in the inputs
/// costs nothing.
const MAX_CHARGE: f64 = 1.5;
/// How much of an error in its heading a guided ship turns through in a second.
const HEADING_GAIN_PER_S: f64 = 3.0;

impl Ship {
    pub(super) fn fly(&mut self, input: &ShipInput, handling: &Handling, seconds: f64) {
        let gain = seconds / handling.charge_s * if input.cruise { 1.0 } else { -DRAIN_FACTOR };
        self.charge = (f64::from(self.charge) + gain).clamp(0.0, MAX_CHARGE) as f32;

        let (speed, agility) = match (self.is_cruising(), input.thrust) {
            (true, _) => (handling.cruise_m_per_s, handling.cruise_turn_share),
            (false, true) => (handling.thrust_m_per_s, 1.0),
            (false, false) => (handling.speed_m_per_s * f64::from(input.throttle), 1.0),
        };
        let strafe = DVec3::new(input.right.into(), input.up.into(), 0.0).clamp_length_max(1.0);
        let wanted = self.pose.rotation * (strafe * handling.strafe_m_per_s).with_z(-speed * self.speed_factor());
        let is_fast = self.is_cruising() || self.pose.velocity.length() > handling.thrust_m_per_s;
        let acceleration = if is_fast { handling.cruise_acceleration_m_per_s2 } else { handling.acceleration_m_per_s2 };
        self.pose.velocity = self.pose.velocity.move_towards(wanted, acceleration * seconds);

        let turn = DVec3::new(input.pitch.into(), input.yaw.into(), 0.0).clamp_length_max(1.0);
        let turn = (turn * handling.turn_deg_per_s).with_z(f64::from(input.roll) * handling.roll_deg_per_s);
        self.spin_towards(self.pose.rotation * turn * agility.to_radians(), handling, seconds);
    }

    /// Spins the ship so as to remove `error`, which is a rotation axis scaled by about the angle in radians.
    pub(super) fn correct_heading(&mut self, error: DVec3, handling: &Handling, seconds: f64) {
        let wanted = (error * HEADING_GAIN_PER_S).clamp_length_max(handling.turn_deg_per_s.to_radians());
        self.spin_towards(wanted, handling, seconds);
    }

    fn spin_towards(&mut self, wanted: DVec3, handling: &Handling, seconds: f64) {
        self.pose.spin = self.pose.spin.move_towards(wanted, handling.turn_deg_per_s2.to_radians() * seconds);
    }
}
