//! The `fly` script, which is the game's loop: dig ore, load a ship, ride the lane up, dock, sell and buy, return on autopilot,
//! and land. The bot shoots at any patrol that passes.
//!
//! The `jump` script is the same up to the station. From there it carries ore through the jump gate to the next system's station, and on.

use std::time::Duration;

use anyhow::Result;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane::limits::MAX_PENDING_ACTIONS;
use tradelane::{ActionId, Client, NetId, Tick, Verdict};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Character, Fire, Flight, Guns, Hands, LaneTrip, Ship, ShipInput, Space, Station, Weapon};
use tradelane_voxel::ClientWorld;

use super::dealer::Dealer;
use super::miner::{ENOUGH_ORE, mine, ore_carried};
use crate::rules::map::{SPACE_FROM_M, STATION_RADIUS_M, STATIONS, landing_place};
use crate::rules::market::Good;
use crate::rules::star_system::{JUMP_GATE, JUMP_GATE_RADIUS_M, StarSystem};
use crate::rules::trade::MoveCargo;
use crate::rules::{Ask, BOARDING_REACH_M, Helm, Nameplate};

const UP: LaneTrip = LaneTrip { lane: 0, is_return: false };
/// The time between requests, which is longer than a verdict and its result take on a bad link. A bot also stays docked
/// for this long.
const REQUEST_INTERVAL: Duration = Duration::from_secs(2);
const SHOOTS_WITHIN_M: f64 = 1500.0;
const SHOOTS_WITHIN_RAD: f64 = 0.9;
/// Each bot aims for its own point, up to this far from the goal, so that the bots do not collide.
const SPREAD_M: f64 = 90.0;
/// A bot climbs this high, over the other ships on their pads, before it flies on.
const TAKE_OFF_M: f64 = 16.0;

/// From this far away, the straight line to the gate would skim the hills, so a bot climbs first.
const FAR_M: f64 = 1500.0;
const ABOVE_LAND_M: f64 = 300.0;
/// A bot that has not dug its ore, or landed, after so long flies on without.
const MINING_TIME: Duration = Duration::from_secs(12);
const LANDING_TIME: Duration = Duration::from_secs(45);
/// Bots land round this point over the first town's clearing. They start to sink this near to their own spot.
const FIELD: DVec3 = DVec3::new(0.0, 60.0, 45.0);
const SINKS_WITHIN_M: f64 = 10.0;
/// A bot walks this far to its own ship, and otherwise takes another.
const WALKS_TO_OWN_M: f64 = 100.0;

#[derive(Clone, Copy, PartialEq)]
enum Leg {
    Mining,
    ToLane,
    ToStation,
    ToGate,
    Home,
    Landing,
}

pub struct Flier {
    rng: Pcg64Mcg,
    takes_gates: bool,
    offset: DVec3,
    leg: Leg,
    /// How long the bot has been mining or landing.
    waited: Duration,
    hands: Hands,
    pub dealer: Dealer,
    flight: Flight,
    wanted_ship: Option<NetId>,
    next_ask: Tick,
    /// The last request to jump, unless it was refused.
    jump_request: Option<ActionId>,
    guns: Guns,
    pub lane_trips: u64,
    pub dockings: u64,
    pub shots: u64,
}

impl Flier {
    pub fn new(seed: u64, takes_gates: bool) -> Self {
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let offset = DVec3::from([(); 3].map(|()| rng.random_range(-1.0..1.0))).clamp_length_max(1.0) * SPREAD_M;
        let (flight, wanted_ship, next_ask, guns, lane_trips, dockings, shots) = Default::default();
        let (leg, (waited, hands, dealer)) = (Leg::Mining, Default::default());
        Self {
            rng,
            takes_gates,
            offset,
            leg,
            waited,
            hands,
            dealer,
            flight,
            wanted_ship,
            next_ask,
            jump_request: None,
            guns,
            lane_trips,
            dockings,
            shots,
        }
    }

    pub fn tick(&mut self, client: &mut Client, body: NetId, (space, world): (&Space, &mut ClientWorld)) -> Result<()> {
        self.waited += client.tick_rate().map_or(Duration::ZERO, |rate| rate.interval());
        let Some(entity) = client.owned::<Ship>() else { return self.tick_on_foot(client, body, world) };
        if self.leg == Leg::Mining || (self.leg == Leg::Landing && self.waited > LANDING_TIME) {
            self.leg = Leg::ToLane;
        }
        if ore_carried(client, body) > 0
            && client.pending_actions() == 0
            && client.get::<Nameplate>(entity) == client.get(body)
        {
            client.act(body, &MoveCargo::Load).ok();
        }
        let confirmed = client.get::<Ship>(entity).unwrap_or_default();
        let ship = client.predicted(entity).unwrap_or(confirmed);
        self.track_flight(confirmed.flight, client);
        let input = match (confirmed.flight, self.leg) {
            (Flight::Docked(_), _) => {
                // The launch is not asked for while a trade waits for its verdict.
                match self.takes_gates {
                    true => self.dealer.haul(client, body),
                    false => self.dealer.deal(client, body, &[Good::Engine]),
                };
                if client.pending_actions() == 0 {
                    self.ask(client, body, None, Ask::Launch)?;
                }
                ShipInput::default()
            }
            (Flight::Free, Leg::Landing) => {
                if landing_place(&confirmed.pose, world.blocks()).is_some() {
                    self.ask(client, body, None, Ask::Leave)?;
                }
                self.land(&ship)
            }
            // A bot that has reconnected has forgotten which leg it was on.
            (Flight::Free, Leg::ToLane) if ship.pose.position.y > SPACE_FROM_M => {
                self.approach_station(client, body, &ship)?
            }
            (Flight::Free, Leg::ToLane) => self.steer_to_lane(&ship, space),
            (Flight::Free, Leg::ToStation) => self.approach_station(client, body, &ship)?,
            (Flight::Free, Leg::ToGate) => {
                if confirmed.pose.position.distance(JUMP_GATE) < JUMP_GATE_RADIUS_M {
                    self.ask(client, body, None, Ask::Jump)?;
                }
                self.steer_to_gate(&ship)
            }
            (Flight::Free, Leg::Home) if !client.is_driven(entity) => {
                self.ask(client, body, None, Ask::Autopilot(true)).map(|()| ShipInput::default())?
            }
            _ => ShipInput::default(),
        };
        client.set_input(entity, &input)?;
        if ship.flight == Flight::Free { self.shoot(client, entity, &ship) } else { Ok(()) }
    }

    fn track_flight(&mut self, flight: Flight, client: &Client) {
        match (std::mem::replace(&mut self.flight, flight), flight) {
            (Flight::InLane(trip), Flight::Free) => {
                (self.leg, self.waited) = (if trip == UP { Leg::ToStation } else { Leg::Landing }, Duration::ZERO);
                self.lane_trips += 1;
            }
            (Flight::Docked(_), _) => {}
            (before, Flight::Docked(_)) => {
                let has_gate = client.settings::<StarSystem>().is_some_and(|system| system.gate_to.is_some());
                self.leg = if self.takes_gates && has_gate { Leg::ToGate } else { Leg::Home };
                self.dockings += u64::from(before != Flight::Free);
                self.delay_next_ask(client);
            }
            _ => {}
        }
    }

    pub fn is_asking_to_jump(&self) -> bool {
        self.jump_request.is_some()
    }

    pub fn on_verdict(&mut self, verdict: &Verdict) {
        self.dealer.on_verdict(verdict);
        self.jump_request.take_if(|request| *request == verdict.action && verdict.outcome.is_err());
    }

    /// The bot is on a new connection, perhaps to another server with other ticks and entities.
    pub fn on_new_client(&mut self) {
        (self.next_ask, self.wanted_ship, self.guns, self.hands, self.jump_request) = Default::default();
        self.leg = if self.leg == Leg::ToGate { Leg::ToStation } else { self.leg };
    }

    fn delay_next_ask(&mut self, client: &Client) {
        self.next_ask =
            client.tick().unwrap_or_default() + client.tick_rate().map_or(0, |rate| rate.ticks_in(REQUEST_INTERVAL));
    }

    fn ask(&mut self, client: &mut Client, body: NetId, target: Option<NetId>, ask: Ask) -> Result<()> {
        if client.tick() >= Some(self.next_ask) && client.pending_actions() < MAX_PENDING_ACTIONS {
            self.delay_next_ask(client);
            let request = match target {
                Some(target) => client.act_at(body, target, &ask)?,
                None => client.act(body, &ask)?,
            };
            self.jump_request = (ask == Ask::Jump).then_some(request);
        }
        Ok(())
    }

    fn tick_on_foot(&mut self, client: &mut Client, body: NetId, world: &mut ClientWorld) -> Result<()> {
        if self.leg == Leg::Landing {
            (self.leg, self.waited) = (Leg::Mining, Duration::ZERO);
        }
        if self.leg == Leg::Mining && self.waited < MINING_TIME && ore_carried(client, body) < ENOUGH_ORE {
            let input = mine(client, body, &mut self.hands, world);
            return Ok(client.set_input(body, &input)?);
        }
        self.find_ship(client, body)
    }

    fn find_ship(&mut self, client: &mut Client, body: NetId) -> Result<()> {
        (self.leg, self.flight) = (Leg::ToLane, Flight::Free);
        let feet = client.predicted::<Character>(body).unwrap_or_default().position;
        let is_free = |ship: &NetId| client.get::<Helm>(*ship).is_some() && client.get::<Nameplate>(*ship).is_none();
        let mut near =
            client.drawn().near::<Ship>(feet.into(), WALKS_TO_OWN_M).filter(|(_, pose)| pose.position.y < TAKE_OFF_M);
        let own = near.find(|&(ship, _)| client.get::<Nameplate>(ship) == client.get(body)).map(|(ship, _)| ship);
        drop(near);
        self.wanted_ship = own.or(self.wanted_ship.filter(is_free)).or_else(|| {
            let mut free: Vec<_> = client.iter::<Helm>().map(|(ship, _)| ship).filter(is_free).collect();
            free.sort_unstable();
            free.get(self.rng.random_range(0..free.len().max(1))).copied()
        });
        let character = client.predicted::<Character>(body).unwrap_or_default();
        let target = self.wanted_ship.and_then(|ship| Some((ship, client.get::<Ship>(ship)?.pose.position)));
        let mut input = target.map(|(_, position)| character.steer_to(position)).unwrap_or_default();
        input.run = true;
        client.set_input(body, &input)?;
        match target.filter(|(_, position)| position.distance(character.position) < BOARDING_REACH_M * 0.8) {
            Some((ship, _)) => self.ask(client, body, Some(ship), Ask::Pilot),
            None => Ok(()),
        }
    }

    fn land(&self, ship: &Ship) -> ShipInput {
        let (spot, position) = (FIELD + self.offset * DVec3::new(0.5, 0.0, 0.2), ship.pose.position);
        if position.distance(spot) > SINKS_WITHIN_M && position.y > spot.y - SINKS_WITHIN_M / 2.0 {
            return ship.steer_to(spot);
        }
        let up = -((position.y - Ship::RADIUS_M) / spot.y).clamp(0.1, 1.0) as f32;
        ShipInput { up, ..ship.turn_to(ship.ahead().with_y(0.0), DVec3::Y) }
    }

    fn steer_to_lane(&self, ship: &Ship, space: &Space) -> ShipInput {
        let gate = space.lanes[0].gates[0];
        match ship.pose.position {
            position if position.y < TAKE_OFF_M => ShipInput { up: 1.0, ..ship.steer_to(gate) },
            position if position.y < ABOVE_LAND_M && position.distance(gate) > FAR_M => {
                ship.steer_to(position + ((gate - position).normalize() + DVec3::Y) * ABOVE_LAND_M)
            }
            position if position.distance(gate) > space.lanes[0].gate_radius_m => ship.steer_to(gate + self.offset),
            _ => ship.steer_into(UP, &space.lanes),
        }
    }

    /// A berth may be on the station's far side, so the way leads round it.
    fn steer_to_gate(&self, ship: &Ship) -> ShipInput {
        let (outwards, to_gate) = (ship.pose.position - STATIONS[0], (JUMP_GATE - STATIONS[0]).normalize());
        let aside = outwards.reject_from(to_gate).normalize_or(DVec3::NEG_Y);
        match outwards.dot(to_gate) < 0.0 {
            true => ship.steer_to(STATIONS[0] + (aside * 2.0 + to_gate) * STATION_RADIUS_M),
            false => ship.steer_to(JUMP_GATE + self.offset / 2.0),
        }
    }

    fn approach_station(&mut self, client: &mut Client, body: NetId, ship: &Ship) -> Result<ShipInput> {
        let place = |(entity, station)| Some((entity, station, client.drawn().pose(entity)?.position));
        let stations = client.iter::<Station>().filter_map(place);
        let nearest = stations.min_by_key(|(.., centre)| centre.distance(ship.pose.position) as u64);
        let Some((entity, station, centre)) = nearest else { return Ok(ShipInput::default()) };
        if station.reaches((ship.pose.position - centre) * 1.1) {
            self.ask(client, body, Some(entity), Ask::Dock)?;
        }
        Ok(ship.steer_to(centre + (DVec3::NEG_Y * SPREAD_M + self.offset).normalize() * (station.radius_m + SPREAD_M)))
    }

    fn shoot(&mut self, client: &mut Client, entity: NetId, ship: &Ship) -> Result<()> {
        let Some((tick, tick_rate)) = client.tick().zip(client.tick_rate()) else { return Ok(()) };
        // Searching for a target is costly, so the bot searches only when a weapon is ready.
        for weapon in
            [Weapon::Gun, Weapon::Launcher].into_iter().filter(|&weapon| self.guns.pull(weapon, tick, tick_rate))
        {
            let fire = Fire::new(weapon, ship);
            let mut near = client.drawn().near::<Ship>(fire.from.into(), SHOOTS_WITHIN_M);
            let is_ahead = |position: DVec3| (position - fire.from).angle_between(fire.towards) < SHOOTS_WITHIN_RAD;
            let found = near.find(|&(other, pose)| client.get::<Helm>(other).is_none() && is_ahead(pose.position));
            drop(near);
            if let Some((patrol, pose)) =
                found.filter(|&(patrol, _)| client.contains(patrol) && client.pending_actions() < MAX_PENDING_ACTIONS)
            {
                client.act_at(entity, patrol, &Fire { towards: (pose.position - fire.from).normalize(), ..fire })?;
                self.shots += 1;
            }
        }
        Ok(())
    }
}
