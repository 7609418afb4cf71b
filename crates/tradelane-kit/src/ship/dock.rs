//! Docking and launching. The server gives out berths, and the ship's own step flies it in.

use glam::{DQuat, DVec3};
use tradelane::{AttachedTo, NetId, Pose, Replicate, Step};

use super::{Flight, Handling, Ship, Space};

/// A docking ship's speed, per metre that is left to its berth.
const APPROACH_PER_S: f64 = 1.5;
/// The least speed of an approach.
const ARRIVAL_M_PER_S: f64 = 0.5;
/// Nearer than this to its berth, in metres and in radians, a ship is docked.
const DOCKED_TOLERANCE: f64 = 0.01;
const LAUNCH_M_PER_S: f64 = 40.0;
/// The gap between a station's surface and its berths.
const CLEARANCE_M: f64 = 3.0 * Ship::RADIUS_M;
/// The angle between successive berths. A Fibonacci sphere spreads any number of them evenly.
const GOLDEN_ANGLE_RAD: f64 = 2.399_963;

/// A place for a ship, in a station's axes.
#[doc(alias = "docking port")]
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Berth {
    /// Where the ship rests.
    #[replicate(step = 0.01)]
    pub position: DVec3,
    /// How the ship is turned, and so which way it launches.
    #[replicate(degrees = 0.05)]
    pub rotation: DQuat,
}

/// A ball with berths all round it. Its entity also needs a pose, such as a [`Fixture`](crate::Fixture), and ships
/// collide with it only if it is in the [`Space`]'s scenery.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::component::Component))]
pub struct Station {
    /// The ball's radius.
    pub radius_m: f64,
    /// How near to its surface a ship must be to dock.
    pub reach_m: f64,
    /// How many berths it has.
    pub berths: u16,
}

impl Station {
    /// Each berth, facing outwards and as upright as that allows.
    pub fn each_berth(self) -> impl Iterator<Item = Berth> {
        (0..self.berths).map(move |number| {
            let y = 1.0 - (2.0 * f64::from(number) + 1.0) / f64::from(self.berths);
            let out = DVec3::new((1.0 - y * y).sqrt(), y, 0.0).rotate_y(f64::from(number) * GOLDEN_ANGLE_RAD);
            Berth {
                position: out * (self.radius_m + CLEARANCE_M),
                rotation: DQuat::look_to_rh(out, DVec3::Y).conjugate(),
            }
        })
    }

    /// Whether a ship at a place in the station's axes is near enough to dock.
    pub fn reaches(self, position: DVec3) -> bool {
        position.length() <= self.radius_m + self.reach_m
    }
}

impl Ship {
    /// At rest in a berth.
    pub fn docked(station: NetId, berth: Berth) -> Self {
        let pose = Pose { parent: station.into(), rotation: berth.rotation, ..Pose::at(berth.position) };
        Self { flight: Flight::Docked(berth), ..Self::at(pose) }
    }

    pub(super) fn begin_docking(&mut self, station: NetId, berth: Berth, step: &Step<Space>) {
        if let Some(pose) = step.others.reattach(&self.pose, station.into()) {
            self.continue_as(Self { flight: Flight::Docking(berth), ..Self::at(pose) });
        }
    }

    pub(super) fn approach(&mut self, berth: Berth, handling: &Handling, seconds: f64) {
        let (way, turn) = (berth.position - self.pose.position, berth.rotation * self.pose.rotation.conjugate());
        let turn = turn.xyz() * 2f64.copysign(turn.w);
        let speed = (way.length() * APPROACH_PER_S + ARRIVAL_M_PER_S).min(handling.speed_m_per_s);
        let wanted = (way / seconds).clamp_length_max(speed);
        // However fast the ship comes, it stops short of its berth, and so of the station behind the berth.
        let braking = self.pose.velocity.length_squared() / way.length().max(Self::RADIUS_M);
        let acceleration = handling.cruise_acceleration_m_per_s2.max(braking);
        self.pose.velocity = self.pose.velocity.move_towards(wanted, acceleration * seconds);
        self.correct_heading(turn, handling, seconds);
        self.pose = self.pose.advanced(seconds);
        let is_in = way.length() <= DOCKED_TOLERANCE
            && turn.length() <= DOCKED_TOLERANCE
            && self.pose.velocity.length() <= 2.0 * ARRIVAL_M_PER_S;
        if let Some(station) = self.pose.parent.0.filter(|_| is_in) {
            self.continue_as(Self::docked(station, berth));
        }
    }

    pub(super) fn launch(&mut self, step: &Step<Space>) {
        let pose = Pose { velocity: self.pose.velocity + self.ahead() * LAUNCH_M_PER_S, ..self.pose };
        if let Some(pose) = step.others.in_world(&pose).filter(|_| pose.parent != AttachedTo::NOTHING) {
            self.continue_as(Self::at(pose));
        }
    }
}
