//! The stations, and who has which berth.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use tradelane::{NetId, Pose};
use tradelane_bevy::{BodyCommands, NetEntity, NetServer, Replicated, Requested};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Berth, Fixture, Flight, Ship, ShipCommand, Station};

use super::boarding::Piloting;
use super::fleet::Autopilot;
use crate::rules::Ask;
use crate::rules::map::{STATION_RADIUS_M, STATIONS};

/// A ship can dock from where a lane leaves it.
const STATION: Station = Station { radius_m: STATION_RADIUS_M, reach_m: 850.0, berths: 1024 };

/// On a ship, from when it is given a berth until it launches.
#[derive(Component, Clone, Copy)]
pub struct Moored {
    pub station: Entity,
    pub berth: Berth,
}

#[derive(SystemParam)]
pub struct Berths<'w, 's> {
    stations: Query<'w, 's, (&'static NetEntity, &'static Station)>,
    centres: Query<'w, 's, (Entity, &'static Fixture), With<Station>>,
    moored: Query<'w, 's, &'static Moored>,
}

impl Berths<'_, '_> {
    /// The station that has this centre, once it has a network id.
    pub fn station_at(&self, centre: DVec3) -> Option<Entity> {
        let (station, _) = self.centres.iter().find(|(_, Fixture(pose))| pose.position == centre)?;
        self.stations.contains(station).then_some(station)
    }

    /// The free berth that is nearest to a place in a station's axes, and the station's id.
    pub fn free_near(&self, station: Entity, place: DVec3) -> Option<(Moored, NetId)> {
        let (id, berths) = self.stations.get(station).ok()?;
        let mut nearest_first: Vec<_> = berths.each_berth().collect();
        nearest_first.sort_by(|a, b| a.position.distance_squared(place).total_cmp(&b.position.distance_squared(place)));
        let is_free =
            |berth: &Berth| !self.moored.iter().any(|other| (other.station, other.berth) == (station, *berth));
        Some((Moored { station, berth: nearest_first.into_iter().find(is_free)? }, id.id()))
    }
}

pub fn plugin(app: &mut App) {
    app.add_observer(dock).add_observer(launch);
    app.world_mut().spawn_batch(STATIONS.map(|centre| (Replicated, STATION, Fixture(Pose::at(centre)))));
}

fn dock(
    mut asked: On<Requested<Ask>>,
    mut commands: Commands,
    (server, berths): (Res<NetServer>, Berths),
    pilots: Query<&Piloting>,
    ships: Query<(Entity, &NetEntity, &Ship), Without<Moored>>,
) {
    let Ask::Dock = asked.action() else { return };
    let ship = pilots.get(asked.body).ok().and_then(|&Piloting(ship)| ships.get(ship).ok());
    let Some((entity, id, ship)) = ship.filter(|(.., ship)| ship.flight == Flight::Free) else {
        return asked.refuse("only a pilot in free flight can dock");
    };
    let place = asked.request().target().and_then(|station| server.scene().reattach(&ship.pose, station.into()));
    let in_reach = |&(target, place): &(Entity, Pose)| {
        berths.stations.get(target).is_ok_and(|(_, one)| one.reaches(place.position))
    };
    let Some((target, place)) = asked.target.zip(place).filter(in_reach) else {
        return asked.refuse("no such station is in reach");
    };
    let Some((moored, station)) = berths.free_near(target, place.position) else {
        return asked.refuse("the station is full");
    };
    commands.entity(entity).insert(moored).remove::<Autopilot>();
    commands.command_body_at(
        entity,
        server.unpredicted_tick(id.id()),
        ShipCommand::Dock { station, berth: moored.berth },
    );
    asked.accept();
}

fn launch(
    mut asked: On<Requested<Ask>>,
    mut commands: Commands,
    pilots: Query<&Piloting>,
    ships: Query<&Ship, With<Moored>>,
) {
    let Ask::Launch = asked.action() else { return };
    let is_docked = |&ship: &Entity| ships.get(ship).is_ok_and(|ship| matches!(ship.flight, Flight::Docked(_)));
    let Some(ship) = pilots.get(asked.body).ok().map(|piloting| piloting.0).filter(is_docked) else {
        return asked.refuse("only the pilot of a docked ship can launch");
    };
    commands.entity(ship).remove::<Moored>();
    commands.command_body(ship, ShipCommand::Launch);
    asked.accept();
}
