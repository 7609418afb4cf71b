//! The record of a ship, as held while the ship is stowed and as written to the save.

use std::time::Duration;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};
use tradelane::Pose;
use tradelane_bevy::NetEntities;
use tradelane_kit::glam::{DQuat, DVec3};
use tradelane_kit::{Armour, Fixture, Flight, LaneTrip, Roster, Ship};

use super::fleet::{Autopilot, Idle, ShipNumber, player_ship};
use super::stations::Berths;
use crate::rules::Nameplate;
use crate::rules::map::STATIONS;

/// Limits for validating a saved pose. Nothing in the game gets this far, or moves or turns this fast.
const FURTHEST_M: f64 = 1e12;
const FASTEST_PER_S: f64 = 1e4;

/// The saved pose of a ship or a prop.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq)]
pub struct KeptPose {
    pub position: [f64; 3],
    pub velocity: [f64; 3],
    rotation: [f64; 4],
    spin: [f64; 3],
}

impl From<Pose> for KeptPose {
    fn from(Pose { position, velocity, rotation, spin, .. }: Pose) -> Self {
        Self { position: position.into(), velocity: velocity.into(), rotation: rotation.into(), spin: spin.into() }
    }
}

impl From<KeptPose> for Pose {
    fn from(KeptPose { position, velocity, rotation, spin }: KeptPose) -> Self {
        let rotation = DQuat::from_array(rotation);
        Self { velocity: velocity.into(), rotation, spin: spin.into(), ..Self::at(position.into()) }
    }
}

impl KeptPose {
    /// Whether the game could have produced this pose.
    pub fn is_possible(self) -> bool {
        let Pose { position, velocity, rotation, spin, .. } = self.into();
        position.length() < FURTHEST_M && velocity.length() + spin.length() < FASTEST_PER_S && rotation.is_normalized()
    }
}

#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq)]
pub struct KeptTrip {
    lane: u8,
    is_return: bool,
}

impl From<LaneTrip> for KeptTrip {
    fn from(LaneTrip { lane, is_return }: LaneTrip) -> Self {
        Self { lane, is_return }
    }
}

impl From<KeptTrip> for LaneTrip {
    fn from(KeptTrip { lane, is_return }: KeptTrip) -> Self {
        Self { lane, is_return }
    }
}

#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq)]
pub enum KeptFlight {
    Free,
    InLane(KeptTrip),
    /// Docking or docked. The ship's pose is in the axes of the station, and `station` is an index into [`STATIONS`].
    AtStation {
        station: usize,
        berth: [f64; 3],
        is_docked: bool,
    },
}

#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct KeptShip {
    pub pose: KeptPose,
    pub flight: KeptFlight,
    pub charge: f32,
    pub shield: f32,
    pub hull: f32,
    pub autopilot: Option<KeptTrip>,
    /// For how long the ship has been abandoned.
    pub idle: Duration,
    /// Whether the ship stays out of the world until its owner or one of its crew is back.
    pub is_stowed: bool,
    /// The name of the player whose ship it is. That player's record has the ship's number.
    #[serde(default)]
    pub owner: Option<String>,
    #[serde(default)]
    pub speed_bonus: f32,
}

impl KeptShip {
    /// A player's undamaged ship, which is stowed.
    pub fn at_rest(pose: Pose, owner: String) -> Self {
        let (Armour { shield, hull, .. }, (charge, autopilot, idle, speed_bonus)) =
            (Armour::default(), Default::default());
        let (pose, flight, owner) = (pose.into(), KeptFlight::Free, Some(owner));
        Self { pose, flight, charge, shield, hull, autopilot, idle, is_stowed: true, owner, speed_bonus }
    }

    /// `None` for a patrol.
    pub fn of(world: &World, entity: Entity, is_stowed: bool) -> Option<Self> {
        let (ship, armour, &Idle(idle)) =
            (world.get::<Ship>(entity)?, world.get::<Armour>(entity)?, world.get(entity)?);
        let flight = match ship.flight {
            Flight::InLane(trip) => KeptFlight::InLane(trip.into()),
            Flight::Docking(berth) | Flight::Docked(berth) => {
                let Fixture(centre) = world.get(world.resource::<NetEntities>().get(ship.pose.parent.0?)?)?;
                let (station, berth) = (STATIONS.iter().position(|&at| at == centre.position)?, berth.position.into());
                KeptFlight::AtStation { station, berth, is_docked: matches!(ship.flight, Flight::Docked(_)) }
            }
            _ => KeptFlight::Free,
        };
        let autopilot = world.get::<Autopilot>(entity).map(|&Autopilot(trip)| trip.into());
        let (pose, charge, Armour { shield, hull, .. }) = (ship.pose.into(), ship.charge, *armour);
        let owner = world.get(entity).map(|Nameplate(name)| name.clone());
        Some(Self {
            pose,
            flight,
            charge,
            shield,
            hull,
            autopilot,
            idle,
            is_stowed,
            owner,
            speed_bonus: ship.speed_bonus,
        })
    }

    /// Whether the game could have saved this record.
    pub fn is_possible(&self) -> bool {
        let has_station = !matches!(self.flight, KeptFlight::AtStation { station, .. } if station >= STATIONS.len());
        let has_short_name = self.owner.as_ref().is_none_or(|name| name.len() <= Roster::MAX_NAME_BYTES);
        has_station
            && has_short_name
            && self.pose.is_possible()
            && (self.charge + self.shield + self.hull + self.speed_bonus).is_finite()
    }

    /// The ship's position in world coordinates.
    pub fn position(&self) -> DVec3 {
        let origin =
            if let KeptFlight::AtStation { station, .. } = self.flight { STATIONS[station] } else { DVec3::ZERO };
        origin + DVec3::from(self.pose.position)
    }

    /// Spawns the ship. Returns false, and does nothing, if its station has no network id yet.
    pub fn spawn(&self, number: ShipNumber, commands: &mut Commands, berths: &Berths) -> bool {
        let mut ship = Ship::at(Pose { position: self.position(), ..self.pose.into() });
        let mut moored = None;
        match self.flight {
            KeptFlight::Free => ship.charge = self.charge,
            KeptFlight::InLane(trip) => ship.flight = Flight::InLane(trip.into()),
            KeptFlight::AtStation { station, berth, is_docked } => {
                let Some(station) = berths.station_at(STATIONS[station]) else { return false };
                // Another ship may have taken the berth by now. At a full station the ship floats where it was.
                if let Some((free, id)) = berths.free_near(station, berth.into()) {
                    let pose = Pose { parent: id.into(), ..self.pose.into() };
                    let docking = Ship { flight: Flight::Docking(free.berth), ..Ship::at(pose) };
                    (ship, moored) = (if is_docked { Ship::docked(id, free.berth) } else { docking }, Some(free));
                }
            }
        }
        ship.speed_bonus = self.speed_bonus;
        let mut armour = Armour::default();
        (armour.shield, armour.hull) = (self.shield, self.hull);
        let mut entity = commands.spawn(player_ship(number, ship.pose));
        entity.insert((ship, armour, Idle(if self.is_stowed { Duration::ZERO } else { self.idle })));
        self.owner.iter().for_each(|name| _ = entity.insert(Nameplate(name.clone())));
        moored.inspect(|&moored| _ = entity.insert(moored));
        self.autopilot.inspect(|&trip| _ = entity.insert(Autopilot(trip.into())));
        true
    }
}
