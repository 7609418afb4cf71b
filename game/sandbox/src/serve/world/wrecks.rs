//! Destroyed ships, and telling players what destroyed theirs.

use bevy_ecs::prelude::*;
use tradelane_bevy::{BodyCommands, NetEntity, NetServer, Owner};
use tradelane_kit::{Armour, Character, Ship, ShipCommand};

use super::creatures::Home;
use super::effects::burst;
use super::fleet::{Scrap, ShipNumber};
use super::{chat, ownership};
use crate::rules::Nameplate;
use crate::rules::effects::{Burst, Wrecked};

/// On a ship, what last damaged it, in words that follow "the ship".
#[derive(Component)]
pub struct LastDamage(pub String);

/// Scraps destroyed ships. A destroyed patrol respawns at its home instead.
pub fn wreck(mut commands: Commands, mut ships: Query<(Entity, &Ship, &mut Armour, Option<&Home>)>) {
    for (entity, ship, mut armour, home) in ships.iter_mut().filter(|(.., armour, _)| armour.is_destroyed()) {
        commands.spawn(burst(Burst::Wreck, ship.pose.position));
        match home {
            Some(&Home(position)) => {
                *armour = Armour::default();
                commands.command_body(entity, ShipCommand::Teleport { position, rotation: Default::default() });
            }
            None => {
                commands.queue(move |world: &mut World| _ = report(world, entity));
                commands.trigger(Scrap { entity });
            }
        }
    }
}

/// Tells the owner and all aboard. If the ship was someone's, the chat and the log are told too.
fn report(world: &mut World, ship: Entity) -> Option<()> {
    let (id, &number) = (world.get::<NetEntity>(ship)?.id(), world.get::<ShipNumber>(ship)?);
    let cause = world.get::<LastDamage>(ship).map_or("was wrecked", |damage| &damage.0).to_owned();
    let (owner, mut players) = (ownership::owner_of(world, number), world.query::<(Entity, &Character, &Owner)>());
    let told =
        players.iter(world).filter(|&(avatar, character, _)| character.parent.0 == Some(id) || owner == Some(avatar));
    let told = Vec::from_iter(told.map(|(.., player)| player.0));
    world.resource_mut::<NetServer>().send_event_among(told, &Wrecked(cause.clone())).ok();
    let notice = format!("{}'s ship {cause}", world.get::<Nameplate>(ship)?.0);
    chat::broadcast_and_log(world, notice);
    Some(())
}
