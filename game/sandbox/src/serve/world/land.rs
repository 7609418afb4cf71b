//! The voxel world: what is loaded, and who is sent what.

use bevy_app::{App, PreUpdate};
use bevy_ecs::prelude::*;
use tradelane_bevy::{NetServer, NetSystems, Owner, ServerMessage};
use tradelane_voxel::{ChunkPos, Hills, ServerWorld};

use super::players::Whereabouts;
use crate::rules::blocks::KINDS;

/// The level ground around the spawn.
const CLEARING_M: f64 = 75.0;
/// The corners of the land that the spawn's creatures, props and parked ships are on.
const SPAWN: [ChunkPos; 2] = [ChunkPos::new(-2, -1, -2), ChunkPos::new(1, 0, 1)];

pub fn generator(seed: u64) -> Hills {
    Hills::new(KINDS.hills, seed).with_clearing(CLEARING_M)
}

pub fn plugin(app: &mut App) {
    app.add_systems(PreUpdate, listen.after(NetSystems::Receive));
}

fn listen(mut notices: MessageReader<ServerMessage>, mut world: ResMut<ServerWorld>) {
    notices.read().for_each(|ServerMessage(notice)| _ = world.notice(notice));
}

pub fn stream(mut server: ResMut<NetServer>, mut world: ResMut<ServerWorld>, players: Query<(&Whereabouts, &Owner)>) {
    players.iter().for_each(|(at, &Owner(player))| world.set_focus(player, at.feet, at.velocity));
    ChunkPos::between(SPAWN[0], SPAWN[1]).for_each(|chunk| _ = world.keep_loaded(chunk));
    world.update(&mut server);
}
