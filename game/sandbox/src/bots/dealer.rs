//! A bot's trades.

use tradelane::{ActionId, Client, NetId, Verdict};
use tradelane_kit::Carried;

use crate::rules::items::Bag;
use crate::rules::market::{Good, Market};
use crate::rules::trade::{Account, Order, Trade};

/// How much ore a bot carries between star systems.
const LOAD: u16 = 10;

#[derive(Default)]
pub struct Dealer {
    pending: Option<ActionId>,
    /// The trades that the server has accepted.
    pub trades: u64,
}

impl Dealer {
    /// Sells all of one ore at the market in view, or else buys one of the first of `wanted` that it can.
    pub fn deal(&mut self, client: &mut Client, body: NetId, wanted: &[Good]) -> Option<()> {
        self.place_first(client, body, |market, account, bag| {
            let sales = Good::ORES.map(|ore| Order::Sell(ore, Order::on_hand(ore, market, account, bag)));
            sales.into_iter().chain(wanted.iter().map(|&good| Order::Buy(good, 1))).collect()
        })
    }

    /// Buys a load of the ore that is cheapest in this star system, once it has sold the others.
    pub fn haul(&mut self, client: &mut Client, body: NetId) -> Option<()> {
        self.place_first(client, body, |market, account, _| {
            let mut ores = Good::ORES;
            ores.sort_by_key(|&ore| market.premiums[ore as usize]);
            let (held, [cheapest, others @ ..]) = (|ore: Good| account.hold[ore as usize], ores);
            let purchases = (1..=LOAD.saturating_sub(held(cheapest))).rev().map(|count| Order::Buy(cheapest, count));
            others.into_iter().map(|ore| Order::Sell(ore, held(ore))).chain(purchases).collect()
        })
    }

    /// Places the first of some orders that the market in view would fill.
    fn place_first(
        &mut self,
        client: &mut Client,
        body: NetId,
        orders: impl FnOnce(&Market, &Account, &Bag) -> Vec<Order>,
    ) -> Option<()> {
        let (entity, market) = client.iter::<Market>().next().filter(|_| client.pending_actions() == 0)?;
        let (account, Carried(bag)) = client.get::<Account>(body).zip(client.get::<Carried<Bag>>(body))?;
        let quote = |order: Order| Some(Trade { order, quoted: order.quote(market, account, &bag).ok()? });
        let trade = orders(&market, &account, &bag).into_iter().find_map(quote)?;
        self.pending = Some(client.act_at(body, entity, &trade).ok()?);
        Some(())
    }

    pub fn on_verdict(&mut self, verdict: &Verdict) {
        let is_trade = self.pending.take_if(|pending| *pending == verdict.action).is_some();
        self.trades += u64::from(is_trade && verdict.outcome.is_ok());
    }
}
