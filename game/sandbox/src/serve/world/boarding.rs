//! Getting in and out of ships, which the server decides.

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::{ClientId, NetId};
use tradelane_bevy::{BodyCommands, NetEntities, NetEntity, NetServer, Owner, Requested};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Character, CharacterCommand, Mode, Ship};
use tradelane_voxel::Blocks;

use super::fleet::Autopilot;
use crate::rules::{Ask, BOARDING_REACH_M, Helm, map};

/// The pilot's position in the ship's axes, inside the hull.
pub const SEAT: DVec3 = DVec3::new(0.0, -1.0, -1.0);

/// On a character, the ship that it flies.
#[derive(Component, Clone, Copy)]
#[relationship(relationship_target = Pilot)]
pub struct Piloting(pub Entity);

/// On a ship, the character that flies it.
#[derive(Component)]
#[relationship_target(relationship = Piloting)]
pub struct Pilot(Entity);

pub fn plugin(app: &mut App) {
    app.add_observer(board).add_observer(leave).add_observer(free_helm);
}

pub fn take_helm(commands: &mut Commands, character: Entity, ship: Entity, player: ClientId) {
    commands.entity(ship).insert((Owner(player), Helm { is_taken: true }));
    commands.entity(character).insert(Piloting(ship));
}

fn free_helm(left: On<Remove, Pilot>, mut commands: Commands) {
    commands.entity(left.entity).try_remove::<(Owner, Autopilot)>().try_insert(Helm { is_taken: false });
}

fn board(
    mut asked: On<Requested<Ask>>,
    mut commands: Commands,
    server: Res<NetServer>,
    ships: Query<(&NetEntity, Option<&Helm>), With<Ship>>,
    characters: Query<&Character, Without<Piloting>>,
) {
    let ask @ (Ask::Pilot | Ask::Ride) = *asked.action() else { return };
    let Some((ship, (id, helm))) = asked.target.and_then(|ship| Some((ship, ships.get(ship).ok()?))) else {
        return asked.refuse("name a ship to board");
    };
    let (scene, id) = (server.scene(), id.id());
    let distance = scene.pose(asked.request().body()).zip(scene.pose(id)).map(|(a, b)| a.position.distance(b.position));
    let command = match ask {
        _ if !characters.get(asked.body).is_ok_and(|character| character.mode != Mode::Dead) => {
            return asked.refuse("only a living character that flies no ship can board one");
        }
        _ if distance.is_none_or(|distance| distance > BOARDING_REACH_M) => {
            return asked.refuse("the ship is out of reach");
        }
        Ask::Ride => CharacterCommand::Board(id),
        _ if helm.is_none_or(|helm| helm.is_taken) => return asked.refuse("the ship has a pilot"),
        _ => {
            take_helm(&mut commands, asked.body, ship, asked.client);
            CharacterCommand::Sit { parent: id, seat: SEAT }
        }
    };
    commands.command_body(asked.body, command);
    asked.accept();
}

fn leave(
    mut asked: On<Requested<Ask>>,
    mut commands: Commands,
    (server, entities, blocks): (Res<NetServer>, Res<NetEntities>, Res<Blocks>),
    characters: Query<&Character>,
    ships: Query<(), With<Ship>>,
) {
    let Ask::Leave = asked.action() else { return };
    let is_ship = |parent: &NetId| entities.get(*parent).is_some_and(|parent| ships.contains(parent));
    let ship = characters.get(asked.body).ok().and_then(|character| character.parent.0).filter(is_ship);
    match ship.and_then(|ship| server.scene().pose(ship)).map(|pose| map::landing_place(&pose, &blocks)) {
        None => asked.refuse("the character is not aboard a ship"),
        Some(None) => asked.refuse("land first"),
        Some(Some(ground)) => {
            commands.entity(asked.body).remove::<Piloting>();
            commands.command_body(asked.body, CharacterCommand::Leave);
            // A landed ship hovers, so without the teleport the character would take fall damage.
            commands.command_body(asked.body, CharacterCommand::Teleport(ground));
            asked.accept();
        }
    }
}
