//! Wounds, death and living again, and the sounds of the world.

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::{ClientId, To};
use tradelane_bevy::{BodyCommands, NetServer, Owner, Requested, SendEvents, Sent};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Carried, Cause, CharacterCommand, Died, Health, Landed, Loot, Mode, Sound};

use super::belongings::spawn_loot;
use super::boarding::Piloting;
use super::players::{Avatar, Whereabouts};
use super::towns::Towns;
use super::{Rules, talk};
use crate::rules::Ask;
use crate::rules::items::Bag;
use crate::rules::shows::Scored;

const HEALING_PER_S: f32 = 1.0;

#[derive(EntityEvent)]
pub struct Hurt {
    pub entity: Entity,
    pub damage: f32,
    pub cause: Cause,
    /// The player who is told if it does damage.
    pub by: Option<ClientId>,
}

#[derive(Event)]
pub struct Noise {
    pub name: &'static str,
    pub position: DVec3,
    /// The player who has heard it already.
    pub instigator: Option<ClientId>,
}

pub fn plugin(app: &mut App) {
    app.add_observer(sound).add_observer(land).add_observer(hurt).add_observer(respawn);
}

fn sound(noise: On<Noise>, mut server: ResMut<NetServer>, listeners: Query<(&Owner, &Whereabouts)>) -> Result {
    let listeners = listeners.iter().map(|(owner, at)| (owner.0, at.feet));
    Ok(Sound::play_at(&mut server, (noise.name, noise.position), listeners, noise.instigator)?)
}

fn land(landed: On<Sent<Landed>>, mut commands: Commands) {
    if let Some(entity) = landed.target.filter(|_| landed.event.damage() > 0.0) {
        commands.trigger(Hurt { entity, damage: landed.event.damage(), cause: Cause::Fall, by: None });
    }
}

fn hurt(
    hurt: On<Hurt>,
    mut commands: Commands,
    (mut server, rules): (ResMut<NetServer>, Res<Rules>),
    mut avatars: Query<(&Avatar, &Whereabouts, &mut Health, &mut Carried<Bag>)>,
) {
    let Hurt { entity, damage, ref cause, by } = *hurt;
    let Ok((avatar, at, mut health, mut bag)) = avatars.get_mut(entity) else { return };
    if health.is_dead() || (matches!(cause, Cause::Attack(_)) && !rules.pvp) {
        return;
    }
    server.send_event_among(by, &Scored).ok();
    commands.trigger(Noise { name: "hurt", position: at.feet, instigator: None });
    if health.take(damage) {
        Loot::eject(&mut bag.0, at.feet).into_iter().for_each(|loot| _ = spawn_loot(&mut commands, &server, loot));
        commands.entity(entity).remove::<Piloting>();
        commands.command_body(entity, CharacterCommand::SetMode(Mode::Dead));
        commands.send_to_clients(To::All, Some(entity), Died(cause.clone()));
        let notice = format!("{} {cause}", avatar.name);
        commands.queue(move |world: &mut World| talk::tell_all_and_log(world, notice));
    }
}

fn respawn(
    mut asked: On<Requested<Ask>>,
    mut commands: Commands,
    mut towns: ResMut<Towns>,
    mut avatars: Query<(&mut Health, &Whereabouts)>,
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
