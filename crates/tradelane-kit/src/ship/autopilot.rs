//! Inputs that fly a ship somewhere, for patrols, autopilots and bots.

use glam::DVec3;

use super::{LaneTrip, Ship, ShipInput, TradeLane};

/// The stick is at its edge for an error of this many radians.
const FULL_STICK_RAD: f64 = 0.5;
const FULL_ROLL_RAD: f64 = 1.0;
const BANK_RAD: f64 = 0.5;
/// The throttle closes over this last stretch, which is wider than a ship's turning circle.
const SLOWING_M: f64 = 160.0;
const CRUISE_BEYOND_M: f64 = 1200.0;
const CRUISE_WITHIN_RAD: f64 = 0.3;

impl Ship {
    /// The input that turns the ship towards a point in the world, flies there and stops. The ship cruises if the point
    /// is far, and avoids nothing.
    #[doc(alias("autopilot", "seek"))]
    pub fn steer_to(&self, target: DVec3) -> ShipInput {
        let way = self.pose.rotation.conjugate() * (target - self.pose.position);
        let Some(heading) = way.try_normalize() else { return ShipInput::default() };
        let off_rad = heading.angle_between(DVec3::NEG_Z);
        let stick = DVec3::NEG_Z.cross(heading).normalize_or(DVec3::Y) * (off_rad / FULL_STICK_RAD).min(1.0);
        ShipInput {
            pitch: stick.x as f32,
            yaw: stick.y as f32,
            throttle: ((way.length() / SLOWING_M).min(1.0) * (-heading.z).max(0.0)) as f32,
            cruise: way.length() > CRUISE_BEYOND_M && off_rad < CRUISE_WITHIN_RAD,
            ..ShipInput::default()
        }
    }

    /// The input that only turns the ship: its nose along `heading`, and its top towards `up`, banking on the way. So a
    /// player can fly by looking.
    pub fn turn_to(&self, heading: DVec3, up: DVec3) -> ShipInput {
        let ShipInput { pitch, yaw, .. } = self.steer_to(self.pose.position + heading);
        let up = self.pose.rotation.conjugate() * up;
        let off_rad = libm::atan2(-up.x, up.y) + f64::from(yaw) * BANK_RAD;
        ShipInput { pitch, yaw, roll: (off_rad / FULL_ROLL_RAD).clamp(-1.0, 1.0) as f32, ..ShipInput::default() }
    }

    /// The input that flies the ship to a trip's first gate, turns it there and enters.
    pub fn steer_into(&self, trip: LaneTrip, lanes: &[TradeLane]) -> ShipInput {
        let Some([start, end]) = trip.gates(lanes) else { return ShipInput::default() };
        let is_in_gate = start.distance(self.pose.position) < lanes[usize::from(trip.lane)].gate_radius_m * 0.7;
        let input = if is_in_gate {
            ShipInput { throttle: 0.0, cruise: false, ..self.steer_to(end) }
        } else {
            self.steer_to(start)
        };
        ShipInput { take_lane: self.trip_from_here(lanes) == Some(trip), ..input }
    }
}
