//! Getting in and out of ships, which the server decides.

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::ClientId;
use tradelane_bevy::{BodyCommands, NetEntities, NetEntity, NetServer, Owner, Requested};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Character, CharacterCommand, Flight, Mode, Ship};
use tradelane_voxel::Blocks;

use super::fleet::{Autopilot, ShipNumber};
use super::ownership::OwnShip;
use crate::rules::{Ask, BOARDING_REACH_M, Helm, Nameplate, map};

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
    (server, blocks): (Res<NetServer>, Res<Blocks>),
    ships: Query<(&NetEntity, &ShipNumber, Option<&Helm>, Option<&Nameplate>)>,
    characters: Query<&Character, Without<Piloting>>,
    own_ships: Query<&OwnShip>,
) {
    let ask @ (Ask::Pilot | Ask::Ride) = *asked.action() else { return };
    let Some((ship, (id, &number, helm, owner))) = asked.target.and_then(|ship| Some((ship, ships.get(ship).ok()?)))
    else {
        return asked.refuse("name a ship to board");
    };
    let (scene, id) = (server.scene(), id.id());
    let distance = scene.pose(asked.request().body()).zip(scene.pose(id)).map(|(a, b)| a.position.distance(b.position));
    let is_own = own_ships.get(asked.body).is_ok_and(|own| own.0 == number);
    // A passenger who cannot get out may fly anyone's ship.
    let is_stranded = characters.get(asked.body).is_ok_and(|character| character.parent.0 == Some(id))
        && scene.pose(id).is_some_and(|pose| map::landing_place(&pose, &blocks).is_none());
    let command = match ask {
        _ if !characters.get(asked.body).is_ok_and(|character| character.mode != Mode::Dead) => {
            return asked.refuse("only a living character that flies no ship can board one");
        }
        _ if distance.is_none_or(|distance| distance > BOARDING_REACH_M) => {
            return asked.refuse("the ship is out of reach");
        }
        Ask::Ride => CharacterCommand::Board(id),
        _ if helm.is_none_or(|helm| helm.is_taken) => return asked.refuse("the ship has a pilot"),
        _ if let Some(Nameplate(name)) = owner.filter(|_| !is_own && !is_stranded) => {
            return asked.refuse(format!("that ship is {name}'s"));
        }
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
    ships: Query<&Ship>,
) {
    let Ask::Leave = asked.action() else { return };
    let parent = characters.get(asked.body).ok().and_then(|character| character.parent.0);
    let Some(ship) = parent.and_then(|parent| ships.get(entities.get(parent)?).ok()) else {
        return asked.refuse("the character is not aboard a ship");
    };
    match (ship.flight, server.scene().in_world(&ship.pose).and_then(|pose| map::landing_place(&pose, &blocks))) {
        (Flight::InLane(_), _) => asked.refuse("nobody gets out in a lane"),
        (Flight::Docking(_) | Flight::Docked(_), _) => asked.refuse("nobody gets out at a station"),
        (_, None) if ship.pose.position.y > map::SPACE_FROM_M => asked.refuse("nobody gets out in space"),
        (_, None) => asked.refuse("land first"),
        (_, Some(ground)) => {
            commands.entity(asked.body).remove::<Piloting>();
            commands.command_body(asked.body, CharacterCommand::Leave);
            // A landed ship hovers, so without the teleport the character would take fall damage.
            commands.command_body(asked.body, CharacterCommand::Teleport(ground));
            asked.accept();
        }
    }
}
