//! Ships' shots and damage.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use tradelane::{ClientId, NetId, To};
use tradelane_bevy::{NetEntities, NetServer, Owner, Replicated, Requested, Sent, StepContext};
use tradelane_kit::{Armour, Bolt, Bumped, Cause, Discharge, Fire, Guns, Ship, Space, Strike, Weapon};

use super::boarding::Pilot;
use super::effects::{RewindWatchers, burst};
use super::health::ApplyDamage;
use super::seen_within;
use super::stations::Moored;
use super::wrecks::LastDamage;
use crate::rules::Nameplate;
use crate::rules::effects::{Burst, Scored, Shot};
use crate::rules::map::{STATION_NAMES, STATION_RADIUS_M, STATIONS};

const BOLT_SEEN_WITHIN_M: f64 = 600.0;

/// A ship takes no damage at a station, or while it is someone's and nobody flies it.
type Vulnerable = (Without<Moored>, Or<(Without<Nameplate>, With<Pilot>)>);

/// What a shot can damage.
#[derive(SystemParam)]
pub struct Targets<'w, 's> {
    commands: Commands<'w, 's>,
    entities: Res<'w, NetEntities>,
    server: ResMut<'w, NetServer>,
    armours: Query<'w, 's, &'static mut Armour, Vulnerable>,
}

impl Targets<'_, '_> {
    fn hit(&mut self, target: NetId, weapon: Weapon, by: Option<ClientId>) {
        let (Some(entity), damage) = (self.entities.get(target), weapon.damage()) else { return };
        match self.armours.get_mut(entity) {
            Ok(mut armour) => {
                armour.take(damage);
                let shooter =
                    by.and_then(|by| self.server.player(by)).map_or("a ship".into(), |by| by.name().to_owned());
                self.commands.entity(entity).insert(LastDamage(format!("was shot down by {shooter}")));
                self.server.send_event_among(by, &Scored).ok();
            }
            Err(_) => self.commands.trigger(ApplyDamage { entity, damage, cause: Cause::Attack("a ship".into()), by }),
        }
    }
}

pub fn plugin(app: &mut App) {
    app.add_observer(fire).add_observer(bump);
}

fn fire(
    mut asked: On<Requested<Fire>>,
    mut commands: Commands,
    (space, watchers): (Res<StepContext<Space>>, Res<RewindWatchers>),
    mut ships: Query<(&Ship, &mut Guns)>,
    mut targets: Targets,
) {
    let Ok((ship, mut guns)) = ships.get_mut(asked.body) else { return asked.refuse("only a ship has guns") };
    let (fire, player) = (*asked.action(), asked.client);
    match guns.judge((asked.request(), &fire), ship, &targets.server, &space.0) {
        Ok(Discharge::Beam(hit)) => {
            hit.inspect(|&target| targets.hit(target, Weapon::Gun, Some(player)));
            watchers.send_rewound(&mut targets.server, asked.request(), (fire.from, fire.way()));
            asked.accept();
        }
        Ok(Discharge::Bolt(bolt)) => {
            let bolt = commands.spawn((Replicated, bolt, Owner(player), seen_within(BOLT_SEEN_WITHIN_M))).id();
            asked.accept_with([bolt]);
        }
        Err(misfire) => return asked.refuse(misfire),
    }
    let shot = Shot { weapon: fire.weapon, towards: fire.towards.normalize_or_zero() };
    targets.server.send_event_at(asked.request().body(), To::AllBut(player), &shot).ok();
}

fn bump(bumped: On<Sent<Bumped>>, mut targets: Targets, ships: Query<&Ship>) {
    let Some((entity, ship)) = bumped.target.and_then(|entity| Some((entity, ships.get(entity).ok()?))) else { return };
    if let Ok(mut armour) = targets.armours.get_mut(entity) {
        armour.take_bump(bumped.event);
        let cause = format!("crashed into {} at {:.0} m/s", obstacle_of(ship), bumped.event.speed_m_per_s);
        targets.commands.entity(entity).insert(LastDamage(cause));
    }
}

/// What a ship has just bounced off.
fn obstacle_of(ship: &Ship) -> &'static str {
    let mut stations = STATIONS.into_iter().zip(STATION_NAMES);
    match stations.find(|(centre, _)| centre.distance(ship.pose.position) < 2.0 * STATION_RADIUS_M) {
        _ if ship.rebound.is_some() => "another ship",
        Some((_, name)) => name,
        None => "the ground",
    }
}

pub fn resolve_bolt_hits(
    mut commands: Commands,
    space: Res<StepContext<Space>>,
    bolts: Query<(Entity, &Bolt, Option<&Owner>)>,
    mut targets: Targets,
) {
    for (entity, bolt, owner) in &bolts {
        let Some(strike) = bolt.strike(&targets.server, &space.0) else { continue };
        if let Strike::Hit(target) = strike {
            targets.hit(target, Weapon::Launcher, owner.map(|owner| owner.0));
        }
        commands.spawn(burst(Burst::Sparks, bolt.position));
        commands.entity(entity).despawn();
    }
}

pub fn recharge(server: Res<NetServer>, mut armours: Query<&mut Armour>) {
    for mut armour in armours.iter_mut().filter(|armour| armour.shield < Armour::FULL) {
        armour.recharge(server.tick_rate().interval());
    }
}
