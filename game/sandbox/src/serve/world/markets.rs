//! The markets on the server: judging trades and cargo, and restocking and saving.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::Pose;
use tradelane_bevy::{NetServer, Replicated, Requested};
use tradelane_host::Handle;
use tradelane_kit::{Carried, Fixture, Flight, Health, Ship};
use tradelane_store::{Records, Snapshot, including_disabled};

use super::boarding::Piloting;
use super::fleet::ShipNumber;
use super::inventory::Ledger;
use super::ownership::OwnShip;
use super::players::Location;
use super::seen_within;
use super::towns::Towns;
use crate::rules::items::Bag;
use crate::rules::map::STATION_RADIUS_M;
use crate::rules::market::{Market, Site};
use crate::rules::star_system::premiums_of;
use crate::rules::town::Town;
use crate::rules::trade::{Account, MoveCargo, Order, Trade};
use crate::rules::{BOARDING_REACH_M, COUNTER_REACH_M};

const MARKET: &str = "market";
const RESTOCK_INTERVAL: Duration = Duration::from_secs(30);
const TOWN_SEEN_WITHIN_M: f64 = 48.0;
/// This covers a station's berths.
const STATION_SEEN_WITHIN_M: f64 = 2.0 * STATION_RADIUS_M;

/// The sites whose markets are in the world. A market stays once it is open.
#[derive(Resource, Default)]
pub struct OpenSites(BTreeSet<Site>);

pub fn plugin(app: &mut App) {
    app.init_resource::<OpenSites>().add_observer(trade).add_observer(move_cargo);
}

fn entity(market: Market, host: &Handle) -> impl Bundle + use<> {
    let market = Market { premiums: premiums_of(host.world()), ..market };
    let range_m = if market.site.is_station() { STATION_SEEN_WITHIN_M } else { TOWN_SEEN_WITHIN_M };
    (Replicated, market, Fixture(Pose::at(market.site.position())), seen_within(range_m))
}

pub fn open(mut commands: Commands, (towns, host): (Res<Towns>, Res<Handle>), mut open: ResMut<OpenSites>) {
    let sites = Site::STATIONS.into_iter().chain(towns.active().map(Site::Town));
    sites.filter(|&site| open.0.insert(site)).for_each(|site| _ = commands.spawn(entity(Market::at(site), &host)));
}

pub fn restock(server: Res<NetServer>, mut markets: Query<&mut Market>) {
    if server.tick().0.is_multiple_of(server.tick_rate().ticks_in(RESTOCK_INTERVAL)) {
        markets.iter_mut().for_each(|mut market| market.restock());
    }
}

type Trader = (&'static mut Account, &'static mut Carried<Bag>, &'static Location, &'static Health);

fn trade(
    mut asked: On<Requested<Trade>>,
    mut ledger: ResMut<Ledger>,
    mut traders: Query<Trader>,
    mut markets: Query<&mut Market>,
    pilots: Query<(&Piloting, &OwnShip)>,
    ships: Query<(&ShipNumber, &Ship)>,
) {
    let Some((mut account, mut bag, at, _)) = traders.get_mut(asked.body).ok().filter(|(.., health)| !health.is_dead())
    else {
        return asked.refuse("only a living character trades");
    };
    let Some(mut market) = asked.target.and_then(|target| markets.get_mut(target).ok()) else {
        return asked.refuse("there is no market here");
    };
    let is_docked = pilots.get(asked.body).is_ok_and(|(&Piloting(ship), OwnShip(own))| {
        ships.get(ship).is_ok_and(|(number, ship)| number == own && matches!(ship.flight, Flight::Docked(_)))
    });
    let distance_m = at.feet.distance(market.site.position());
    let outcome = match market.site {
        Site::Town(_) if distance_m > COUNTER_REACH_M => Err("the counter is out of reach"),
        site if site.is_station() && !(is_docked && distance_m < STATION_SEEN_WITHIN_M) => {
            Err("a station trades with those who dock there in their own ships")
        }
        _ => asked.action().apply(&mut market, &mut account, &mut bag.0),
    };
    match outcome {
        Ok(credits) => {
            record(&mut ledger, asked.action().order, credits);
            asked.accept();
        }
        Err(reason) => asked.refuse(reason),
    }
}

/// Markets are outside the ledger, so whatever leaves one is created, and whatever enters one is destroyed.
fn record(ledger: &mut Ledger, order: Order, credits: u64) {
    match order {
        Order::Buy(good, count) => {
            ledger.created += good.item().map_or(0, |_| count.into());
            ledger.credits_destroyed += credits;
        }
        Order::Sell(_, count) => {
            ledger.destroyed += u64::from(count);
            ledger.credits_created += credits;
        }
    }
}

fn move_cargo(
    mut asked: On<Requested<MoveCargo>>,
    server: Res<NetServer>,
    mut traders: Query<(Trader, &OwnShip)>,
    ships: Query<(&ShipNumber, &Ship)>,
) {
    let Ok(((mut account, mut bag, at, health), OwnShip(own))) = traders.get_mut(asked.body) else {
        return asked.refuse("take a ship from a pad first");
    };
    let ship =
        ships.iter().find(|(number, _)| *number == own).and_then(|(_, ship)| server.scene().in_world(&ship.pose));
    let is_near = !health.is_dead() && ship.is_some_and(|ship| ship.position.distance(at.feet) <= BOARDING_REACH_M);
    match is_near
        .then_some(())
        .ok_or("your ship is out of reach")
        .and_then(|()| asked.action().apply(&mut account, &mut bag.0))
    {
        Ok(()) => asked.accept(),
        Err(reason) => asked.refuse(reason),
    }
}

pub fn save(world: &World, snapshot: &mut Snapshot) {
    for (_, &market) in including_disabled::<Market>(world) {
        let name = match market.site {
            Site::Town(Town { x, z }) => format!("town {x} {z}"),
            station => station.name().into(),
        };
        snapshot.put(MARKET, name, market);
    }
}

pub fn restore(world: &mut World, records: &Records) -> Result<()> {
    for (_, market) in records.all::<Market>(MARKET)? {
        if world.resource_mut::<OpenSites>().0.insert(market.site) {
            world.spawn(entity(market, world.resource()));
        }
    }
    Ok(())
}
