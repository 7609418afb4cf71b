//! Spawning an avatar's character, once its client has loaded the ground there or its ship is in the world.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;
use tradelane_bevy::{NetEntity, Owner};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Character, Look, Mode};
use tradelane_voxel::{BlockPos, ServerWorld};

use super::boarding::{SEAT, take_helm};
use super::fleet::ShipNumber;
use super::hangar::{self, Hangar};
use super::player_record::{Aboard, Place};
use super::players::Location;
use super::towns::Towns;
use super::unburying::JustPlaced;
use crate::rules::Helm;
use crate::rules::town::is_in_square;

/// Marks an avatar that has no [`Character`] yet. Meanwhile its [`Location`] decides which land its client is sent.
#[derive(Component, Clone, Copy)]
pub struct PendingSpawn(pub Place);

/// Queues an avatar to spawn at `place`, or in a town if `place` is on a ship that is gone.
pub fn begin(world: &mut World, avatar: Entity, place: Place) {
    let feet = match place {
        Place::Spawn | Place::Gate { .. } => None,
        Place::Afoot { feet, .. } => Some(feet.into()),
        Place::Aboard(Aboard { ship, .. }) => hangar::locate(world, ship),
    };
    let place = if feet.is_some() { place } else { Place::Spawn };
    let feet = feet.unwrap_or_else(|| world.resource_mut::<Towns>().place_for_newcomer());
    world.entity_mut(avatar).insert((PendingSpawn(place), Location { feet, velocity: DVec3::ZERO }));
}

fn standing(position: DVec3, yaw_deg: f32, is_ghost: bool) -> Character {
    let (look, mode) = (Look { yaw_deg, pitch_deg: 0.0 }, if is_ghost { Mode::Ghost } else { Mode::Walking });
    Character { position, look, mode, ..Default::default() }
}

pub fn spawn_characters(
    mut commands: Commands,
    (world, mut hangar): (Res<ServerWorld>, ResMut<Hangar>),
    ships: Query<(Entity, &ShipNumber, Option<&NetEntity>, Option<&Helm>)>,
    pending: Query<(Entity, &Owner, &PendingSpawn, &Location)>,
) {
    let mut helms_taken_now = BTreeSet::new();
    for (avatar, &Owner(player), &PendingSpawn(place), at) in &pending {
        let body = match place {
            Place::Aboard(Aboard { ship: number, is_pilot, feet, yaw_deg, is_ghost }) => {
                let Some((ship, _, id, helm)) = ships.iter().find(|&(_, &other, ..)| other == number) else {
                    if !hangar.ships.contains_key(&number) {
                        commands.queue(move |world: &mut World| begin(world, avatar, Place::Spawn));
                    } else if world.has_ground(player) {
                        hangar.queue_spawn(number);
                    }
                    continue;
                };
                // A ship that has only just been spawned has no id to attach a character to.
                let Some(parent) = id.map(|id| id.id().into()) else { continue };
                if is_pilot && helm.is_some_and(|helm| !helm.is_taken) && helms_taken_now.insert(number) {
                    take_helm(&mut commands, avatar, ship, player);
                    Character { parent, position: SEAT, mode: Mode::Seated, ..Default::default() }
                } else {
                    Character { parent, ..standing(feet.into(), yaw_deg, is_ghost) }
                }
            }
            _ if !world.has_ground(player) => continue,
            Place::Afoot { yaw_deg, is_ghost, .. } => standing(at.feet, yaw_deg, is_ghost),
            Place::Spawn | Place::Gate { .. } => standing(at.feet, 0.0, false),
        };
        commands.entity(avatar).remove::<PendingSpawn>().insert(body);
        // The square may have been built, or its outcrop have grown back, while the player was away.
        if matches!(place, Place::Afoot { .. }) && is_in_square(BlockPos::containing(at.feet)) {
            commands.entity(avatar).insert(JustPlaced(at.feet));
        }
    }
}
