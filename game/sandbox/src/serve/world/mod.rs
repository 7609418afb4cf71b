//! The game on the server, as a headless Bevy app.

mod boarding;
mod building;
mod combat;
mod creatures;
mod fleet;
mod land;
mod lift;
mod players;
mod props;
mod stations;
#[cfg(test)]
mod tests;

use anyhow::Result;
use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_time::TimePlugin;
use tradelane::{Server, ServerConfig, Transport, Visibility};
use tradelane_bevy::{NetServer, NetSystems, NetTick, NetVisibility, ReplicateApp, TradelanePlugin};
use tradelane_kit::{
    Armour, Bolt, Bumped, Character, Deck, Fire, Fixture, Gait, Handling, Prop, PropShape, Ship, Station,
};
use tradelane_voxel::{BlockEdit, BlockEntity, ServerWorld, WorldConfig};

use crate::rules::blocks::KINDS;
use crate::rules::{self, Ask, Helm, Model, map};

fn seen_within(range: f64) -> NetVisibility {
    NetVisibility(Visibility::Within { range })
}

#[derive(Default)]
pub struct Setup {
    pub server: ServerConfig,
    pub world: WorldConfig,
    pub seed: u64,
    pub gait: Gait,
}

/// The app's [`ServerWorld`] hands out jobs, which are its caller's to run.
pub fn build(setup: Setup, transport: impl Transport) -> Result<App> {
    let (gait, handling) = (setup.gait, Handling::default());
    let mut server = Server::new(rules::protocol(), setup.server)?;
    server.set_settings(&gait)?;
    server.set_settings(&handling)?;
    server.add_transport(transport);
    let world = ServerWorld::new(&mut server, KINDS.types.clone(), land::generator(setup.seed), setup.world)?;

    let (mut app, blocks) = (App::new(), world.blocks().clone());
    app.add_plugins((TimePlugin, TradelanePlugin { protocol: rules::protocol() }));
    app.predict::<Character>(map::surroundings(&blocks, gait)).predict::<Ship>(map::space(&blocks, handling));
    app.predict::<Bolt>(()).replicate::<BlockEntity>().action::<BlockEdit>();
    app.posed::<Character>().posed::<Ship>().posed::<Bolt>().posed::<Fixture>().posed::<Prop>();
    app.replicate::<Armour>().replicate::<Deck>().replicate::<Helm>().replicate::<Model>();
    app.replicate::<PropShape>()
        .replicate::<Station>()
        .delayed_server_event::<Bumped>()
        .action::<Ask>()
        .action::<Fire>();
    app.add_plugins((players::plugin, boarding::plugin, stations::plugin, combat::plugin));
    app.add_plugins((fleet::plugin, creatures::plugin, lift::plugin, props::plugin, land::plugin, building::plugin));

    let before =
        (players::give_bodies, creatures::stroll, creatures::patrol, creatures::aim_turrets, fleet::fly_autopilots);
    let after =
        (combat::strike, combat::recharge, combat::wreck, lift::run, lift::take_aboard, props::step, fleet::tend);
    let last = (land::stream, building::clear_dug_chests);
    app.add_systems(
        NetTick,
        (before.chain().before(NetSystems::Step), (after.chain(), last.chain()).chain().after(NetSystems::Step)),
    );

    // The binding has types of its own.
    server.extend_protocol(app.protocol())?;
    app.insert_resource(NetServer::new(server)).insert_resource(world).insert_resource(blocks);
    Ok(app)
}
