//! The commands that act on this game's world.

use bevy_ecs::prelude::{Entity, Mut, World};
use clap::Parser;
use clap::builder::PossibleValuesParser;
use tradelane_bevy::{BodyCommands, NetServer};
use tradelane_host::{Commands, Hosted};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Carried, Cause, Character, CharacterCommand, Health, Mode, NameTaken, Permission, Reply};

use super::boarding::Piloting;
use super::health::ApplyDamage;
use super::inventory::{Dropped, Ledger, item_names};
use super::players::avatar_of;
use super::unburying::JustPlaced;
use super::{Sandbox, jump_gate};
use crate::rules::items::Bag;
use crate::rules::map::{DAY, hour_at};

const FURTHEST_M: f64 = 1e9;
const NAMED_HOURS: [(&str, f64); 6] =
    [("dawn", 6.0), ("day", 9.0), ("noon", 12.0), ("dusk", 18.0), ("night", 21.0), ("midnight", 0.0)];

/// Moves a player's character to a place, or on top of it if that is solid
#[derive(Parser)]
#[command(name = "teleport")]
struct Teleport {
    player: String,
    #[arg(value_parser = coordinate)]
    x: f64,
    #[arg(value_parser = coordinate)]
    y: f64,
    #[arg(value_parser = coordinate)]
    z: f64,
}

/// Has a player, or you, fly through everything, or walk again
#[derive(Parser)]
#[command(name = "ghost")]
struct Ghost {
    player: Option<String>,
}

/// Makes items in a player's inventory
#[derive(Parser)]
#[command(name = "give")]
struct Give {
    player: String,
    #[arg(value_parser = PossibleValuesParser::new(item_names()))]
    item: String,
    #[arg(default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=4096))]
    count: u16,
}

/// Sends a player to another star system. One who is not flying its own ship loses that, and arrives in a town
#[derive(Parser)]
#[command(name = "jump")]
struct Jump {
    player: String,
    system: String,
}

/// Ends your life where you are, as when you are stuck
#[derive(Parser)]
#[command(name = "die")]
struct Die;

/// Moves the world's clock on to an hour from 0 to 24, or to dawn, day, noon, dusk, night or midnight
#[derive(Parser)]
#[command(name = "time")]
struct Time {
    #[arg(value_parser = hour)]
    hour: f64,
}

fn coordinate(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|metres: &f64| metres.abs() <= FURTHEST_M).ok_or("it is not a number within a billion")
}

fn hour(text: &str) -> Result<f64, &'static str> {
    let named = NAMED_HOURS.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|&(_, hour)| hour);
    let hour = named.or(text.parse().ok().filter(|hour| (0.0..=24.0).contains(hour)));
    hour.ok_or("give a number from 0 to 24, or dawn, day, noon, dusk, night or midnight")
}

pub fn add_to(commands: &mut Commands<Sandbox>) -> Result<(), NameTaken> {
    commands.add(Permission("teleport"), |game, _, Teleport { player, x, y, z }| {
        let (body, _) = living_character(game, &player)?;
        command_character(game.world_mut(), body, CharacterCommand::Teleport(DVec3::new(x, y, z)));
        game.world_mut().entity_mut(body).insert(JustPlaced(DVec3::new(x, y, z)));
        Ok(format!("{player} goes to {x} {y} {z}"))
    })?;
    commands.add(Permission("ghost"), |game, caller, Ghost { player }| {
        let name = player.or(caller.player.map(|_| caller.name.clone())).ok_or("name a player")?;
        let (body, mode) = living_character(game, &name)?;
        let (mode, outcome) = if mode == Mode::Ghost { (Mode::Walking, "walks") } else { (Mode::Ghost, "is a ghost") };
        command_character(game.world_mut(), body, CharacterCommand::Leave);
        command_character(game.world_mut(), body, CharacterCommand::SetMode(mode));
        Ok(format!("{name} {outcome}"))
    })?;
    commands.add(Permission("give"), |game, _, arguments| give(game, arguments))?;
    commands.add(Permission("teleport"), |game, _, Jump { player, system }| {
        let (body, _) = living_character(game, &player)?;
        jump_gate::send(game.world_mut(), body, &system).map(|()| format!("{player} goes to {system}"))
    })?;
    commands.add(Permission::ANYONE, |game, caller, Die| {
        let ((entity, _), world) = (living_character(game, &caller.name)?, game.world_mut());
        world.trigger(ApplyDamage { entity, damage: Health::FULL, cause: Cause::Other("gave up".into()), by: None });
        world.flush();
        Ok(String::new())
    })?;
    commands.add(Permission("time"), |game, _, Time { hour }| skip_to(game.world_mut(), hour))
}

fn living_character(game: &mut Hosted<Sandbox>, name: &str) -> Result<(Entity, Mode), String> {
    let (player, world) = (game.player_named(name)?, game.world());
    let found = avatar_of(world, player).and_then(|body| Some((body, world.get::<Character>(body)?.mode)));
    found.filter(|&(_, mode)| mode != Mode::Dead).ok_or_else(|| format!("{name} is dead, or has not spawned yet"))
}

/// Sends a command to a character, which stops piloting any ship.
fn command_character(world: &mut World, body: Entity, command: CharacterCommand) {
    world.entity_mut(body).remove::<Piloting>();
    world.commands().command_body(body, command);
    world.flush();
}

fn skip_to(world: &mut World, hour: f64) -> Reply {
    let mut server = world.resource_mut::<NetServer>();
    let now = server.clocks().world;
    let skipped = DAY.mul_f64((hour - hour_at(now)).rem_euclid(24.0) / 24.0);
    server.set_world_clock(now + skipped, 1.0).map_err(|error| error.to_string())?;
    // Skipping time does not age dropped loot.
    world.query::<&mut Dropped>().iter_mut(world).for_each(|mut dropped| dropped.since += skipped);
    Ok(format!("The time is {:02}:{:02}", hour as u8 % 24, (hour.fract() * 60.0) as u8))
}

fn give(game: &mut Hosted<Sandbox>, Give { player, item, count }: Give) -> Reply {
    let (body, _) = living_character(game, &player)?;
    let given = game.world_mut().resource_scope(|world, mut ledger: Mut<Ledger>| {
        world.get_mut::<Carried<Bag>>(body).map_or(0, |mut bag| ledger.give(&mut bag.0, &item, count))
    });
    if given == count {
        Ok(format!("Gave {player} {count} {item}"))
    } else {
        Err(format!("{player} had room for only {given}"))
    }
}
