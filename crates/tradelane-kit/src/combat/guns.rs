//! Firing: the action, and the server's checks on it.

use std::fmt;
use std::time::Duration;

use glam::DVec3;
use tradelane::{Action, ActionError, Forecast, Hertz, NetId, Replicate, Request, Scene, Server, Tick};

use super::bolt::{Bolt, Shooter};
use super::first_hit;
use crate::ship::{Flight, Ship, Space};

/// How far a client's predicted ship may be from the server's, in metres and in metres a second, as before a
/// correction.
const TOLERANCE: f64 = 20.0;
/// The cosine of the widest angle between a shot and the nose. It allows for a late shot from a turning ship.
const MIN_AIM_COSINE: f64 = 0.5;

/// One of a ship's two weapons.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Weapon {
    /// Hits at once, up to [`Fire::GUN_RANGE_M`] away.
    Gun,
    /// Launches a [`Bolt`].
    Launcher,
}

impl Weapon {
    /// What a hit takes from [`Armour`](crate::Armour).
    pub fn damage(self) -> f32 {
        match self {
            Self::Gun => 10.0,
            Self::Launcher => 35.0,
        }
    }

    /// The least time from one shot to the next.
    pub fn cooldown(self) -> Duration {
        Duration::from_millis(match self {
            Self::Gun => 200,
            Self::Launcher => 500,
        })
    }
}

/// The action of firing, which a ship takes. Register it with `Protocol::action::<Fire>()`.
#[doc(alias = "shoot")]
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub struct Fire {
    /// What fires.
    pub weapon: Weapon,
    /// The muzzle.
    #[replicate(step = 0.001)]
    pub from: DVec3,
    /// The aim, of any length. It is within 60° of the nose.
    #[replicate(step = 0.000_01)]
    pub towards: DVec3,
    /// The ship's velocity, which a bolt inherits.
    #[replicate(step = 0.01)]
    pub velocity: DVec3,
}

impl Fire {
    /// How far the gun reaches.
    pub const GUN_RANGE_M: f64 = 2000.0;

    /// A shot straight ahead. On a client, pass the ship as it is [predicted](tradelane::Client::predicted).
    pub fn new(weapon: Weapon, ship: &Ship) -> Self {
        let from = ship.pose.position + ship.ahead() * Ship::RADIUS_M;
        Self { weapon, from, towards: ship.ahead(), velocity: ship.pose.velocity }
    }

    /// The same shot, along the direction nearest to `wanted` that the weapon can turn to. Call it on a [new](Self::new) one.
    #[must_use]
    pub fn aimed(self, wanted: DVec3) -> Self {
        let widest_rad = libm::acos(MIN_AIM_COSINE) * 0.8;
        Self { towards: self.towards.rotate_towards(wanted.normalize_or(self.towards), widest_rad), ..self }
    }

    /// From the muzzle to the end of the gun's range, for [`first_hit`].
    pub fn way(&self) -> DVec3 {
        self.towards.normalize_or_zero() * Self::GUN_RANGE_M
    }

    fn discharge(&self, shooter: Shooter, scene: Scene, space: &Space) -> Discharge {
        match self.weapon {
            Weapon::Gun => {
                Discharge::Beam(first_hit(self.from, self.way(), scene.without(shooter.ship), space).flatten())
            }
            Weapon::Launcher => Discharge::Bolt(Bolt::new(self, Some(shooter))),
        }
    }

    fn is_plausible(&self, ship: &Ship, late_s: f64, space: &Space) -> bool {
        let speed_tolerance = TOLERANCE + space.handling.cruise_acceleration_m_per_s2 * late_s;
        let then = ship.pose.position - ship.pose.velocity * late_s;
        self.from.distance(then) <= TOLERANCE + speed_tolerance * late_s
            && self.velocity.distance(ship.pose.velocity) <= speed_tolerance
            && self.towards.normalize_or_zero().dot(ship.ahead()) >= MIN_AIM_COSINE
    }
}

impl Action for Fire {
    fn predict(&self, forecast: &mut Forecast) -> Result<(), ActionError> {
        if self.weapon == Weapon::Launcher {
            let bolt = forecast.spawn()?;
            forecast.set(bolt, &Bolt::new(self, None))?;
        }
        Ok(())
    }
}

/// What came of a shot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Discharge {
    /// The gun's beam, with the ship or the character that it hit.
    Beam(Option<NetId>),
    /// The launcher's bolt. Spawn it, give it to the player, and name it in accepting the action.
    Bolt(Bolt),
}

/// Why a shot is refused. Converts into a `String`, as the reason to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Misfire {
    /// The ship is in a lane, or at a station.
    NotFlying,
    /// The weapon's cooldown is not over.
    TooSoon,
    /// The shot is not from where the ship was, or not the way that it faced.
    Astray,
}

impl fmt::Display for Misfire {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotFlying => "a ship fires only in free flight",
            Self::TooSoon => "the weapon is not ready",
            Self::Astray => "the shot did not come from the ship",
        })
    }
}

impl std::error::Error for Misfire {}

impl From<Misfire> for String {
    fn from(misfire: Misfire) -> Self {
        misfire.to_string()
    }
}

/// When a ship's weapons are ready. The server keeps one for each ship, and a client one to pace its own shots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::component::Component))]
pub struct Guns {
    ready_on: [Tick; 2],
}

impl Guns {
    /// Starts a weapon's cooldown, and returns true, if it is ready.
    pub fn pull(&mut self, weapon: Weapon, tick: Tick, tick_rate: Hertz) -> bool {
        let ready_on = &mut self.ready_on[weapon as usize];
        let is_ready = *ready_on <= tick;
        if is_ready {
            *ready_on = tick + tick_rate.ticks_in(weapon.cooldown()).max(1);
        }
        is_ready
    }

    /// Validates a player's shot, and resolves it with lag compensation: against what that player saw.
    #[doc(alias("validate", "lag compensation"))]
    pub fn judge(
        &mut self,
        (request, fire): (&Request, &Fire),
        ship: &Ship,
        server: &Server,
        space: &Space,
    ) -> Result<Discharge, Misfire> {
        let (rate, shooter) = (server.tick_rate(), request.body());
        let (fired_on, late) = crate::late_actions::effective_tick(request, server);
        (ship.flight == Flight::Free).then_some(()).ok_or(Misfire::NotFlying)?;
        fire.is_plausible(ship, late.as_secs_f64(), space).then_some(()).ok_or(Misfire::Astray)?;
        self.pull(fire.weapon, fired_on, rate).then_some(()).ok_or(Misfire::TooSoon)?;
        let (player, fired_on) = (Some((request.client(), request.rewind())), server.tick());
        Ok(fire.discharge(Shooter { ship: shooter, player, fired_on }, server.rewind(request), space))
    }

    /// Fires a weapon of a ship that the server drives, at the world as it is.
    pub fn fire(&mut self, shooter: NetId, fire: &Fire, server: &Server, space: &Space) -> Result<Discharge, Misfire> {
        self.pull(fire.weapon, server.tick(), server.tick_rate()).then_some(()).ok_or(Misfire::TooSoon)?;
        Ok(fire.discharge(Shooter { ship: shooter, player: None, fired_on: server.tick() }, server.scene(), space))
    }
}
