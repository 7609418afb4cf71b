//! A player's credits and cargo, and the predicted actions that change them.
//!
//! Each action has one `apply`, which the client runs as its prediction and the server as its judgement.

use serde::{Deserialize, Serialize};
use tradelane::{Action, ActionError, Forecast, Replicate};
use tradelane_kit::{Carried, Inventory, Ship, Stack};

use super::items::Bag;
use super::market::{Good, Market};

/// Others may trade while an order is on its way, so an order accepts a price that is this much worse than was shown.
const SLIPPAGE_PERCENT: u64 = 10;

/// What a player has besides its bag. None of it is lost by a death or a wreck, and only that player is sent it.
#[derive(Replicate, Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "server", derive(bevy_ecs::component::Component))]
#[serde(default)]
pub struct Account {
    /// Money.
    #[replicate(to = owner)]
    pub credits: u64,
    /// The ore in the hold of whichever ship is the player's, in the order of [`Good::ORES`].
    #[replicate(to = owner)]
    pub hold: [u16; 3],
    /// How many engines the player has bought.
    #[replicate(to = owner)]
    pub engines: u8,
    /// Whether the player has ever bought a pick or an engine, which ends the hints.
    #[replicate(to = owner)]
    pub has_bought_gear: bool,
}

impl Account {
    /// The most ore that a hold takes.
    pub const HOLD_SIZE: u32 = 200;
    /// The most engines that a ship takes.
    pub const MAX_ENGINES: u8 = 2;

    /// All the ore in the hold.
    pub fn cargo(&self) -> u32 {
        self.hold.iter().copied().map(u32::from).sum()
    }

    /// What the engines add to the speed of the player's ship.
    pub fn speed_bonus(&self) -> f32 {
        Ship::MAX_SPEED_BONUS * f32::from(self.engines.min(Self::MAX_ENGINES)) / f32::from(Self::MAX_ENGINES)
    }

    fn room(&self) -> u16 {
        Self::HOLD_SIZE.saturating_sub(self.cargo()) as u16
    }
}

fn count_in(bag: &Bag, good: Good) -> u16 {
    good.item().map_or(0, |item| bag.count(&item).try_into().unwrap_or(u16::MAX))
}

/// All the ore in a bag.
pub fn ore_in(bag: &Bag) -> u32 {
    Good::ORES.into_iter().map(|ore| u32::from(count_in(bag, ore))).sum()
}

/// Predicts a change to the acting player's account and bag.
fn predict_change<R>(
    forecast: &mut Forecast,
    change: impl FnOnce(&mut Account, &mut Bag) -> Result<R, &'static str>,
) -> Result<(), ActionError> {
    let mut account = forecast.get::<Account>(forecast.body()).ok_or("the body has no account")?;
    Carried::change(forecast, |bag| change(&mut account, bag))?;
    forecast.set(forecast.body(), &account)
}

/// The action of moving all the ore that fits between the bag and the hold.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq)]
pub enum MoveCargo {
    /// Into the hold.
    Load,
    /// Into the bag.
    Unload,
}

impl MoveCargo {
    pub(crate) fn apply(self, account: &mut Account, bag: &mut Bag) -> Result<(), &'static str> {
        let before = account.hold;
        for (ore, item) in Good::ORES.into_iter().filter_map(|ore| Some((ore, ore.item()?))) {
            let (loadable, held) = (count_in(bag, ore).min(account.room()), &mut account.hold[ore as usize]);
            match self {
                Self::Load if bag.remove(&Stack { item: item.clone(), count: loadable }).is_ok() => *held += loadable,
                Self::Load => {}
                Self::Unload => *held = bag.add(Stack { item, count: *held }).map_or(0, |rest| rest.count),
            }
        }
        (account.hold != before).then_some(()).ok_or("there is no ore to move, or no room for it")
    }
}

impl Action for MoveCargo {
    fn predict(&self, forecast: &mut Forecast) -> Result<(), ActionError> {
        predict_change(forecast, |account, bag| self.apply(account, bag))
    }
}

/// What a player wants of a market.
#[derive(Replicate, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// To buy so many of a good.
    Buy(Good, u16),
    /// To sell so many of a good.
    Sell(Good, u16),
}

impl Order {
    /// The credits that would change hands, or why the order cannot be filled.
    pub fn quote(self, mut market: Market, mut account: Account, bag: &Bag) -> Result<u64, &'static str> {
        self.fill(&mut market, &mut account, &mut bag.clone())
    }

    /// How many of a good a player has where this market takes them from.
    pub fn on_hand(good: Good, market: &Market, account: &Account, bag: &Bag) -> u16 {
        match good {
            Good::Engine => account.engines.into(),
            _ if good.is_ore() && market.site.is_station() => account.hold[good as usize],
            _ => count_in(bag, good),
        }
    }

    /// On an error, the arguments may be partly changed.
    fn fill(self, market: &mut Market, account: &mut Account, bag: &mut Bag) -> Result<u64, &'static str> {
        let (Self::Buy(good, count) | Self::Sell(good, count)) = self;
        (count > 0).then_some(()).ok_or("there is nothing to trade")?;
        let uses_hold = good.is_ore() && market.site.is_station();
        if let Self::Sell(..) = self {
            let proceeds = market.proceeds(good, count)?;
            match good.item() {
                _ if uses_hold => {
                    account.hold[good as usize].checked_sub(count).map(|left| account.hold[good as usize] = left)
                }
                item => item.and_then(|item| bag.remove(&Stack { item, count }).ok()),
            }
            .ok_or("you do not have that many")?;
            market.stock[good as usize] += count;
            account.credits = account.credits.saturating_add(proceeds);
            return Ok(proceeds);
        }
        let cost = market.cost(good, count)?;
        account.credits = account.credits.checked_sub(cost).ok_or("you have too few credits")?;
        match good.item() {
            _ if uses_hold && count > account.room() => return Err("the hold is full"),
            _ if uses_hold => account.hold[good as usize] += count,
            Some(item) => bag.add(Stack { item, count }).map_or(Ok(()), |_| Err("your bag is full"))?,
            None if count > u16::from(Account::MAX_ENGINES.saturating_sub(account.engines)) => {
                return Err("your ship takes no more engines");
            }
            None => account.engines += count as u8,
        }
        market.stock[good as usize] -= count;
        account.has_bought_gear |= !good.is_ore();
        Ok(cost)
    }
}

/// The action of trading with the market that it is aimed at. All of the order is filled, or none.
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub struct Trade {
    pub order: Order,
    /// The credits that the player was shown.
    pub quoted: u64,
}

impl Trade {
    /// Returns the credits that changed hands.
    pub fn apply(&self, market: &mut Market, account: &mut Account, bag: &mut Bag) -> Result<u64, &'static str> {
        let (mut new_market, mut new_account, mut new_bag) = (*market, *account, bag.clone());
        let credits = self.order.fill(&mut new_market, &mut new_account, &mut new_bag)?;
        let worse_by = match self.order {
            Order::Buy(..) => credits.saturating_sub(self.quoted),
            Order::Sell(..) => self.quoted.saturating_sub(credits),
        };
        if worse_by > self.quoted.saturating_mul(SLIPPAGE_PERCENT) / 100 {
            return Err("the price has changed");
        }
        (*market, *account, *bag) = (new_market, new_account, new_bag);
        Ok(credits)
    }
}

impl Action for Trade {
    fn predict(&self, forecast: &mut Forecast) -> Result<(), ActionError> {
        let found = forecast.target().and_then(|target| Some((target, forecast.get::<Market>(target)?)));
        let (target, mut market) = found.ok_or("there is no market here")?;
        predict_change(forecast, |account, bag| self.apply(&mut market, account, bag))?;
        forecast.set(target, &market)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::market::Site;

    fn bag_with_iron(count: u16) -> Bag {
        let mut bag = Bag::new(4);
        assert_eq!(bag.add(Stack { item: Good::Iron.item().unwrap(), count }), None);
        bag
    }

    #[test]
    fn cargo_moves_as_far_as_it_fits_and_none_is_lost() {
        let (mut account, mut bag) = (Account { hold: [150, 0, 0], ..Account::default() }, bag_with_iron(200));
        MoveCargo::Load.apply(&mut account, &mut bag).unwrap();
        assert_eq!((account.hold, ore_in(&bag)), ([150, 50, 0], 150));
        MoveCargo::Load.apply(&mut account, &mut bag).unwrap_err();
        MoveCargo::Unload.apply(&mut account, &mut bag).unwrap();
        assert_eq!((account.hold, ore_in(&bag)), ([86, 8, 0], 256));
    }

    #[test]
    fn a_refused_trade_says_why_and_changes_nothing() {
        let account = Account { credits: 300, hold: [0, 199, 0], engines: 2, ..Account::default() };
        let before = (Market::at(Site::Highport), account, bag_with_iron(256));
        for (order, quoted, reason) in [
            (Order::Sell(Good::Coal, 1), 0, "you do not have that many"),
            (Order::Sell(Good::Iron, 0), 0, "there is nothing to trade"),
            (Order::Sell(Good::Iron, u16::MAX), 0, "the market wants no more"),
            (Order::Sell(Good::Iron, 1), 30, "the price has changed"),
            (Order::Sell(Good::Engine, 1), 0, "markets buy only ore"),
            (Order::Buy(Good::Coal, 1), 10, "the price has changed"),
            (Order::Buy(Good::Coal, 2), u64::MAX, "the hold is full"),
            (Order::Buy(Good::Coal, 101), u64::MAX, "the market has run out"),
            (Order::Buy(Good::Crystal, 9), u64::MAX, "you have too few credits"),
            (Order::Buy(Good::PowerPick, 1), u64::MAX, "your bag is full"),
            (Order::Buy(Good::Engine, 1), u64::MAX, "your ship takes no more engines"),
        ] {
            let mut after = before.clone();
            assert_eq!(Trade { order, quoted }.apply(&mut after.0, &mut after.1, &mut after.2), Err(reason));
            assert_eq!(after, before);
        }
    }
}
