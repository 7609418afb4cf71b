//! The game on the server, as a headless Bevy app.

mod boarding;
mod combat;
mod creatures;
mod fleet;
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

use crate::rules::{self, Ask, Helm, Model, map};

fn seen_within(range: f64) -> NetVisibility {
    NetVisibility(Visibility::Within { range })
}

pub fn build(config: ServerConfig, gait: Gait, transport: impl Transport) -> Result<App> {
    let (mut app, handling) = (App::new(), Handling::default());
    app.add_plugins((TimePlugin, TradelanePlugin { protocol: rules::protocol() }));
    app.predict::<Character>(map::surroundings(gait)).predict::<Ship>(map::space(handling)).predict::<Bolt>(());
    app.posed::<Character>().posed::<Ship>().posed::<Bolt>().posed::<Fixture>().posed::<Prop>();
    app.replicate::<Armour>().replicate::<Deck>().replicate::<Helm>().replicate::<Model>();
    app.replicate::<PropShape>()
        .replicate::<Station>()
        .delayed_server_event::<Bumped>()
        .action::<Ask>()
        .action::<Fire>();
    app.add_plugins((players::plugin, boarding::plugin, stations::plugin, combat::plugin));
    app.add_plugins((fleet::plugin, creatures::plugin, lift::plugin, props::plugin));

    let before =
        (players::give_bodies, creatures::stroll, creatures::patrol, creatures::aim_turrets, fleet::fly_autopilots);
    let after =
        (combat::strike, combat::recharge, combat::wreck, lift::run, lift::take_aboard, props::step, fleet::tend);
    app.add_systems(NetTick, (before.chain().before(NetSystems::Step), after.chain().after(NetSystems::Step)));

    let mut server = Server::new(app.protocol(), config)?;
    server.set_settings(&gait)?;
    server.set_settings(&handling)?;
    server.add_transport(transport);
    app.insert_resource(NetServer::new(server));
    Ok(app)
}
