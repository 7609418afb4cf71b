//! The game on the server, as a headless Bevy app.

mod admin;
mod audit;
mod boarding;
mod chat;
mod chests;
mod combat;
mod creatures;
mod effects;
mod fleet;
mod hangar;
mod health;
mod host_requests;
mod inventory;
mod land;
mod lift;
mod migrations;
mod persistence;
mod player_record;
mod players;
mod props;
mod ship_record;
mod spawning;
mod stations;
#[cfg(test)]
mod tests;
mod towns;
mod wielding;

use std::time::Duration;

use anyhow::{Result, bail};
pub use audit::Audit;
use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::SingleThreadedExecutor;
use bevy_time::TimePlugin;
pub use chat::{ChatLog, run_line};
pub use host_requests::{HostRequests, SaveOutcome, SaveRequest};
pub use persistence::{FORMAT, snapshot};
use serde::{Deserialize, Serialize};
use tradelane::{Server, ServerConfig, Visibility};
use tradelane_bevy::{NetServer, NetSystems, NetTick, NetVisibility, PlayerSettings, ReplicateApp, TradelanePlugin};
use tradelane_kit::{
    Armour, Bolt, Bumped, Carried, Character, Deck, Died, Fire, Fixture, Gait, Gate, Handling, Health, Held, KeyLogin,
    Landed, Loot, PickUp, Prop, PropShape, Select, Ship, Station, Toss, Transfer, Typed, WordList,
};
use tradelane_store::Records;
use tradelane_voxel::{BlockEntity, ServerWorld, WorldConfig};

use crate::rules::blocks::KINDS;
use crate::rules::effects::{Burst, WatchRewinds};
use crate::rules::items::{Bag, Item, Wield};
use crate::rules::{self, Ask, Helm, Model, Nameplate, map};

fn seen_within(range: f64) -> NetVisibility {
    NetVisibility(Visibility::Within { range })
}

/// The gameplay settings that a host can choose.
#[derive(Resource, Serialize, Deserialize, Clone, Copy, Debug, PartialEq)]
pub struct Rules {
    pub pvp: bool,
    pub linger: Duration,
    pub loot_lifetime: Duration,
    pub town_size: u16,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            pvp: true,
            linger: PlayerSettings::default().linger,
            loot_lifetime: Duration::from_secs(600),
            town_size: 16,
        }
    }
}

#[derive(Default)]
pub struct Setup {
    pub server: ServerConfig,
    pub world: WorldConfig,
    /// The seed of a new world. For a saved world, any seed given here must match the save's.
    pub seed: Option<u64>,
    pub gait: Gait,
    pub rules: Rules,
    pub words: WordList,
}

/// Builds the game from a save's records, which may be empty. The caller must run the jobs that the app's
/// [`ServerWorld`] hands out.
pub fn build(setup: Setup, records: &Records) -> Result<App> {
    let seed = match (setup.seed, persistence::header(records)?.map(|header| header.seed)) {
        (Some(asked), Some(saved)) if asked != saved => bail!("this world was made with the seed {saved}, not {asked}"),
        (asked, saved) => saved.or(asked).unwrap_or_default(),
    };
    let (gait, handling) = (setup.gait, Handling::default());
    let mut server = Server::new(rules::protocol(), setup.server)?;
    server.set_settings(&gait)?;
    server.set_settings(&handling)?;
    let world = ServerWorld::new(&mut server, KINDS.types.clone(), land::generator(seed), setup.world)?;
    let gate = Gate::install(&mut server, persistence::roster(records)?, KeyLogin);

    let (mut app, blocks) = (App::new(), world.blocks().clone());
    app.add_plugins((TimePlugin, TradelanePlugin { protocol: rules::protocol() }));
    app.predict::<Character>(map::surroundings(&blocks, gait)).predict::<Ship>(map::space(&blocks, handling));
    app.predict::<Bolt>(()).add_plugins((register, schedule));
    chat::install(&mut app, gate.clone(), setup.words)?;

    // The Bevy binding adds its own types to the protocol.
    server.extend_protocol(app.protocol())?;
    app.insert_resource(NetServer::new(server)).insert_resource(world).insert_resource(blocks).insert_resource(gate);
    app.insert_resource(persistence::Seed(seed)).insert_resource(setup.rules);
    app.world_mut().resource_mut::<PlayerSettings>().linger = setup.rules.linger;
    app.insert_resource(towns::Towns::new(setup.rules.town_size));
    // In a program with a renderer, Bevy would run the systems on its shared threads: in no fixed order, and behind
    // slow frames.
    for (_, schedule) in app.world_mut().resource_mut::<Schedules>().iter_mut() {
        schedule.set_executor(SingleThreadedExecutor::new());
    }
    persistence::restore(app.world_mut(), records)?;
    Ok(app)
}

fn register(app: &mut App) {
    app.posed::<Character>().posed::<Ship>().posed::<Bolt>().posed::<Fixture>().posed::<Prop>();
    app.replicate::<Armour>().replicate::<Deck>().replicate::<Helm>().replicate::<Model>().replicate::<PropShape>();
    app.replicate::<Station>().replicate::<BlockEntity>().replicate::<Health>().replicate::<Held<Item>>();
    app.replicate::<Nameplate>().replicate::<Burst>().client_event::<WatchRewinds>();
    app.replicate_ordered::<Carried<Bag>>().replicate_ordered::<Bag>().replicate_ordered::<Loot<Item>>();
    app.delayed_server_event::<Bumped>()
        .delayed_server_event::<Landed>()
        .server_event::<Died>()
        .client_event::<Typed>();
    app.action::<Ask>().action::<Fire>().action::<Wield>().action::<Transfer<Item>>().action::<Select<Item>>();
    app.action::<PickUp<Bag>>().action::<Toss<Bag>>();
}

fn schedule(app: &mut App) {
    app.add_plugins((players::plugin, inventory::plugin, chests::plugin, wielding::plugin, health::plugin));
    app.add_plugins((boarding::plugin, stations::plugin, combat::plugin, fleet::plugin));
    app.add_plugins((creatures::plugin, lift::plugin, props::plugin, land::plugin, effects::plugin));

    let arrivals = (spawning::spawn_characters, hangar::spawn_due);
    let drivers = (creatures::stroll, creatures::patrol, creatures::aim_turrets, fleet::fly_autopilots);
    let before = (arrivals.chain(), drivers.chain());
    let space = (
        combat::resolve_bolt_hits,
        combat::recharge,
        combat::wreck,
        lift::run,
        lift::take_aboard,
        props::step,
        fleet::refill_and_scrap,
    );
    let players = (
        players::update_locations,
        health::heal,
        inventory::update_held_items,
        inventory::update_loot,
        chat::send_command_lists,
    );
    let land = (towns::count_players, chests::build_markets, land::stream, chests::break_and_close);
    let after = (space.chain(), players.chain(), land.chain()).chain();
    app.add_systems(NetTick, (before.chain().before(NetSystems::Step), after.after(NetSystems::Step)));
}
