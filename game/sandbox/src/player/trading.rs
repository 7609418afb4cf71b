//! The player's own ship, its cargo, and the market that is open.

use tradelane::NetId;
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Flight, Ship};

use super::offer::MARGIN;
use super::{Happening, Session};
use crate::rules::market::Market;
use crate::rules::trade::{Account, MoveCargo, Order, Trade, ore_in};
use crate::rules::{BOARDING_REACH_M, COUNTER_REACH_M, Nameplate};

impl Session {
    pub(super) fn account(&self) -> Option<Account> {
        self.client.get(self.body()?)
    }

    pub(super) fn feet(&self) -> Option<DVec3> {
        Some(self.client.drawn().pose(self.body()?)?.position)
    }

    pub(super) fn is_own(&self, ship: NetId) -> bool {
        self.client
            .get::<Nameplate>(ship)
            .is_some_and(|owner| self.body().and_then(|body| self.client.get(body)) == Some(owner))
    }

    /// The market of the station that the player has docked at, or of the counter that the player stands by.
    pub(super) fn market_in_reach(&self) -> Option<(NetId, Market)> {
        let (feet, flight) = (self.feet()?, self.client.owned::<Ship>().and_then(|ship| self.client.get::<Ship>(ship)));
        self.client.iter::<Market>().find(|(_, Market { site, .. })| match flight {
            Some(Ship { flight, .. }) => site.is_station() && matches!(flight, Flight::Docked(_)),
            None => self.active_character().is_some() && site.position().distance(feet) < COUNTER_REACH_M * MARGIN,
        })
    }

    /// A station's market is open for as long as the ship is docked.
    pub(super) fn open_market(&self) -> Option<(NetId, Market)> {
        self.market_in_reach().filter(|(_, market)| market.site.is_station() || self.on_foot.wants_market)
    }

    pub(super) fn trade(&mut self, order: Order) -> Option<()> {
        let (entity, market) = self.open_market()?;
        match order.quote(market, self.account()?, &self.bag()?) {
            Ok(quoted) => self.act(Some(entity), &Trade { order, quoted })?,
            Err(reason) => {
                self.emit(Happening::Refused(reason.into()));
                return None;
            }
        };
        self.sound("pick_up", self.feet()?);
        Some(())
    }

    /// What [`Deed::MoveCargo`](super::Deed::MoveCargo) would do.
    pub(super) fn cargo_move(&self) -> Option<MoveCargo> {
        let (scene, account, helm) = (self.client.drawn(), self.account()?, self.client.owned::<Ship>());
        scene.near::<Ship>(self.feet()?.into(), BOARDING_REACH_M * MARGIN).find(|&(ship, _)| self.is_own(ship))?;
        let can_load = ore_in(&self.bag()?) > 0 && account.cargo() < Account::HOLD_SIZE;
        can_load.then_some(MoveCargo::Load).or((helm.is_none() && account.cargo() > 0).then_some(MoveCargo::Unload))
    }

    pub(super) fn move_cargo(&mut self) -> Option<()> {
        let Some(cargo_move) = self.cargo_move() else {
            self.emit(Happening::Refused("to load or unload, be at your own ship with ore".into()));
            return None;
        };
        self.act(None, &cargo_move)?;
        self.sound("place", self.feet()?);
        Some(())
    }
}
