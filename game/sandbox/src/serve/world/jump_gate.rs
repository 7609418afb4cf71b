//! The jump gate, by which players leave for another star system, and arrive from one.
//!
//! A player who jumps takes its ship out of this system. Its record then has nothing that means something only here, so either system can
//! bring it back, at its own gate.

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::Pose;
use tradelane_bevy::{NetEntity, NetServer, Owner, Requested};
use tradelane_host::{Directory, Handle};
use tradelane_kit::glam::{DQuat, DVec3};
use tradelane_kit::{Armour, Character, Flight, Ship};

use super::boarding::Piloting;
use super::fleet::{DECK, Scrap, ShipNumber};
use super::hangar::{self, Hangar};
use super::ownership::OwnShip;
use super::player_record::{Aboard, KeptPlayer, Place};
use super::ship_record::KeptShip;
use crate::rules::Ask;
use crate::rules::map::STATIONS;
use crate::rules::star_system::{JUMP_GATE, JUMP_GATE_RADIUS_M, StarSystem};

/// Ships arrive in a square of so many rows, this far apart, so that they do not collide.
const ARRIVAL_ROWS: u64 = 7;
const ARRIVAL_SPACING_M: f64 = 20.0;
/// How often the gate looks for where it leads.
const LINK_EVERY_TICKS: u64 = 15;

/// On an avatar whose player is being handed over.
#[derive(Component)]
pub struct Jumping;

/// What clients were last told.
#[derive(Resource, Default)]
pub struct Announced(Option<StarSystem>);

pub fn plugin(app: &mut App) {
    app.init_resource::<Announced>().add_observer(jump);
}

/// The next system by name that has a server, or else the next of any. So the gates make a ring.
fn next_after<'a>(own: &str, systems: &'a Directory) -> Option<&'a String> {
    let others = systems.iter().filter(|(name, _)| *name != own);
    others.min_by_key(|(name, system)| (system.address.is_none(), name.as_str() < own, *name)).map(|(name, _)| name)
}

pub fn link(host: Res<Handle>, mut server: ResMut<NetServer>, mut announced: ResMut<Announced>) -> Result {
    if announced.0.is_none() || server.tick().0.is_multiple_of(LINK_EVERY_TICKS) {
        let (name, last) =
            (host.world().unwrap_or_default(), announced.0.as_ref().and_then(|last| last.gate_to.clone()));
        let gate_to = host.directory().map_or(last, |systems| next_after(name, &systems).cloned());
        let system = StarSystem { name: name.into(), gate_to };
        if announced.0.as_ref() != Some(&system) {
            server.set_settings(announced.0.insert(system))?;
        }
    }
    Ok(())
}

fn jump(
    mut asked: On<Requested<Ask>>,
    mut commands: Commands,
    (host, mut server, announced): (Res<Handle>, ResMut<NetServer>, Res<Announced>),
    pilots: Query<(&Piloting, &OwnShip)>,
    ships: Query<(&NetEntity, &ShipNumber, &Ship)>,
    characters: Query<(Entity, &Character)>,
) {
    let Ask::Jump = asked.action() else { return };
    let own = |(&Piloting(ship), OwnShip(own)): (&Piloting, &OwnShip)| {
        ships.get(ship).ok().filter(|(_, number, _)| *number == own)
    };
    let Some((id, _, ship)) = pilots.get(asked.body).ok().and_then(own) else {
        return asked.refuse("only the pilot of its own ship can jump");
    };
    let is_in_gate = ship.flight == Flight::Free && ship.pose.position.distance(JUMP_GATE) <= JUMP_GATE_RADIUS_M;
    let Some(system) = announced.0.as_ref().and_then(|here| here.gate_to.as_ref()).filter(|_| is_in_gate) else {
        return asked.refuse("there is no jump gate here");
    };
    if characters.iter().any(|(other, character)| other != asked.body && character.parent.0 == Some(id.id())) {
        return asked.refuse("a ship cannot jump with passengers");
    }
    match host.hand_over(&mut server, asked.client, system) {
        Ok(()) => {
            commands.entity(asked.body).insert(Jumping);
            asked.accept();
        }
        Err(cause) => asked.refuse(cause.to_string()),
    }
}

/// Hands a player over from wherever it is, or says why it stays.
pub fn send(world: &mut World, avatar: Entity, system: &str) -> Result<(), String> {
    let (host, &Owner(player)) =
        (world.resource::<Handle>().clone(), world.get(avatar).ok_or("the player is not in the game")?);
    host.hand_over(&mut world.resource_mut::<NetServer>(), player, system).map_err(|cause| cause.to_string())?;
    world.entity_mut(avatar).insert(Jumping);
    Ok(())
}

/// Takes a leaving player's own ship out of this system, and makes its record fit for any. One who was not flying it arrives on foot.
pub fn depart(world: &mut World, kept: &mut KeptPlayer) {
    let (own, aboard) = (kept.ship.take(), std::mem::take(&mut kept.place).aboard());
    let Some(number) = own else { return };
    let stowed = world.resource_mut::<Hangar>().remove(number).map(|ship| (ship.shield, ship.hull));
    let entity = hangar::entity_of(world, number);
    let armour = entity.and_then(|entity| world.get(entity)).map(|&Armour { shield, hull, .. }| (shield, hull));
    if let Some((shield, hull)) =
        armour.or(stowed).filter(|_| aboard.is_some_and(|aboard| aboard.ship == number && aboard.is_pilot))
    {
        kept.place = Place::Gate { shield, hull };
    }
    entity.inspect(|&entity| world.trigger(Scrap { entity }));
    world.flush();
}

/// Gives a player who has come through the gate its ship, facing the station.
pub fn arrive(world: &mut World, kept: &mut KeptPlayer) {
    let Place::Gate { shield, hull } = kept.place else { return };
    let mut hangar = world.resource_mut::<Hangar>();
    let (number, offset) =
        (hangar.new_number(), |row: u64| ((row % ARRIVAL_ROWS) as f64 - (ARRIVAL_ROWS / 2) as f64) * ARRIVAL_SPACING_M);
    let position = JUMP_GATE + DVec3::new(0.0, offset(number.0 / ARRIVAL_ROWS), offset(number.0));
    let rotation = DQuat::from_rotation_arc(DVec3::NEG_Z, (STATIONS[0] - JUMP_GATE).normalize());
    let ship = KeptShip::at_rest(Pose { rotation, ..Pose::at(position) }, kept.name.clone());
    hangar.insert(number, KeptShip { shield, hull, speed_bonus: kept.account.speed_bonus(), ..ship });
    hangar.queue_spawn(number);
    kept.ship = Some(number);
    kept.place = Place::Aboard(Aboard {
        ship: number,
        is_pilot: true,
        feet: [0.0, DECK.height_m, 0.0],
        yaw_deg: 0.0,
        is_ghost: false,
    });
}
