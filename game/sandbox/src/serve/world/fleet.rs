//! The ships that players fly: spawning them on pads, their autopilot, and scrapping them.

use std::collections::BTreeSet;
use std::time::Duration;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use serde::{Deserialize, Serialize};
use tradelane::Pose;
use tradelane_bevy::{
    BodyCommands, Drive, NetEntities, NetEntity, NetServer, NetVisibility, Replicated, Requested, StepContext,
};
use tradelane_kit::glam::{DVec2, DVec3};
use tradelane_kit::{
    Armour, Character, CharacterCommand, Deck, Flight, Guns, LaneTrip, Ship, ShipCommand, ShipInput, Space,
};

use super::boarding::{Pilot, Piloting};
use super::hangar::{self, Hangar};
use super::offline_players::OfflinePlayers;
use super::ownership::OwnShip;
use super::players::Location;
use super::seen_within;
use super::spawning::PendingSpawn;
use super::stations::Moored;
use super::towns::Towns;
use crate::rules::town::Town;
use crate::rules::{Ask, Helm, Nameplate};

const SEEN_WITHIN_M: f64 = 3000.0;
/// Ships that are parked on pads have a shorter range, as there are many.
const PARKED_SEEN_WITHIN_M: f64 = 400.0;
/// A pad gets a new ship when none is this near.
const PAD_CLEAR_M: f64 = 13.0;
/// A ship that is nobody's, is on no pad and has had nobody aboard for this long is cleared away.
const ABANDONED: Duration = Duration::from_secs(120);
pub const DECK: Deck = Deck { height_m: 1.3, half_size: DVec2::new(1.5, 2.5), has_rails: true };

/// A ship's persistent id, by which the save and offline players refer to it. Patrols have the first few.
#[derive(Component, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ShipNumber(pub u64);

impl ShipNumber {
    pub const FIRST_OF_PLAYERS: Self = Self(100);
}

/// On a player's ship, the lane that the server is flying it into.
#[derive(Component)]
#[require(Drive<ShipInput>)]
pub struct Autopilot(pub LaneTrip);

/// On a player's ship, for how long it has had nobody aboard and no pad.
#[derive(Component, Default)]
pub struct Idle(pub Duration);

/// Who is aboard which ship.
#[derive(SystemParam)]
pub struct Crews<'w, 's> {
    offline: Res<'w, OfflinePlayers>,
    entities: Res<'w, NetEntities>,
    numbers: Query<'w, 's, &'static ShipNumber>,
    characters: Query<'w, 's, (&'static Character, Option<&'static Piloting>)>,
    pending_spawns: Query<'w, 's, &'static PendingSpawn>,
    own_ships: Query<'w, 's, &'static OwnShip>,
}

impl Crews<'_, '_> {
    /// The ships whose owner, or somebody aboard, is in the world or is arriving.
    fn attended(&self) -> BTreeSet<ShipNumber> {
        let parents = self.characters.iter().filter_map(|(character, piloting)| {
            piloting.map(|piloting| piloting.0).or_else(|| self.entities.get(character.parent.0?))
        });
        let arrivals = self.pending_spawns.iter().filter_map(|PendingSpawn(place)| Some(place.aboard()?.ship));
        self.numbers.iter_many(parents).copied().chain(arrivals).chain(self.own_ships.iter().map(|own| own.0)).collect()
    }
}

/// Despawns a ship, and teleports everyone aboard to a town.
#[derive(EntityEvent)]
pub struct Scrap {
    pub entity: Entity,
}

pub fn plugin(app: &mut App) {
    app.init_resource::<Hangar>().add_observer(switch_autopilot).add_observer(end_autopilot).add_observer(scrap);
    app.add_observer(leave_lane);
}

pub fn base_ship(number: ShipNumber, pose: Pose) -> impl Bundle {
    (Replicated, number, Ship::at(pose), Armour::default(), Guns::default(), DECK, seen_within(SEEN_WITHIN_M))
}

pub fn player_ship(number: ShipNumber, pose: Pose) -> impl Bundle {
    (base_ship(number, pose), Helm::default(), Idle::default())
}

/// The pads that a ship is on, or is near enough to block.
fn pads_under(pose: Pose) -> impl Iterator<Item = (Town, u8)> {
    let town = Town::nearest(pose.position);
    let is_on = move |&pad: &u8| pose.parent.0.is_none() && pose.position.distance(town.pad(pad)) < PAD_CLEAR_M;
    let is_near = pose.position.distance(town.centre()) < Town::RADIUS_M + PAD_CLEAR_M;
    (0..if is_near { Town::PADS } else { 0 }).filter(is_on).map(move |pad| (town, pad))
}

type ManagedShip = (Entity, &'static ShipNumber, &'static Ship, &'static mut Idle, &'static mut NetVisibility);

/// Fills the empty pads, stows the ships of players who are away, and scraps abandoned ships. An abandoned ship with an
/// offline player aboard is stowed instead.
pub fn refill_and_scrap(
    mut commands: Commands,
    (server, towns, mut hangar): (Res<NetServer>, Res<Towns>, ResMut<Hangar>),
    crews: Crews,
    mut ships: Query<(ManagedShip, Has<Pilot>, Has<Nameplate>)>,
) {
    let (attended, mut blocked, mut with_a_free_ship) = (crews.attended(), BTreeSet::new(), BTreeSet::new());
    for ((entity, &number, ship, mut idle, mut visibility), has_pilot, is_owned) in &mut ships {
        let mut is_on_pad = false;
        for (town, pad) in pads_under(ship.pose) {
            blocked.insert((town, pad));
            with_a_free_ship.extend((!is_owned).then_some(town));
            is_on_pad |= towns.is_active(town);
        }
        visibility.set_if_neq(seen_within(if is_on_pad && !has_pilot { PARKED_SEEN_WITHIN_M } else { SEEN_WITHIN_M }));
        let is_attended = attended.contains(&number);
        idle.0 = if is_on_pad || is_attended {
            Duration::ZERO
        } else {
            idle.0.saturating_add(server.tick_rate().interval())
        };
        if (is_owned && !is_attended) || (idle.0 > ABANDONED && crews.offline.has_crew_of(number)) {
            commands.queue(move |world: &mut World| hangar::stow(world, entity));
        } else if idle.0 > ABANDONED {
            commands.trigger(Scrap { entity });
        }
    }
    for town in towns.active() {
        // A pad behind the first row gets a ship only if the town has none for a newcomer.
        let mut has_free_ship = with_a_free_ship.contains(&town);
        for pad in (0..Town::PADS).filter(|&pad| !blocked.contains(&(town, pad))) {
            if !std::mem::replace(&mut has_free_ship, true) || pad < Town::PADS_IN_A_ROW {
                commands.spawn(player_ship(hangar.new_number(), Pose::at(town.pad(pad))));
            }
        }
    }
}

type Unowned = (With<Helm>, Without<Nameplate>);

/// For a stowed ship that is about to come back, scraps the unused ship that its pad was refilled with.
pub fn clear_pads_near(
    In(position): In<DVec3>,
    mut commands: Commands,
    crews: Crews,
    ships: Query<(Entity, &ShipNumber, &Ship), Unowned>,
) {
    let (pads, attended) = (Vec::from_iter(pads_under(Pose::at(position))), crews.attended());
    for (entity, &number, ship) in &ships {
        let is_unused = !attended.contains(&number) && !crews.offline.has_crew_of(number);
        if is_unused && pads_under(ship.pose).any(|pad| pads.contains(&pad)) {
            commands.trigger(Scrap { entity });
        }
    }
}

fn scrap(
    scrapped: On<Scrap>,
    mut commands: Commands,
    mut towns: ResMut<Towns>,
    ids: Query<&NetEntity>,
    characters: Query<(Entity, &Character, &Location, Option<&Piloting>)>,
) {
    let id = ids.get(scrapped.entity).ok().map(NetEntity::id);
    for (entity, character, at, piloting) in &characters {
        // A pilot who has only just boarded is not attached yet.
        if (id.is_some() && character.parent.0 == id) || piloting.is_some_and(|piloting| piloting.0 == scrapped.entity)
        {
            commands.command_body(entity, CharacterCommand::Teleport(towns.place_near(at.feet)));
        }
    }
    commands.entity(scrapped.entity).try_despawn();
}

fn switch_autopilot(
    mut asked: On<Requested<Ask>>,
    mut commands: Commands,
    space: Res<StepContext<Space>>,
    pilots: Query<&Piloting>,
    ships: Query<(Entity, &Ship), Without<Moored>>,
) {
    let Ask::Autopilot(is_on) = *asked.action() else { return };
    let ship = pilots.get(asked.body).ok().and_then(|&Piloting(ship)| ships.get(ship).ok());
    let Some((entity, ship)) = ship.filter(|(_, ship)| ship.flight == Flight::Free) else {
        return asked.refuse("only a pilot in free flight has an autopilot");
    };
    let lanes = &space.0.lanes;
    let distance = |trip: &LaneTrip| trip.gates(lanes).map(|[start, _]| start.distance(ship.pose.position) as u64);
    match LaneTrip::all(lanes).min_by_key(distance).filter(|_| is_on) {
        Some(trip) => commands.entity(entity).insert(Autopilot(trip)),
        None => commands.entity(entity).remove::<Autopilot>(),
    };
    asked.accept();
}

fn leave_lane(
    mut asked: On<Requested<Ask>>,
    mut commands: Commands,
    server: Res<NetServer>,
    pilots: Query<&Piloting>,
    ships: Query<(Entity, &NetEntity, &Ship)>,
) {
    let Ask::LeaveLane = asked.action() else { return };
    let ship = pilots.get(asked.body).ok().and_then(|&Piloting(ship)| ships.get(ship).ok());
    let Some((entity, id, _)) = ship.filter(|(.., ship)| matches!(ship.flight, Flight::InLane(_))) else {
        return asked.refuse("only a pilot in a lane can leave one");
    };
    commands.command_body_at(entity, server.unpredicted_tick(id.id()), ShipCommand::LeaveLane);
    asked.accept();
}

fn end_autopilot(ended: On<Remove, Autopilot>, mut commands: Commands) {
    commands.entity(ended.entity).try_remove::<Drive<ShipInput>>();
}

pub fn fly_autopilots(
    mut commands: Commands,
    space: Res<StepContext<Space>>,
    mut ships: Query<(Entity, &Ship, &Autopilot, &mut Drive<ShipInput>)>,
) {
    for (entity, ship, &Autopilot(trip), mut drive) in &mut ships {
        drive.0 = ship.steer_into(trip, &space.0.lanes);
        if ship.flight != Flight::Free {
            commands.entity(entity).remove::<Autopilot>();
        }
    }
}
