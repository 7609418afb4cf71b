//! The hint that leads a newcomer through the game's loop: dig, load, fly, sell and buy.
//!
//! A hint follows from the player's state alone. So it is right after a restart, a death or a detour.

use tradelane_kit::Flight;
use tradelane_kit::glam::DVec3;

use super::{Cockpit, Form, Me, Offer, Thing};
use crate::rules::map::{SPACE_FROM_M, STATIONS, lanes};
use crate::rules::market::Good;
use crate::rules::town::Town;
use crate::rules::trade::{MoveCargo, Order, ore_in};

/// A ship should climb this high before it flies on, to clear the other ships and the trees.
const TAKE_OFF_M: f64 = 20.0;
/// This far above a town or beside it, a pilot who has no ore is told to land.
const LANDING_FROM_M: f64 = 150.0;

/// What a newcomer should do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    /// Dig at a town's outcrop. So many of [`Hint::FIRST_LOAD`] have been picked up.
    DigOre(u32),
    /// Take a ship from a pad.
    TakeShip,
    /// Go to the player's own ship, and take its helm.
    Board,
    /// Move the ore into the hold.
    Load,
    /// Climb.
    TakeOff,
    /// Fly to the gate of a lane.
    FlyToLane,
    /// Wait while the autopilot, a lane or a station moves the ship.
    Wait,
    /// Fly to a station, and dock.
    Dock,
    /// Sell the cargo.
    Sell,
    /// Buy a pick or an engine.
    Buy,
    /// Leave the station, to fetch more ore.
    Launch,
    /// Take a lane back towards the ground, for more ore.
    Return,
    /// Fly to a town, for more ore.
    FlyToTown,
    /// Land, and get out.
    Land,
}

impl Hint {
    /// This much of any ore buys a power pick at the first station, at its usual prices.
    pub const FIRST_LOAD: u32 = 8;

    /// The hint for a player, with any place that it is about. `None` for one who has been round the loop, and for a passenger.
    pub(super) fn for_player(me: &Me, things: &[Thing]) -> Option<(Self, Option<DVec3>)> {
        if me.account.has_bought_gear || me.health.is_dead() {
            return None;
        }
        match me.cockpit {
            Some(cockpit) => Some(Self::at_helm(me, &cockpit)),
            None => me.character.parent.0.is_none().then(|| Self::on_foot(me, things)),
        }
    }

    fn on_foot(me: &Me, things: &[Thing]) -> (Self, Option<DVec3>) {
        let (feet, ore) = (me.character.position, ore_in(&me.bag));
        let (town, distance) = (Town::nearest(feet), |place: &DVec3| place.distance(feet) as u64);
        let free_ships = things.iter().filter(|thing| matches!(thing.form, Form::Ship { owner: None, .. }));
        let free_ship = free_ships.map(|thing| thing.pose.position).min_by_key(distance).unwrap_or(town.pad(0));
        match me.own_ship {
            _ if ore < Self::FIRST_LOAD && me.account.cargo() == 0 => (Self::DigOre(ore), Some(town.outcrop_centre())),
            Some(ship) if ship.distance(feet) < Town::RADIUS_M.max(2.0 * free_ship.distance(feet)) => {
                (Self::Board, Some(ship))
            }
            _ => (Self::TakeShip, Some(free_ship)),
        }
    }

    fn at_helm(me: &Me, Cockpit { ship, altitude_m, is_on_autopilot, .. }: &Cockpit) -> (Self, Option<DVec3>) {
        let (position, has_cargo) = (ship.pose.position, me.account.cargo() > 0);
        let nearest = |places: &[DVec3]| places.iter().copied().min_by_key(|place| place.distance(position) as u64);
        let ([up, across], town) = (lanes().map(|lane| lane.gates), Town::nearest(position).centre());
        let can_buy =
            |good| me.market.is_some_and(|market| Order::Buy(good, 1).quote(market, me.account, &me.bag).is_ok());
        match ship.flight {
            _ if me.cargo_move == Some(MoveCargo::Load) => (Self::Load, None),
            Flight::Docked(_) if has_cargo => (Self::Sell, None),
            Flight::Docked(_) if can_buy(Good::PowerPick) || can_buy(Good::Engine) => (Self::Buy, None),
            Flight::Docked(_) => (Self::Launch, None),
            flight if flight != Flight::Free || *is_on_autopilot => (Self::Wait, None),
            _ if position.y > SPACE_FROM_M && has_cargo => (Self::Dock, nearest(&STATIONS)),
            _ if position.y > SPACE_FROM_M => (Self::Return, nearest(&[up[1], across[1]])),
            _ if has_cargo && *altitude_m < TAKE_OFF_M && ship.pose.velocity.length() < 50.0 => (Self::TakeOff, None),
            _ if has_cargo => (Self::FlyToLane, Some(up[0])),
            _ if town.distance(position) < LANDING_FROM_M || me.offer == Some(Offer::Leave) => (Self::Land, None),
            _ => (Self::FlyToTown, Some(town)),
        }
    }
}
