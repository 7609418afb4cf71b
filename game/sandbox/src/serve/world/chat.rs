//! Chat and commands, from players and from the console.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::{ClientId, To};
use tradelane_bevy::{FromClient, NetServer};
use tradelane_kit::{Caller, Chat, ChatLine, CommandSet, Gate, Host, Typed, Voice, WordList};

use super::admin;
use super::host_requests::{HostRequests, reply_after_save};
use super::players::{Location, avatar_of};

/// How often players' permissions are checked, to send new command lists.
const LISTING_TICKS: u64 = 15;

/// Public chat, deaths and operators' commands, queued for the console.
#[derive(Resource, Default)]
pub struct ChatLog(pub Vec<ChatLine>);

#[derive(Resource)]
pub struct CommandRegistry {
    commands: CommandSet<World>,
    host: Host<World>,
    /// The permissions that each player had when last sent a list of commands.
    listed_permissions: BTreeMap<ClientId, BTreeSet<String>>,
}

pub fn install(app: &mut App, gate: Gate, words: WordList) -> Result<()> {
    let host = Host::<World> {
        gate,
        server: |world| &mut **world.resource_mut::<NetServer>().into_inner(),
        position: |world, player| Some(world.get::<Location>(avatar_of(world, player)?)?.feet),
        overhear: |world, message| world.resource_mut::<ChatLog>().0.push(message.clone()),
    };
    let mut commands = CommandSet::default();
    Chat::add_to(&mut commands, &host, words)?;
    host.add_saved_moderation(&mut commands, |world, caller, change| reply_after_save(world, caller, Some(change)))?;
    admin::add_to(&mut commands, &host)?;
    app.init_resource::<ChatLog>().init_resource::<HostRequests>().add_observer(on_typed);
    app.insert_resource(CommandRegistry { commands, host, listed_permissions: BTreeMap::new() });
    Ok(())
}

fn on_typed(typed: On<FromClient<Typed>>, mut commands: Commands) {
    let (player, line) = (typed.client, typed.event.clone());
    commands.queue(move |world: &mut World| {
        world.resource_scope(|world, registry: Mut<CommandRegistry>| {
            registry.commands.serve(&registry.host, world, player, &line)
        });
    });
}

/// Runs a line from the console.
pub fn run_line(world: &mut World, line: &str) -> ChatLine {
    world
        .resource_scope(|world, registry: Mut<CommandRegistry>| registry.commands.run(world, &Caller::console(), line))
        .into()
}

pub fn broadcast(world: &mut World, text: String) {
    world.resource_mut::<NetServer>().send_event(To::All, &ChatLine { voice: Voice::Notice, text }).ok();
}

pub fn broadcast_and_log(world: &mut World, text: String) {
    world.resource_mut::<ChatLog>().0.push(ChatLine { voice: Voice::Notice, text: text.clone() });
    broadcast(world, text);
}

pub fn send_command_lists(world: &mut World) {
    if !world.resource::<NetServer>().tick().0.is_multiple_of(LISTING_TICKS) {
        return;
    }
    world.resource_scope(|world, registry: Mut<CommandRegistry>| {
        let CommandRegistry { commands, host, listed_permissions } = registry.into_inner();
        let permissions =
            |player| Some((player, host.gate.roster().get(&host.gate.identity(player)?)?.permissions.clone()));
        let now: BTreeMap<_, _> =
            world.resource::<NetServer>().players().map(|one| one.id()).filter_map(permissions).collect();
        let changed = now.iter().filter(|&(player, permissions)| listed_permissions.get(player) != Some(permissions));
        changed.for_each(|(&player, _)| commands.tell(host, world, player));
        *listed_permissions = now;
    });
}
