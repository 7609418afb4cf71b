//! Giving an avatar its body, once its client has the ground for it.

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::Pose;
use tradelane_bevy::{NetEntity, Owner};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Armour, Character, Fixture, Look, Mode, Ship, Station};
use tradelane_voxel::ServerWorld;

use super::boarding::{SEAT, take_helm};
use super::fleet::player_ship;
use super::kept::Place;
use super::stations::Berths;
use super::towns::Towns;
use crate::rules::map::STATIONS;

/// On an avatar that has no body yet.
#[derive(Component, Clone, Copy)]
pub struct Arriving {
    pub place: Place,
    /// Where it starts if that is on foot, as when its station is full.
    pub feet: DVec3,
}

impl Arriving {
    pub fn new(place: Place, towns: &mut Towns) -> Self {
        Self {
            place,
            feet: if let Place::Afoot { feet, .. } = place { feet.into() } else { towns.place_for_newcomer() },
        }
    }
}

/// On a ship that has no id yet for its pilot's character to be attached to.
#[derive(Component)]
struct Returning(Entity);

pub fn plugin(app: &mut App) {
    app.add_observer(seat_returning);
}

pub fn give_bodies(
    mut commands: Commands,
    (berths, world): (Berths, Res<ServerWorld>),
    stations: Query<(Entity, &Fixture), With<Station>>,
    arriving: Query<(Entity, &Owner, &Arriving)>,
) {
    for (entity, &Owner(player), &Arriving { place, feet }) in &arriving {
        if let Place::Docked { station, berth, damage } = place
            && let Some((station, _)) = stations.iter().find(|(_, one)| STATIONS.get(station) == Some(&one.0.position))
            && let Some((moored, station)) = berths.free_near(station, berth.into())
        {
            let mut armour = Armour::default();
            armour.hull -= damage;
            let mut ship = commands.spawn(player_ship(Pose::default()));
            let ship = ship.insert((Ship::docked(station, moored.berth), moored, armour, Returning(entity))).id();
            take_helm(&mut commands, entity, ship, player);
            commands.entity(entity).remove::<Arriving>();
            // The next waits a tick, to see which berth this one has taken.
            return;
        }
        let (yaw_deg, is_ghost) =
            if let Place::Afoot { yaw_deg, is_ghost, .. } = place { (yaw_deg, is_ghost) } else { (0.0, false) };
        let (look, mode) = (Look { yaw_deg, pitch_deg: 0.0 }, if is_ghost { Mode::Ghost } else { Mode::Walking });
        if world.has_ground(player) {
            commands.entity(entity).remove::<Arriving>().insert(Character {
                position: feet,
                look,
                mode,
                ..Default::default()
            });
        }
    }
}

fn seat_returning(named: On<Add, NetEntity>, mut commands: Commands, ships: Query<(&NetEntity, &Returning)>) {
    if let Ok((ship, &Returning(pilot))) = ships.get(named.entity) {
        let character =
            Character { parent: ship.id().into(), position: SEAT, mode: Mode::Seated, ..Default::default() };
        commands.entity(pilot).try_insert(character);
        commands.entity(named.entity).remove::<Returning>();
    }
}
