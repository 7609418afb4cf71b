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
mod game;
mod hangar;
mod health;
mod inventory;
mod jump_gate;
mod land;
mod lift;
mod markets;
mod migrations;
mod offline_players;
mod ownership;
mod persistence;
mod player_record;
mod players;
mod props;
mod settings;
mod ship_record;
mod spawning;
mod squares;
mod stations;
#[cfg(test)]
mod tests;
mod towns;
mod unburying;
mod wielding;
mod wrecks;

use anyhow::{Result, bail};
pub use audit::Audit;
use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::SingleThreadedExecutor;
use bevy_time::{Fixed, Time, TimePlugin};
pub use game::Sandbox;
pub use persistence::FORMAT;
pub use settings::Rules;
use tradelane::Visibility;
use tradelane_bevy::{NetServer, NetSystems, NetTick, NetVisibility, PlayerSettings, ReplicateApp, TradelanePlugin};
use tradelane_host::Start;
use tradelane_kit::{
    Armour, Bolt, Bumped, Carried, Character, CharacterInput, Deck, Died, Fire, Fixture, Handling, Health, Held,
    Landed, Loot, PickUp, Prop, PropShape, Select, Ship, ShipInput, Station, Toss, Transfer,
};
use tradelane_voxel::{BlockEntity, Blocks, ServerWorld, WorldConfig};

use crate::rules::blocks::KINDS;
use crate::rules::effects::{Burst, WatchRewinds};
use crate::rules::items::{Bag, Item, Wield};
use crate::rules::market::Market;
use crate::rules::trade::{Account, MoveCargo, Trade};
use crate::rules::{self, Ask, Helm, Model, Nameplate, ShipBeacon, map, star_system};

fn seen_within(range: f64) -> NetVisibility {
    NetVisibility(Visibility::Within { range })
}

/// Builds the game from a save, which may be empty. The caller must run the jobs that the app's [`ServerWorld`] hands out.
fn build(start: &Start<Rules>) -> Result<App> {
    let (rules, handling) = (start.settings, Handling::default());
    let seed = match (rules.seed, persistence::header(start.records)?.map(|header| header.seed)) {
        (Some(asked), Some(saved)) if asked != saved => bail!("this world was made with the seed {saved}, not {asked}"),
        (asked, saved) => saved.or(asked).unwrap_or(star_system::seed_of(start.host.world())),
    };
    let mut app = App::new();
    app.add_plugins((TimePlugin, TradelanePlugin { protocol: rules::protocol() }, register, schedule));
    app.insert_resource(Time::<Fixed>::from_duration(start.config.tick_rate.interval()));
    tradelane_host::bevy::start(&mut app, start)?;

    let (server, config) =
        (tradelane_host::bevy::server(&mut app), WorldConfig { max_distance: rules.max_view, ..Default::default() });
    server.set_settings(&rules.gait)?;
    server.set_settings(&handling)?;
    server.set_settings(&map::LandSeed(seed))?;
    let world = ServerWorld::new(server, KINDS.types.clone(), map::generator(seed), config)?;
    let blocks: Blocks = world.blocks().clone();
    app.predict::<Character>(map::surroundings(&blocks, rules.gait))
        .predict::<Ship>(map::space(&blocks, handling))
        .predict::<Bolt>(());
    let protocol = app.protocol();
    app.world_mut().resource_mut::<NetServer>().extend_protocol(protocol)?;

    app.insert_resource(world).insert_resource(blocks).insert_resource(persistence::Seed(seed)).insert_resource(rules);
    app.insert_resource(towns::Towns::new(rules.town_size));
    app.world_mut().resource_mut::<PlayerSettings>().linger = rules.linger;
    // In a program with a renderer, Bevy would run the systems on its shared threads: in no fixed order, and behind
    // slow frames.
    for (_, schedule) in app.world_mut().resource_mut::<Schedules>().iter_mut() {
        schedule.set_executor(SingleThreadedExecutor::new());
    }
    persistence::restore(app.world_mut(), start.records, start.saved.clone())?;
    Ok(app)
}

fn register(app: &mut App) {
    app.input::<CharacterInput>().input::<ShipInput>();
    app.posed::<Character>().posed::<Ship>().posed::<Bolt>().posed::<Fixture>().posed::<Prop>();
    app.replicate::<Armour>().replicate::<Deck>().replicate::<Helm>().replicate::<Model>().replicate::<PropShape>();
    app.replicate::<Station>().replicate::<BlockEntity>().replicate::<Health>().replicate::<Held<Item>>();
    app.replicate::<Nameplate>().replicate::<Burst>().client_event::<WatchRewinds>();
    app.replicate_ordered::<Carried<Bag>>().replicate_ordered::<Bag>().replicate_ordered::<Loot<Item>>();
    app.delayed_server_event::<Bumped>().delayed_server_event::<Landed>().server_event::<Died>();
    app.action::<Ask>().action::<Fire>().action::<Wield>().action::<Transfer<Item>>().action::<Select<Item>>();
    app.action::<PickUp<Bag>>().action::<Toss<Bag>>().action::<Trade>().action::<MoveCargo>();
    app.replicate_ordered::<Account>().replicate_ordered::<Market>().replicate::<ShipBeacon>();
}

fn schedule(app: &mut App) {
    app.add_plugins((players::plugin, inventory::plugin, chests::plugin, wielding::plugin, health::plugin));
    app.add_plugins((
        boarding::plugin,
        stations::plugin,
        combat::plugin,
        fleet::plugin,
        ownership::plugin,
        markets::plugin,
    ));
    app.add_plugins((creatures::plugin, lift::plugin, props::plugin, land::plugin, effects::plugin, jump_gate::plugin));

    let arrivals = (jump_gate::link, spawning::spawn_characters, hangar::spawn_due);
    let drivers = (creatures::stroll, creatures::patrol, creatures::aim_turrets, fleet::fly_autopilots);
    let before = (arrivals.chain(), drivers.chain());
    let space = (
        combat::resolve_bolt_hits,
        combat::recharge,
        wrecks::wreck,
        lift::run,
        lift::take_aboard,
        props::step,
        ownership::follow_own_ships,
        fleet::refill_and_scrap,
    );
    let players = (players::update_locations, health::heal, inventory::update_held_items, inventory::update_loot);
    let towns = (towns::count_players, squares::build, squares::regrow_outcrops, markets::open, markets::restock);
    let land = (chests::build_in_towns, unburying::lift_buried, land::stream, chests::break_and_close);
    let after = (space.chain(), players.chain(), towns.chain(), land.chain()).chain();
    app.add_systems(NetTick, (before.chain().before(NetSystems::Step), after.after(NetSystems::Step)));
}
