//! Keeping a character that is put somewhere from being inside the land.

use bevy_ecs::prelude::*;
use tradelane_bevy::BodyCommands;
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Character, CharacterCommand, Mode};
use tradelane_voxel::{BlockPos, Blocks, Bounds};

use super::persistence::Seed;
use super::players::Location;
use crate::rules::map;

/// A character that is further than this from where it was put has moved on, or been moved again.
const STILL_THERE_M: f64 = 4.0;
/// Feet that rest on a block do not count as inside it.
const MARGIN_M: f64 = 0.01;

/// On a character, where it has just been put. The land there may not be loaded yet.
#[derive(Component)]
pub struct JustPlaced(pub DVec3);

/// `None` if the land is not loaded.
fn is_buried(body: Bounds, blocks: &Blocks) -> Option<bool> {
    let [least, most] = body.corners();
    BlockPos::between(least, most).try_fold(false, |is_buried, at| {
        let material = blocks.types().material(blocks.get(at)?);
        let overlaps = material.shape.iter().any(|part| part.moved(at.bounds().min).overlaps(body));
        Some(is_buried || (material.is_solid() && overlaps))
    })
}

/// Moves a buried character up to the generated surface, and from there a block a tick until it is free.
pub fn lift_buried(
    mut commands: Commands,
    (blocks, seed): (Res<Blocks>, Res<Seed>),
    mut placed: Query<(Entity, &Character, &Location, &mut JustPlaced)>,
) {
    for (entity, character, at, mut place) in &mut placed {
        let is_there = character.mode == Mode::Walking && at.feet.distance(place.0) < STILL_THERE_M;
        match is_buried(character.figure().bounds(place.0).grown(-MARGIN_M), &blocks) {
            None if is_there => {}
            Some(true) if is_there => {
                let surface = map::generator(seed.0).surface(BlockPos::containing(place.0));
                place.0.y = f64::from(surface.y).max(place.0.y.floor() + 1.0);
                commands.command_body(entity, CharacterCommand::Teleport(place.0));
            }
            _ => _ = commands.entity(entity).remove::<JustPlaced>(),
        }
    }
}
