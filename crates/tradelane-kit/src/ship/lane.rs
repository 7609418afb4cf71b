//! Trade lanes. A trip needs no input, and ships do not collide in a lane or around its gates. So a player whose window
//! stalls is carried to the far gate, stops there, and is in nobody's way.

use glam::DVec3;
use tradelane::Replicate;

use super::{Flight, Handling, Ship, Space};

/// Braking aims for this share of the lane's acceleration, so that the rest can make up for whole ticks.
const BRAKING_SHARE: f64 = 0.8;
/// The cosine of the widest angle at which a ship faces through a gate.
const MIN_FACING: f64 = 0.5;

/// A straight line that carries ships either way. Keep scenery out of it, as nothing stops them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TradeLane {
    /// The centres of its two ends.
    pub gates: [DVec3; 2],
    /// How near to a gate a ship can enter.
    pub gate_radius_m: f64,
    /// Within this distance of a gate, ships pass through each other. The radius must cover a ship's drift and braking.
    pub shelter_radius_m: f64,
    /// Its full speed.
    pub speed_m_per_s: f64,
    /// How fast it speeds a ship up, and slows it to its usual speed.
    pub acceleration_m_per_s2: f64,
}

/// A way along a lane.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaneTrip {
    /// The lane's index in [`Space::lanes`].
    pub lane: u8,
    /// Whether it is from the second gate to the first.
    pub is_return: bool,
}

impl LaneTrip {
    /// Both ways along each lane.
    pub fn all(lanes: &[TradeLane]) -> impl Iterator<Item = Self> {
        (0..=u8::MAX).take(lanes.len()).flat_map(|lane| [false, true].map(|is_return| Self { lane, is_return }))
    }

    /// The gate that it starts from and the one that it ends at, if there is such a lane.
    pub fn gates(self, lanes: &[TradeLane]) -> Option<[DVec3; 2]> {
        let [first, second] = lanes.get(usize::from(self.lane))?.gates;
        Some(if self.is_return { [second, first] } else { [first, second] })
    }
}

impl TradeLane {
    /// A lane of 2.5 km/s, which it reaches in 5 s.
    pub fn between(gates: [DVec3; 2]) -> Self {
        Self {
            gates,
            gate_radius_m: 150.0,
            shelter_radius_m: 400.0,
            speed_m_per_s: 2500.0,
            acceleration_m_per_s2: 500.0,
        }
    }

    pub(super) fn shelters(&self, position: DVec3) -> bool {
        self.gates.iter().any(|gate| gate.distance(position) <= self.shelter_radius_m)
    }
}

impl Ship {
    /// The trip that `take_lane` would start now.
    pub fn trip_from_here(&self, lanes: &[TradeLane]) -> Option<LaneTrip> {
        LaneTrip::all(lanes).find(|trip| {
            trip.gates(lanes).is_some_and(|[start, end]| {
                start.distance(self.pose.position) <= lanes[usize::from(trip.lane)].gate_radius_m
                    && self.ahead().dot((end - start).normalize_or_zero()) >= MIN_FACING
            })
        })
    }

    /// The speed is lost at once. A ship's own engines would take 20 km to stop it, and lanes end near things.
    pub(super) fn leave_lane(&mut self, handling: &Handling) {
        if let Flight::InLane(_) = self.flight {
            self.flight = Flight::Free;
            self.pose.velocity = self.pose.velocity.clamp_length_max(handling.speed_m_per_s);
        }
    }

    pub(super) fn ride_lane(&mut self, trip: LaneTrip, Space { lanes, handling, .. }: &Space, seconds: f64) {
        let Some((lane, [start, end])) = lanes.get(usize::from(trip.lane)).zip(trip.gates(lanes)) else {
            return self.flight = Flight::Free;
        };
        let (axis, most) = ((end - start).normalize_or_zero(), lane.acceleration_m_per_s2 * seconds);
        let (speed, left) = (self.pose.velocity.dot(axis), (end - self.pose.position).dot(axis).max(0.0));
        let braking = (handling.speed_m_per_s.powi(2) + 2.0 * BRAKING_SHARE * lane.acceleration_m_per_s2 * left).sqrt();
        let drift = (self.pose.velocity - axis * speed).move_towards(DVec3::ZERO, most);
        let full_speed = lane.speed_m_per_s * self.speed_factor();
        self.pose.velocity = drift + axis * braking.min(full_speed).clamp(speed - most, speed + most);
        self.correct_heading(self.ahead().cross(axis), handling, seconds);
        self.pose = self.pose.advanced(seconds);
        if (end - self.pose.position).dot(axis) <= 0.0 {
            self.flight = Flight::Free;
        }
    }
}
