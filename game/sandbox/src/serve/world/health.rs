//! Damage, healing, death and respawning, and positional sounds.

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::{ClientId, To};
use tradelane_bevy::{BodyCommands, NetServer, Owner, Requested, SendEvents, Sent};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Carried, Cause, CharacterCommand, Died, Health, Landed, Loot, Mode, Sound};

use super::boarding::Piloting;
use super::inventory::spawn_loot;
use super::players::{Avatar, Location};
use super::towns::Towns;
use super::{Rules, chat};
use crate::rules::Ask;
use crate::rules::effects::Scored;
use crate::rules::items::Bag;

const HEALING_PER_S: f32 = 1.0;

#[derive(EntityEvent)]
pub struct ApplyDamage {
    pub entity: Entity,
    pub damage: f32,
    pub cause: Cause,
    /// The attacking player, who is sent [`Scored`] if damage is done.
    pub by: Option<ClientId>,
}

#[derive(Event)]
pub struct PlaySound {
    pub name: &'static str,
    pub position: DVec3,
    /// The player whose client has already played the sound.
    pub instigator: Option<ClientId>,
}

pub fn plugin(app: &mut App) {
    app.add_observer(play_sound).add_observer(apply_fall_damage).add_observer(apply_damage).add_observer(respawn);
}

fn play_sound(sound: On<PlaySound>, mut server: ResMut<NetServer>, listeners: Query<(&Owner, &Location)>) -> Result {
    let listeners = listeners.iter().map(|(owner, at)| (owner.0, at.feet));
    Ok(Sound::play_at(&mut server, (sound.name, sound.position), listeners, sound.instigator)?)
}

fn apply_fall_damage(landed: On<Sent<Landed>>, mut commands: Commands) {
    if let Some(entity) = landed.target.filter(|_| landed.event.damage() > 0.0) {
        commands.trigger(ApplyDamage { entity, damage: landed.event.damage(), cause: Cause::Fall, by: None });
    }
}

fn apply_damage(
    event: On<ApplyDamage>,
    mut commands: Commands,
    (mut server, rules): (ResMut<NetServer>, Res<Rules>),
    mut avatars: Query<(&Avatar, &Location, &mut Health, &mut Carried<Bag>)>,
) {
    let ApplyDamage { entity, damage, ref cause, by } = *event;
    let Ok((avatar, at, mut health, mut bag)) = avatars.get_mut(entity) else { return };
    if health.is_dead() || (matches!(cause, Cause::Attack(_)) && !rules.pvp) {
        return;
    }
    server.send_event_among(by, &Scored).ok();
    commands.trigger(PlaySound { name: "hurt", position: at.feet, instigator: None });
    if health.take(damage) {
        Loot::eject(&mut bag.0, at.feet).into_iter().for_each(|loot| _ = spawn_loot(&mut commands, &server, loot));
        commands.entity(entity).remove::<Piloting>();
        commands.command_body(entity, CharacterCommand::SetMode(Mode::Dead));
        commands.send_to_clients(To::All, Some(entity), Died(cause.clone()));
        let notice = format!("{} {cause}", avatar.name);
        commands.queue(move |world: &mut World| chat::broadcast_and_log(world, notice));
    }
}

fn respawn(
    mut asked: On<Requested<Ask>>,
    mut commands: Commands,
    mut towns: ResMut<Towns>,
    mut avatars: Query<(&mut Health, &Location)>,
) {
    let Ask::Respawn = asked.action() else { return };
    let Some((mut health, at)) = avatars.get_mut(asked.body).ok().filter(|(health, _)| health.is_dead()) else {
        return asked.refuse("only the dead respawn");
    };
    *health = Health::default();
    commands.command_body(asked.body, CharacterCommand::Teleport(towns.place_near(at.feet)));
    commands.command_body(asked.body, CharacterCommand::SetMode(Mode::Walking));
    asked.accept();
}

pub fn heal(server: Res<NetServer>, mut healths: Query<&mut Health>) {
    let wounded = healths.iter_mut().filter(|health| !health.is_dead() && health.points() < Health::FULL);
    wounded.for_each(|mut health| health.heal(HEALING_PER_S * server.tick_rate().interval().as_secs_f32()));
}
