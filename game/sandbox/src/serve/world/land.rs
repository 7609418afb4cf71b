//! The voxel world: what is loaded, and who is sent what.

use bevy_app::{App, PreUpdate};
use bevy_ecs::prelude::*;
use tradelane_bevy::{NetServer, NetSystems, Owner, ServerMessage};
use tradelane_kit::glam::DVec3;
use tradelane_voxel::{BlockPos, ChunkPos, Hills, ServerWorld};

use super::players::Whereabouts;
use super::towns::Towns;
use crate::rules::blocks::KINDS;
use crate::rules::town::Town;

/// From a town's centre, the corners of the land that its parked ships, and any creatures and props, are on.
const TOWN: [DVec3; 2] = [DVec3::new(-64.0, -32.0, -64.0), DVec3::new(63.0, 31.0, 63.0)];

pub fn generator(seed: u64) -> Hills {
    Hills::new(KINDS.hills, seed).with_clearings(Town::RADIUS_M, Town::SPACING_M)
}

pub fn plugin(app: &mut App) {
    app.add_systems(PreUpdate, listen.after(NetSystems::Receive));
}

fn listen(mut notices: MessageReader<ServerMessage>, mut world: ResMut<ServerWorld>) {
    notices.read().for_each(|ServerMessage(notice)| _ = world.notice(notice));
}

pub fn stream(
    (mut server, mut world): (ResMut<NetServer>, ResMut<ServerWorld>),
    towns: Res<Towns>,
    players: Query<(&Whereabouts, &Owner)>,
) {
    players.iter().for_each(|(at, &Owner(player))| world.set_focus(player, at.feet, at.velocity));
    for town in towns.alive() {
        let [least, most] = TOWN.map(|corner| BlockPos::containing(town.centre() + corner).chunk());
        ChunkPos::between(least, most).for_each(|chunk| _ = world.keep_loaded(chunk));
    }
    world.update(&mut server);
}
