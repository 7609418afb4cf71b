//! Markets: what they stock, and their prices, which follow from the stock.

use serde::{Deserialize, Serialize};
use tradelane::Replicate;
use tradelane_kit::glam::DVec3;

use super::items::Item;
use super::map::{STATION_NAMES, STATIONS};
use super::town::Town;

/// A market buys no more of a good than this.
const MAX_STOCK: u16 = 2000;
/// A market asks this much more than it pays, so that buying and selling back is a loss.
const MARKUP_PERCENT: u64 = 10;

/// What is traded.
#[derive(Replicate, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Good {
    /// The commonest ore.
    Coal,
    /// A rarer ore.
    Iron,
    /// An ore that lies only deep down.
    Crystal,
    /// An [`Item::PowerPick`].
    PowerPick,
    /// An upgrade that makes the buyer's ship faster.
    Engine,
}

impl Good {
    /// In the order that markets list them.
    pub const ALL: [Self; 5] = [Self::Coal, Self::Iron, Self::Crystal, Self::PowerPick, Self::Engine];
    /// The goods that markets also buy, and that a hold takes.
    pub const ORES: [Self; 3] = [Self::Coal, Self::Iron, Self::Crystal];

    /// Whether it is one of [`ORES`](Self::ORES).
    pub fn is_ore(self) -> bool {
        Self::ORES.contains(&self)
    }

    /// The item that it is in a bag. An engine is none.
    pub fn item(self) -> Option<Item> {
        match self {
            Self::Coal => Some(Item::Block("coal_ore".into())),
            Self::Iron => Some(Item::Block("iron_ore".into())),
            Self::Crystal => Some(Item::Block("crystal".into())),
            Self::PowerPick => Some(Item::PowerPick),
            Self::Engine => None,
        }
    }
}

/// Where a market is.
#[derive(Replicate, Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Site {
    /// The first station.
    #[default]
    Highport,
    /// The second station.
    Farside,
    /// A town's trading post.
    Town(Town),
}

impl Site {
    /// In the order of [`STATIONS`].
    pub const STATIONS: [Self; 2] = [Self::Highport, Self::Farside];

    /// Whether ore is traded from a ship's hold. In a town it is traded from the bag.
    pub fn is_station(self) -> bool {
        !matches!(self, Self::Town(_))
    }

    /// What players call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Highport => STATION_NAMES[0],
            Self::Farside => STATION_NAMES[1],
            Self::Town(_) => "Trading post",
        }
    }

    /// A station's centre, or a town's counter.
    pub fn position(self) -> DVec3 {
        match self {
            Self::Highport => STATIONS[0],
            Self::Farside => STATIONS[1],
            Self::Town(town) => town.counter().bounds().centre(),
        }
    }

    /// The stock that the market drifts back to. With none, it does not deal in the good.
    pub fn usual_stock(self, good: Good) -> u16 {
        match (good, self.is_station()) {
            _ if good.is_ore() => 100,
            (_, true) => 3,
            (Good::PowerPick, false) => 1,
            (_, false) => 0,
        }
    }

    /// What the market pays at its usual stock, in hundredths of a credit.
    fn usual_cents(self, good: Good) -> u64 {
        let (credits, percent) = match self {
            Self::Highport => ([14, 26, 70, 60, 200], 100),
            Self::Farside => ([30, 20, 150, 90, 140], 100),
            // From 80% to 120%, and unlike the next town's in every direction.
            Self::Town(Town { x, z }) => {
                let step = (i64::from(x) + 3 * i64::from(z) + 2 * good as i64).rem_euclid(9) as u64;
                ([5, 10, 40, 70, 0], 80 + 5 * step)
            }
        };
        credits[good as usize] * percent
    }
}

/// A place to trade. Its prices double as a good runs out, and halve when it has three times its usual stock.
#[derive(Replicate, Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "server", derive(bevy_ecs::component::Component))]
pub struct Market {
    /// Where it is.
    pub site: Site,
    /// In the order of [`Good::ALL`].
    pub stock: [u16; 5],
    /// How much dearer each ore is in this star system, in percent.
    #[serde(skip)]
    pub premiums: [i8; 3],
}

impl Market {
    /// With its usual stock.
    pub fn at(site: Site) -> Self {
        Self { site, stock: Good::ALL.map(|good| site.usual_stock(good)), premiums: [0; 3] }
    }

    /// Whether it sells a good whenever it has any.
    pub fn deals_in(&self, good: Good) -> bool {
        self.site.usual_stock(good) > 0
    }

    /// The worth of the unit that takes the stock from `stock` to one more.
    fn unit_cents(&self, good: Good, stock: u16) -> u64 {
        let usual = u64::from(self.site.usual_stock(good));
        let percent =
            100_u64.saturating_add_signed(self.premiums.get(good as usize).map_or(0, |&premium| premium.into()));
        self.site.usual_cents(good) * percent / 100 * 2 * usual / (usual + u64::from(stock)).max(1)
    }

    /// What a player pays for some of a good. Each unit costs more than the last.
    pub fn cost(&self, good: Good, count: u16) -> Result<u64, &'static str> {
        let stock = self.stock[good as usize];
        let left = stock.checked_sub(count).filter(|_| self.deals_in(good)).ok_or("the market has run out")?;
        let ask = |stock| (self.unit_cents(good, stock) * (100 + MARKUP_PERCENT)).div_ceil(100 * 100).max(1);
        Ok((left..stock).map(ask).sum())
    }

    /// What a player gets for some of a good. Each unit fetches less than the last.
    pub fn proceeds(&self, good: Good, count: u16) -> Result<u64, &'static str> {
        good.is_ore().then_some(()).ok_or("markets buy only ore")?;
        let stock = self.stock[good as usize];
        let after = stock.checked_add(count).filter(|&after| after <= MAX_STOCK).ok_or("the market wants no more")?;
        Ok((stock..after).map(|stock| self.unit_cents(good, stock) / 100).sum())
    }

    /// Moves each stock a fifth of the way to the usual one.
    pub fn restock(&mut self) {
        for (stock, usual) in self.stock.iter_mut().zip(Self::at(self.site).stock) {
            let step = stock.abs_diff(usual).div_ceil(5);
            *stock = if *stock < usual { *stock + step } else { *stock - step };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buying_and_selling_back_never_pays_and_each_trade_moves_the_price() {
        let sites = Site::STATIONS.into_iter().chain((-5..5).map(|x| Site::Town(Town { x, z: 7 })));
        for (site, good) in sites.flat_map(|site| Good::ORES.map(|good| (site, good))) {
            let with = |stock| Market { stock: [stock; 5], ..Market::at(site) };
            for (stock, count) in [(1, 1), (100, 1), (100, 100), (MAX_STOCK, 64)] {
                assert!(with(stock).cost(good, count).unwrap() > with(stock - count).proceeds(good, count).unwrap());
            }
            let paid = [0, 100, 300].map(|stock| with(stock).unit_cents(good, stock));
            assert_eq!([paid[0], paid[1]], [2 * paid[1], paid[2] * 2 + paid[1] % 2]);
        }
    }

    #[test]
    fn ore_fetches_more_at_a_station_than_any_town_asks_and_towns_differ() {
        let town = |x, z| Market::at(Site::Town(Town { x, z }));
        for (site, good) in Site::STATIONS.into_iter().flat_map(|site| Good::ORES.map(|good| (site, good))) {
            let fetched = Market::at(site).proceeds(good, 10).unwrap();
            assert!((0..9).all(|x| town(x, 0).cost(good, 10).unwrap() < fetched), "{good:?} at {site:?}");
        }
        let paid = |x, z| town(x, z).proceeds(Good::Crystal, 1);
        assert!([(1, 0), (0, 1), (1, 1), (-1, 1)].iter().all(|&(x, z)| paid(x, z) != paid(0, 0)));
    }

    #[test]
    #[cfg(feature = "server")]
    fn there_is_ore_that_pays_to_carry_each_way_between_home_and_any_other_system() {
        use crate::rules::star_system::premiums_of;
        let highport = |system| Market { premiums: premiums_of(Some(system)), ..Market::at(Site::Highport) };
        assert_eq!(highport("sol"), Market::at(Site::Highport));
        for other in ["vega", "rigel", "a", "b", "system-2"] {
            for [from, to] in [["sol", other], [other, "sol"]].map(|systems| systems.map(highport)) {
                assert!(
                    Good::ORES.into_iter().any(|ore| from.cost(ore, 1).unwrap() < to.proceeds(ore, 1).unwrap()),
                    "{other}"
                );
            }
        }
    }

    #[test]
    fn a_market_comes_back_to_its_usual_stock() {
        let mut market = Market { stock: [0, MAX_STOCK, 100, 0, 3], ..Market::at(Site::Farside) };
        (0..40).for_each(|_| market.restock());
        assert_eq!(market, Market::at(Site::Farside));
    }
}
