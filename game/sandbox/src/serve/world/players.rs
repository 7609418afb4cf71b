//! Players arriving and leaving. One who leaves while docked comes back so, for as long as the server runs.

use std::collections::VecDeque;
use std::time::Duration;

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::Pose;
use tradelane_bevy::{Connection, NetEntity, NetServer, Owner, PlayerCharacter, PlayerInfo};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Armour, Character, Mode, Ship};
use tradelane_voxel::ServerWorld;

use super::boarding::{Piloting, SEAT, take_helm};
use super::fleet::{Scrap, player_ship};
use super::seen_within;
use super::stations::{Berths, Moored};

pub const SEEN_WITHIN_M: f64 = 100.0;
const SPAWN_RING_M: f64 = 5.0;
/// The golden angle, which spreads any number of players evenly round the ring.
const SPAWN_STEP_RAD: f64 = 2.399_963;
/// Beyond this, the player who has been away longest starts afresh.
const MAX_ABSENT: usize = 10_000;
/// A newcomer takes the place of a player of the same name who has been silent for this long, as after a crash.
const CRASHED_AFTER: Duration = Duration::from_secs(1);

#[derive(Resource, Default)]
pub struct SpawnRing(u32);

impl SpawnRing {
    pub fn next_place(&mut self) -> DVec3 {
        self.0 = self.0.wrapping_add(1);
        (DVec3::X * SPAWN_RING_M).rotate_y(f64::from(self.0) * SPAWN_STEP_RAD)
    }
}

/// The docked ships of players who are away, by name.
#[derive(Resource, Default)]
pub struct Absent(VecDeque<(String, Moored, Armour)>);

/// On a ship that has no id yet for its pilot's character to be attached to.
#[derive(Component)]
struct Returning(Entity);

/// On a player's character that has no body yet, where it would start on foot.
#[derive(Component)]
pub struct Arriving(DVec3);

pub fn plugin(app: &mut App) {
    app.init_resource::<SpawnRing>().init_resource::<Absent>();
    app.add_observer(arrive).add_observer(seat_returning).add_observer(put_ship_away);
}

fn arrive(
    added: On<Add, PlayerCharacter>,
    mut commands: Commands,
    (mut server, mut ring): (ResMut<NetServer>, ResMut<SpawnRing>),
    owners: Query<&Owner>,
) {
    commands.entity(added.entity).insert(Arriving(ring.next_place()));
    let Some(new) = owners.get(added.entity).ok().and_then(|owner| server.player(owner.0)) else { return };
    let mut namesakes = server.players().filter(|other| other.id() != new.id() && other.name() == new.name());
    let crashed = namesakes.find(|other| other.silence() >= CRASHED_AFTER).map(|other| other.id());
    drop(namesakes);
    if let Some(crashed) = crashed {
        server.kick(crashed, "a player of this name has joined again");
    }
}

pub fn give_bodies(
    mut commands: Commands,
    (mut absent, berths): (ResMut<Absent>, Berths),
    (server, mut world): (Res<NetServer>, ResMut<ServerWorld>),
    arriving: Query<(Entity, &Owner, &Arriving)>,
) {
    for (entity, &Owner(player), &Arriving(position)) in &arriving {
        let name = server.player(player).map(|player| player.name());
        let place = absent.0.iter().position(|(other, ..)| Some(other.as_str()) == name);
        let kept = place.and_then(|place| absent.0.remove(place));
        let berthed = kept
            .and_then(|(_, moored, armour)| Some((berths.free_near(moored.station, moored.berth.position)?, armour)));
        if let Some(((moored, station), armour)) = berthed {
            let mut ship = commands.spawn(player_ship(Pose::default()));
            let ship = ship.insert((Ship::docked(station, moored.berth), moored, armour, Returning(entity))).id();
            take_helm(&mut commands, entity, ship, player);
            commands.entity(entity).remove::<Arriving>();
            // The next waits a tick, to see which berth this one has taken.
            return;
        }
        world.set_focus(player, position, DVec3::ZERO);
        if world.has_ground(player) {
            let character = Character { position, ..Default::default() };
            commands.entity(entity).remove::<Arriving>().insert((character, seen_within(SEEN_WITHIN_M)));
        }
    }
}

fn seat_returning(named: On<Add, NetEntity>, mut commands: Commands, ships: Query<(&NetEntity, &Returning)>) {
    if let Ok((ship, &Returning(pilot))) = ships.get(named.entity) {
        let character =
            Character { parent: ship.id().into(), position: SEAT, mode: Mode::Seated, ..Default::default() };
        commands.entity(pilot).try_insert((character, seen_within(SEEN_WITHIN_M)));
        commands.entity(named.entity).remove::<Returning>();
    }
}

fn put_ship_away(
    left: On<Remove, Connection>,
    mut commands: Commands,
    mut absent: ResMut<Absent>,
    (connections, names): (Query<&Connection>, Query<&PlayerInfo>),
    (pilots, docked): (Query<&Piloting>, Query<(&Moored, &Armour)>),
) -> Result {
    let Connection { info, character, .. } = *connections.get(left.entity)?;
    let Ok(&Piloting(ship)) = pilots.get(character) else { return Ok(()) };
    if let Ok((&moored, &armour)) = docked.get(ship) {
        if absent.0.len() == MAX_ABSENT {
            absent.0.pop_front();
        }
        absent.0.push_back((names.get(info)?.name.clone(), moored, armour));
    }
    commands.trigger(Scrap { entity: ship });
    Ok(())
}
