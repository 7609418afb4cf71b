//! The NPCs: creatures on foot, and patrol ships with a turret each.

use std::f64::consts::TAU;

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::Pose;
use tradelane_bevy::{Drive, NetEntity, NetServer, Replicated};
use tradelane_kit::glam::{DQuat, DVec3};
use tradelane_kit::{Character, CharacterInput, Fixture, Route, Ship, ShipInput};

use super::fleet::{ShipNumber, base_ship};
use super::players::SEEN_WITHIN_M;
use super::seen_within;
use crate::rules::Model;
use crate::rules::map::STATIONS;

const CORNERS: u8 = 6;
const STROLL_STICK: f32 = 0.4;
const TURRET_MOUNT: DVec3 = DVec3::new(0.0, -1.4, 0.0);
/// A turret tracks the nearest ship within this range, and otherwise keeps still.
const TURRET_RANGE_M: f64 = 400.0;

/// Where a patrol starts.
#[derive(Component)]
pub struct Home(pub DVec3);

fn ring(centre: DVec3, radius_m: f64) -> Route {
    Route::new(
        (0..CORNERS)
            .map(|corner| centre + (DVec3::X * radius_m).rotate_y(TAU * f64::from(corner) / f64::from(CORNERS))),
    )
}

pub fn plugin(app: &mut App) {
    let world = app.add_observer(mount_turret).world_mut();
    for (position, radius_m) in [(DVec3::new(30.0, 0.0, 20.0), 10.0), (DVec3::new(-25.0, 0.0, 35.0), 15.0)] {
        let (body, drive) = (Character { position, ..Default::default() }, Drive(CharacterInput::default()));
        world.spawn((Replicated, Model::Creature, body, ring(position, radius_m), drive, seen_within(SEEN_WITHIN_M)));
    }
    let centres =
        [DVec3::Y * 220.0, DVec3::Y * 300.0].into_iter().chain(STATIONS.map(|centre| centre + DVec3::Y * 400.0));
    for (number, centre) in (0..).map(ShipNumber).zip(centres) {
        world.spawn((
            base_ship(number, Pose::at(centre)),
            Home(centre),
            ring(centre, 600.0),
            Drive(ShipInput::default()),
        ));
    }
}

/// Gives a patrol its turret, once the patrol has a network id to attach to.
fn mount_turret(named: On<Add, NetEntity>, mut commands: Commands, patrols: Query<&NetEntity, With<Home>>) {
    if let Ok(ship) = patrols.get(named.entity) {
        commands.spawn((
            Replicated,
            Model::Turret,
            Fixture(Pose { parent: ship.id().into(), ..Pose::at(TURRET_MOUNT) }),
        ));
    }
}

pub fn stroll(mut creatures: Query<(&Character, &mut Route, &mut Drive<CharacterInput>)>) {
    for (character, mut route, mut drive) in &mut creatures {
        drive.0 = CharacterInput { forward: STROLL_STICK, ..route.walk(character) };
    }
}

pub fn patrol(mut patrols: Query<(&Ship, &mut Route, &mut Drive<ShipInput>)>) {
    for (ship, mut route, mut drive) in &mut patrols {
        drive.0 = route.fly(ship);
    }
}

pub fn aim_turrets(server: Res<NetServer>, mut fixtures: Query<(&Model, &mut Fixture)>) {
    for (_, mut turret) in fixtures.iter_mut().filter(|(model, _)| **model == Model::Turret) {
        let Some((id, ship)) = turret.0.parent.0.and_then(|id| Some((id, server.scene().pose(id)?))) else { continue };
        let near = server.scene().without(id).near::<Ship>(ship.position.into(), TURRET_RANGE_M);
        let ways = near.map(|(_, other)| ship.take_aboard(id, &other).position);
        if let Some(way) = ways.min_by(|a, b| a.length().total_cmp(&b.length())).and_then(DVec3::try_normalize) {
            turret.0.rotation = DQuat::from_rotation_arc(DVec3::NEG_Z, way);
        }
    }
}
