//! The game on the server, as a headless Bevy app.

mod admin;
mod archive;
mod arrival;
mod audit;
mod belongings;
mod boarding;
mod chests;
mod combat;
mod creatures;
mod fleet;
mod hangar;
mod kept;
mod kept_ship;
mod land;
mod life;
mod lift;
mod migrations;
mod orders;
mod players;
mod props;
mod shows;
mod stations;
mod talk;
#[cfg(test)]
mod tests;
mod towns;
mod wielding;

use std::time::Duration;

use anyhow::{Result, bail};
pub use archive::{FORMAT, snapshot};
pub use audit::Audit;
use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::SingleThreadedExecutor;
use bevy_time::TimePlugin;
pub use orders::{Orders, SaveOutcome, SaveRequest};
use serde::{Deserialize, Serialize};
pub use talk::{Overheard, run_line};
use tradelane::{Server, ServerConfig, Visibility};
use tradelane_bevy::{NetServer, NetSystems, NetTick, NetVisibility, ReplicateApp, TradelanePlugin};
use tradelane_kit::{
    Armour, Bolt, Bumped, Carried, Character, Deck, Died, Fire, Fixture, Gait, Gate, Handling, Health, Held, KeyLogin,
    Landed, Loot, PickUp, Presence, Prop, PropShape, Select, Ship, Station, Toss, Transfer, Typed, WordList,
};
use tradelane_store::Records;
use tradelane_voxel::{BlockEntity, ServerWorld, WorldConfig};

use crate::rules::blocks::KINDS;
use crate::rules::items::{Bag, Item, Wield};
use crate::rules::shows::{Burst, WatchRewinds};
use crate::rules::{self, Ask, Helm, Model, Nameplate, map};

fn seen_within(range: f64) -> NetVisibility {
    NetVisibility(Visibility::Within { range })
}

/// What a host can choose of the game.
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
            linger: Presence::<()>::default().linger,
            loot_lifetime: Duration::from_secs(600),
            town_size: 16,
        }
    }
}

#[derive(Default)]
pub struct Setup {
    pub server: ServerConfig,
    pub world: WorldConfig,
    /// A save has its own.
    pub seed: Option<u64>,
    pub gait: Gait,
    pub rules: Rules,
    pub words: WordList,
}

/// From a save's records, which may be none. The app's [`ServerWorld`] hands out jobs, which are its caller's to run.
pub fn build(setup: Setup, records: &Records) -> Result<App> {
    let seed = match (setup.seed, archive::header(records)?.map(|header| header.seed)) {
        (Some(asked), Some(saved)) if asked != saved => bail!("this world was made with the seed {saved}, not {asked}"),
        (asked, saved) => saved.or(asked).unwrap_or_default(),
    };
    let (gait, handling) = (setup.gait, Handling::default());
    let mut server = Server::new(rules::protocol(), setup.server)?;
    server.set_settings(&gait)?;
    server.set_settings(&handling)?;
    let world = ServerWorld::new(&mut server, KINDS.types.clone(), land::generator(seed), setup.world)?;
    let (gate, mut presence) = (Gate::install(&mut server, archive::roster(records)?, KeyLogin), Presence::default());
    presence.linger = setup.rules.linger;

    let (mut app, blocks) = (App::new(), world.blocks().clone());
    app.add_plugins((TimePlugin, TradelanePlugin { protocol: rules::protocol() }));
    app.predict::<Character>(map::surroundings(&blocks, gait)).predict::<Ship>(map::space(&blocks, handling));
    app.predict::<Bolt>(()).add_plugins((register, schedule));
    talk::install(&mut app, gate.clone(), setup.words)?;

    // The binding has types of its own.
    server.extend_protocol(app.protocol())?;
    app.insert_resource(NetServer::new(server)).insert_resource(world).insert_resource(blocks).insert_resource(gate);
    app.insert_resource(players::Avatars(presence)).insert_resource(archive::Seed(seed)).insert_resource(setup.rules);
    app.insert_resource(towns::Towns::new(setup.rules.town_size));
    // In a program with a renderer, Bevy would run these on its shared threads: in no fixed order, and behind slow frames.
    for (_, schedule) in app.world_mut().resource_mut::<Schedules>().iter_mut() {
        schedule.set_executor(SingleThreadedExecutor::new());
    }
    archive::restore(app.world_mut(), records)?;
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
    app.add_plugins((players::plugin, belongings::plugin, chests::plugin, wielding::plugin, life::plugin));
    app.add_plugins((boarding::plugin, stations::plugin, combat::plugin, fleet::plugin));
    app.add_plugins((creatures::plugin, lift::plugin, props::plugin, land::plugin, shows::plugin));

    let arrivals = (arrival::give_bodies, hangar::bring_out);
    let drivers = (creatures::stroll, creatures::patrol, creatures::aim_turrets, fleet::fly_autopilots);
    let before = (arrivals.chain(), drivers.chain());
    let space =
        (combat::strike, combat::recharge, combat::wreck, lift::run, lift::take_aboard, props::step, fleet::tend);
    let players = (players::locate, life::heal, belongings::show_held, belongings::tend_loot, talk::list_commands);
    let land = (towns::count_people, chests::build_markets, land::stream, chests::tend);
    let after = (space.chain(), players.chain(), land.chain()).chain();
    app.add_systems(NetTick, (before.chain().before(NetSystems::Step), after.after(NetSystems::Step)));
}
