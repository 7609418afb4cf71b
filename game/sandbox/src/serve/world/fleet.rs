//! The ships that players fly: where they come from, their autopilot, and their end.

use std::collections::BTreeSet;
use std::time::Duration;

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::{Pose, Tick};
use tradelane_bevy::{BodyCommands, Drive, NetEntity, NetServer, NetVisibility, Replicated, Requested, StepContext};
use tradelane_kit::glam::{DVec2, DVec3};
use tradelane_kit::{Armour, Character, CharacterCommand, Deck, Flight, Guns, LaneTrip, Ship, ShipInput, Space};

use super::boarding::{Pilot, Piloting};
use super::players::Whereabouts;
use super::seen_within;
use super::stations::Moored;
use super::towns::Towns;
use crate::rules::town::Town;
use crate::rules::{Ask, Helm};

const SEEN_WITHIN_M: f64 = 3000.0;
/// Of one that waits on its pad, as there are many.
const PARKED_SEEN_WITHIN_M: f64 = 400.0;
const PADS: u8 = 8;
const PAD_SPACING_M: f64 = 14.0;
const PADS_AT_Z: f64 = -30.0;
/// A pad gets a new ship when none is this near.
const PAD_CLEAR_M: f64 = 13.0;
/// A ship that has had no pilot for this long, and is on no pad, is scrapped.
const ABANDONED: Duration = Duration::from_secs(120);
const DECK: Deck = Deck { height_m: 1.3, half_size: DVec2::new(1.5, 2.5), has_rails: true };

/// On a player's ship, the lane that the server is flying it into.
#[derive(Component)]
#[require(Drive<ShipInput>)]
pub struct Autopilot(LaneTrip);

/// The last tick on which a ship had a pilot or a pad.
#[derive(Component, Default)]
pub struct LastUsed(Option<Tick>);

/// Ends a ship, and sends all aboard back to a town.
#[derive(EntityEvent)]
pub struct Scrap {
    pub entity: Entity,
}

pub fn plugin(app: &mut App) {
    app.add_observer(switch_autopilot).add_observer(end_autopilot).add_observer(scrap);
}

pub fn any_ship(pose: Pose) -> impl Bundle {
    (Replicated, Ship::at(pose), Armour::default(), Guns::default(), DECK, seen_within(SEEN_WITHIN_M))
}

pub fn player_ship(pose: Pose) -> impl Bundle {
    (any_ship(pose), Helm::default(), LastUsed::default())
}

fn pad_place(town: Town, pad: u8) -> DVec3 {
    let x = (f64::from(pad) - f64::from(PADS - 1) / 2.0) * PAD_SPACING_M;
    town.centre() + DVec3::new(x, Ship::RADIUS_M + 0.5, PADS_AT_Z)
}

/// Fills the empty pads, and clears away abandoned ships.
pub fn tend(
    mut commands: Commands,
    (server, towns): (Res<NetServer>, Res<Towns>),
    mut ships: Query<(Entity, &Ship, &mut LastUsed, &mut NetVisibility, Has<Pilot>)>,
) {
    let mut empty: BTreeSet<_> = towns.alive().flat_map(|town| (0..PADS).map(move |pad| (town, pad))).collect();
    let now = server.tick();
    for (entity, Ship { pose, .. }, mut last_used, mut visibility, has_pilot) in &mut ships {
        let (town, mut is_used) = (Town::nearest(pose.position), has_pilot);
        let is_on = |&pad: &u8| pose.parent.0.is_none() && pose.position.distance(pad_place(town, pad)) < PAD_CLEAR_M;
        for pad in (0..PADS).filter(is_on) {
            empty.remove(&(town, pad));
            is_used |= towns.is_alive(town);
        }
        last_used.0.take_if(|_| is_used);
        visibility.set_if_neq(seen_within(if is_used && !has_pilot { PARKED_SEEN_WITHIN_M } else { SEEN_WITHIN_M }));
        if now.since(*last_used.0.get_or_insert(now)) > server.tick_rate().ticks_in(ABANDONED) {
            commands.trigger(Scrap { entity });
        }
    }
    empty.into_iter().for_each(|(town, pad)| _ = commands.spawn(player_ship(Pose::at(pad_place(town, pad)))));
}

fn scrap(
    scrapped: On<Scrap>,
    mut commands: Commands,
    mut towns: ResMut<Towns>,
    ids: Query<&NetEntity>,
    characters: Query<(Entity, &Character, &Whereabouts, Option<&Piloting>)>,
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
