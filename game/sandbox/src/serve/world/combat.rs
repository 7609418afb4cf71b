//! Ships' shots, damage and wrecks.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use tradelane::NetId;
use tradelane_bevy::{BodyCommands, NetEntities, NetServer, Owner, Replicated, Requested, Sent, StepContext};
use tradelane_kit::{Armour, Bolt, Bumped, Cause, Discharge, Fire, Guns, Ship, ShipCommand, Space, Strike, Weapon};

use super::creatures::Home;
use super::fleet::Scrap;
use super::life::Hurt;
use super::seen_within;
use super::stations::Moored;

const BOLT_SEEN_WITHIN_M: f64 = 2000.0;

/// A ship at a station is safe.
#[derive(SystemParam)]
pub struct Targets<'w, 's> {
    commands: Commands<'w, 's>,
    entities: Res<'w, NetEntities>,
    armours: Query<'w, 's, &'static mut Armour, Without<Moored>>,
}

impl Targets<'_, '_> {
    fn hit(&mut self, target: NetId, weapon: Weapon) {
        let Some(entity) = self.entities.get(target) else { return };
        match self.armours.get_mut(entity) {
            Ok(mut armour) => armour.take(weapon.damage()),
            Err(_) => {
                self.commands.trigger(Hurt { entity, damage: weapon.damage(), cause: Cause::Attack("a ship".into()) })
            }
        }
    }
}

pub fn plugin(app: &mut App) {
    app.add_observer(fire).add_observer(bump);
}

fn fire(
    mut asked: On<Requested<Fire>>,
    mut commands: Commands,
    (server, space): (Res<NetServer>, Res<StepContext<Space>>),
    mut ships: Query<(&Ship, &mut Guns)>,
    mut targets: Targets,
) {
    let Ok((ship, mut guns)) = ships.get_mut(asked.body) else { return asked.refuse("only a ship has guns") };
    match guns.judge((asked.request(), asked.action()), ship, &server, &space.0) {
        Ok(Discharge::Beam(hit)) => {
            hit.inspect(|&target| targets.hit(target, Weapon::Gun));
            asked.accept();
        }
        Ok(Discharge::Bolt(bolt)) => {
            let bolt = commands.spawn((Replicated, bolt, Owner(asked.client), seen_within(BOLT_SEEN_WITHIN_M))).id();
            asked.accept_with([bolt]);
        }
        Err(misfire) => asked.refuse(misfire),
    }
}

fn bump(bumped: On<Sent<Bumped>>, mut targets: Targets) {
    if let Some(mut armour) = bumped.target.and_then(|ship| targets.armours.get_mut(ship).ok()) {
        armour.take_bump(bumped.event);
    }
}

pub fn strike(
    mut commands: Commands,
    (server, space): (Res<NetServer>, Res<StepContext<Space>>),
    bolts: Query<(Entity, &Bolt)>,
    mut targets: Targets,
) {
    for (entity, strike) in bolts.iter().filter_map(|(entity, bolt)| Some((entity, bolt.strike(&server, &space.0)?))) {
        if let Strike::Hit(target) = strike {
            targets.hit(target, Weapon::Launcher);
        }
        commands.entity(entity).despawn();
    }
}

pub fn recharge(server: Res<NetServer>, mut armours: Query<&mut Armour>) {
    for mut armour in armours.iter_mut().filter(|armour| armour.shield < Armour::FULL) {
        armour.recharge(server.tick_rate().interval());
    }
}

/// A patrol starts again from its home.
pub fn wreck(mut commands: Commands, mut ships: Query<(Entity, &mut Armour, Option<&Home>)>) {
    for (entity, mut armour, home) in ships.iter_mut().filter(|(_, armour, _)| armour.is_destroyed()) {
        match home {
            Some(&Home(position)) => {
                *armour = Armour::default();
                commands.command_body(entity, ShipCommand::Teleport { position, rotation: Default::default() });
            }
            None => commands.trigger(Scrap { entity }),
        }
    }
}
