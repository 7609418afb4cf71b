//! Inputs that take a body round a loop, for [`Server::drive`](tradelane::Server::drive).

use glam::DVec3;

use crate::character::{Character, CharacterInput, Look};
use crate::ship::{Ship, ShipInput};

/// How near a body comes to a point before it makes for the next.
const SHIP_ARRIVAL_RADIUS_M: f64 = 150.0;
const WALKER_ARRIVAL_RADIUS_M: f64 = 1.0;

/// Points to visit in turn, without end. With none, a body stands still.
#[doc(alias("waypoints", "patrol"))]
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::component::Component))]
pub struct Route {
    points: Vec<DVec3>,
    next: usize,
}

impl Route {
    /// A route that starts by heading for the first point.
    pub fn new(points: impl IntoIterator<Item = DVec3>) -> Self {
        Self { points: points.into_iter().collect(), next: 0 }
    }

    fn target(&mut self, has_reached: impl Fn(DVec3) -> bool) -> Option<DVec3> {
        if has_reached(*self.points.get(self.next)?) {
            self.next = (self.next + 1) % self.points.len();
        }
        Some(self.points[self.next])
    }

    /// A ship's input for one tick along the route.
    pub fn fly(&mut self, ship: &Ship) -> ShipInput {
        let target = self.target(|point| point.distance(ship.pose.position) < SHIP_ARRIVAL_RADIUS_M);
        target.map(|target| ship.steer_to(target)).unwrap_or_default()
    }

    /// A character's input for one tick along the route. Heights are ignored.
    pub fn walk(&mut self, character: &Character) -> CharacterInput {
        let target = self.target(|point| (point - character.position).with_y(0.0).length() < WALKER_ARRIVAL_RADIUS_M);
        target.map(|target| character.steer_to(target)).unwrap_or_default()
    }
}

impl Character {
    /// Faces a point, in the axes of its position, and walks there.
    pub fn steer_to(&self, target: DVec3) -> CharacterInput {
        let back = (self.position - target).with_y(0.0);
        let look = Look { yaw_deg: back.x.atan2(back.z).to_degrees() as f32 - self.turned_deg, pitch_deg: 0.0 };
        CharacterInput { forward: back.length().min(1.0) as f32, look: Some(look), ..CharacterInput::default() }
    }
}
