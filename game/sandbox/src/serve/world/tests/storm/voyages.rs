//! Ships in flight, whose crews stay aboard through lost connections, bans and restarts.

use tradelane::Pose;
use tradelane_bevy::{BodyCommands, NetEntity, Owner};

use super::super::returning::LONG_LANE;
use super::*;
use crate::serve::world::fleet::{DECK, ShipNumber};
use crate::serve::world::ownership::OwnShip;

/// Before this x a ship in the long lane does not slow down, and only a teleport or a death takes anyone off it.
const BRAKING_FROM_M: f64 = 235_000.0;

#[derive(Clone, Copy, Debug)]
struct Sighting {
    ship: ShipNumber,
    x: f64,
    speed: f64,
    is_pilot: bool,
    /// Whether the player has been out of the world since.
    has_left: bool,
}

/// Where each player who is in the long lane was last seen. It follows the characters, and not what the game saves.
#[derive(Clone, Default)]
pub struct Voyages {
    aboard: BTreeMap<String, Sighting>,
    /// Those who have been told to teleport, and may leave their ships.
    excused: BTreeSet<String>,
}

impl Voyages {
    pub fn excuse(&mut self, name: &str) {
        self.excused.insert(name.into());
    }

    pub fn all_have_left(&mut self) {
        self.aboard.values_mut().for_each(|sighting| sighting.has_left = true);
    }
}

impl Storm {
    /// Puts the last two guests on a ship from a pad, and that at full speed in the long lane. `None` unless both are on foot.
    pub fn launch(&mut self) -> Option<()> {
        let crew = if self.rng.random() { [1, 2] } else { [2, 1] }.map(|from_end| self.guests.len() - from_end);
        let world = self.host.game.world_mut();
        let mut avatars = world.query::<(Entity, &players::Avatar, &Character, &Health, &Owner)>();
        let [pilot, passenger] = crew.map(|guest| {
            let (body, _, character, health, owner) =
                avatars.iter(world).find(|(_, one, ..)| one.name == NAMES[guest])?;
            let is_free = character.parent.0.is_none() && world.get::<boarding::Piloting>(body).is_none();
            (is_free && !health.is_dead()).then_some((body, owner.0))
        });
        let ((pilot, player), (passenger, _)) = pilot.zip(passenger)?;
        let mut ships = world.query_filtered::<(Entity, &NetEntity, &Helm, &mut Ship), Without<Nameplate>>();
        let is_parked = |helm: &Helm, ship: &Ship| !helm.is_taken && ship.pose.position.y < 10.0;
        let (entity, id, _, mut ship) = ships.iter_mut(world).find(|(_, _, helm, ship)| is_parked(helm, ship))?;

        let ([gate, _], parent) = (LONG_LANE.gates(&map::lanes())?, id.id());
        let rotation = glam::DQuat::from_rotation_arc(DVec3::NEG_Z, DVec3::X);
        let pose = Pose { velocity: DVec3::X * 2500.0, rotation, ..Pose::at(gate) };
        *ship = Ship { flight: Flight::InLane(LONG_LANE), ..Ship::at(pose) };
        let mut commands = world.commands();
        commands.mark_teleport(entity);
        boarding::take_helm(&mut commands, pilot, entity, player);
        commands.command_body(pilot, CharacterCommand::Sit { parent, seat: boarding::SEAT });
        commands.command_body(passenger, CharacterCommand::Sit { parent, seat: DVec3::Y * DECK.height_m });
        commands.command_body(passenger, CharacterCommand::SetMode(Mode::Walking));
        world.flush();
        Some(())
    }

    /// Whoever was last seen in the lane is next seen on the same ship, no slower, no further back and in the same role.
    pub fn check_voyages(&mut self) {
        let (world, Voyages { aboard, excused }) = (self.host.game.world_mut(), &mut self.voyages);
        let (mut present, mut resumed) = (BTreeSet::new(), 0);
        let mut avatars = world.query::<(&players::Avatar, &Character, &Health, Has<boarding::Piloting>)>();
        for (players::Avatar { name, .. }, character, health, is_pilot) in avatars.iter(world) {
            present.insert(name.clone());
            let parent = character.parent.0.and_then(|id| world.resource::<NetEntities>().get(id));
            let ship = parent.and_then(|ship| world.get::<ShipNumber>(ship).zip(world.get::<Ship>(ship)));
            let before = aboard.remove(name);
            let Some((&ship, &Ship { pose, flight, .. })) = ship.filter(|_| !health.is_dead()) else {
                let may_leave = excused.remove(name) || health.is_dead();
                assert!(before.is_none() || may_leave, "{name} was at {before:?}, and is now on foot");
                continue;
            };
            let (x, is_in_lane) = (pose.position.x, flight == Flight::InLane(LONG_LANE));
            if let Some(before) = before {
                let is_at_speed = x >= BRAKING_FROM_M || (is_in_lane && pose.velocity.x >= before.speed);
                assert!(ship == before.ship && x >= before.x && is_at_speed, "{name} was at {before:?}, not {pose:?}");
                let has_helm = is_pilot || parent.is_some_and(|ship| world.get::<boarding::Pilot>(ship).is_some());
                assert!(has_helm || !before.is_pilot || excused.contains(name), "{name} has lost the helm");
                resumed += u64::from(before.has_left);
            }
            if is_in_lane && x < BRAKING_FROM_M {
                aboard.insert(name.clone(), Sighting { ship, x, speed: pose.velocity.x, is_pilot, has_left: false });
            }
        }
        aboard.iter_mut().for_each(|(name, sighting)| sighting.has_left |= !present.contains(name));
        self.count("returns to a ship in a lane", resumed);
    }

    /// No ship is there twice, and none is stowed that nobody can come back to.
    pub fn check_ships(&mut self) {
        let world = self.host.game.world_mut();
        let in_world = Vec::from_iter(world.query::<&ShipNumber>().iter(world).copied());
        let arriving = Vec::from_iter(world.query::<&spawning::PendingSpawn>().iter(world).map(|one| one.0));
        let saved = self.host.save.reader().all().unwrap();
        let mut offline = world.resource::<offline_players::OfflinePlayers>().all(&saved).unwrap();
        world.query::<&players::Avatar>().iter(world).for_each(|avatar| _ = offline.remove(&avatar.identity));
        let own = Vec::from_iter(world.query::<&OwnShip>().iter(world).map(|own| own.0));
        let own = Vec::from_iter(own.into_iter().chain(offline.values().filter_map(|one| one.ship)));
        assert_eq!(BTreeSet::from_iter(&own).len(), own.len(), "a ship has two owners");
        let places = offline.values().map(|one| one.place).chain(arriving);
        let claimed = BTreeSet::from_iter(places.filter_map(|place| Some(place.aboard()?.ship)).chain(own));
        let kept = world.resource::<hangar::Hangar>().all(&saved).unwrap();
        assert_eq!(BTreeSet::from_iter(kept.keys().chain(&in_world)).len(), kept.len() + in_world.len(), "a twin ship");
        assert!(kept.iter().all(|(number, ship)| !ship.is_stowed || claimed.contains(number)), "a ship is nobody's");
    }
}
