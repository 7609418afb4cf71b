//! The voxel terrain: which chunks stay loaded, and streaming chunks to players.

use bevy_app::{App, PreUpdate};
use bevy_ecs::prelude::*;
use tradelane_bevy::{NetServer, NetSystems, Owner, ServerMessage};
use tradelane_kit::glam::DVec3;
use tradelane_voxel::{BlockPos, ChunkPos, ServerWorld};

use super::players::Location;
use super::towns::Towns;

/// The corners, relative to a town's centre, of the land that stays loaded under its parked ships, creatures and props.
const TOWN: [DVec3; 2] = [DVec3::new(-64.0, -32.0, -64.0), DVec3::new(63.0, 31.0, 63.0)];

pub fn plugin(app: &mut App) {
    app.add_systems(PreUpdate, forward_notices.after(NetSystems::Receive));
}

fn forward_notices(mut notices: MessageReader<ServerMessage>, mut world: ResMut<ServerWorld>) {
    notices.read().for_each(|ServerMessage(notice)| _ = world.notice(notice));
}

pub fn stream(
    (mut server, mut world): (ResMut<NetServer>, ResMut<ServerWorld>),
    towns: Res<Towns>,
    players: Query<(&Location, &Owner)>,
) {
    players.iter().for_each(|(at, &Owner(player))| world.set_focus(player, at.feet, at.velocity));
    for town in towns.active() {
        let [least, most] = TOWN.map(|corner| BlockPos::containing(town.centre() + corner).chunk());
        ChunkPos::between(least, most).for_each(|chunk| _ = world.keep_loaded(chunk));
    }
    world.update(&mut server);
}
