//! A bot's trades.

use tradelane::{ActionId, Client, NetId, Verdict};
use tradelane_kit::Carried;

use crate::rules::items::Bag;
use crate::rules::market::{Good, Market};
use crate::rules::trade::{Account, Order, Trade};

#[derive(Default)]
pub struct Dealer {
    pending: Option<ActionId>,
    /// The trades that the server has accepted.
    pub trades: u64,
}

impl Dealer {
    /// Sells all of one ore at the market in view, or else buys one of the first of `wanted` that it can.
    pub fn deal(&mut self, client: &mut Client, body: NetId, wanted: &[Good]) -> Option<()> {
        let (entity, market) = client.iter::<Market>().next().filter(|_| client.pending_actions() == 0)?;
        let (account, Carried(bag)) = client.get::<Account>(body).zip(client.get::<Carried<Bag>>(body))?;
        let sales = Good::ORES.map(|ore| Order::Sell(ore, Order::on_hand(ore, &market, &account, &bag)));
        let mut orders = sales.into_iter().chain(wanted.iter().map(|&good| Order::Buy(good, 1)));
        let trade = orders.find_map(|order| Some(Trade { order, quoted: order.quote(market, account, &bag).ok()? }))?;
        self.pending = Some(client.act_at(body, entity, &trade).ok()?);
        Some(())
    }

    pub fn on_verdict(&mut self, verdict: &Verdict) {
        let is_trade = self.pending.take_if(|pending| *pending == verdict.action).is_some();
        self.trades += u64::from(is_trade && verdict.outcome.is_ok());
    }
}
