//! A market's window.

use bevy::prelude::{Res, ResMut, Result};
use bevy_egui::EguiContexts;
use bevy_egui::egui::*;
use tradelane_sandbox::{Account, Deed, Good, Market, Me, Order};

use super::theme::{ACCENT, FAINT, PANEL, panel, sentence, wide_button};
use crate::bindings::Control;
use crate::game::{LastFrame, PendingInput};
use crate::settings::Settings;

/// How much ore one click buys.
const ORE_LOT: u16 = 10;

/// A good's name, and for gear what it is good for.
fn describe(good: Good) -> (&'static str, &'static str) {
    match good {
        Good::Coal => ("Coal", ""),
        Good::Iron => ("Iron", ""),
        Good::Crystal => ("Crystal", ""),
        Good::PowerPick => ("Power pick", "Digs faster, never wears, twice the ore in town"),
        Good::Engine => ("Engine", "Your ship flies a quarter faster. Two will fit"),
    }
}

/// A button that shows an order's price, and says why not if the order cannot be filled. Returns the order if it is clicked.
fn order_button(ui: &mut Ui, (label, order): (String, Order), market: Market, me: &Me) -> Option<Order> {
    let quote = order.quote(market, me.account, &me.bag);
    let listed = match order {
        Order::Buy(good, count) => market.cost(good, count),
        Order::Sell(good, count) => market.proceeds(good, count),
    };
    let text =
        listed.ok().filter(|&credits| credits > 0).map_or(label.clone(), |credits| format!("{label} for {credits}"));
    let button = ui.add_enabled(quote.is_ok(), Button::new(RichText::new(text).size(15.0)).min_size(vec2(138.0, 26.0)));
    button.on_disabled_hover_text(sentence(quote.err().unwrap_or_default())).clicked().then_some(order)
}

fn row(ui: &mut Ui, good: Good, market: Market, me: &Me) -> Option<Order> {
    let ((name, purpose), stock) = (describe(good), market.stock[good as usize]);
    let on_hand = Order::on_hand(good, &market, &me.account, &me.bag);
    ui.label(name);
    ui.label(on_hand.to_string());
    ui.colored_label(FAINT, stock.to_string());
    let lot = if good.is_ore() { ORE_LOT.min(stock).max(1) } else { 1 };
    let purchase = order_button(ui, (format!("Buy {lot}"), Order::Buy(good, lot)), market, me);
    let sale = ui.horizontal(|ui| {
        if !good.is_ore() {
            ui.label(RichText::new(purpose).size(13.0).color(FAINT));
            return None;
        }
        let sale = order_button(ui, ("Sell all".into(), Order::Sell(good, on_hand)), market, me);
        market.proceeds(good, 1).inspect(|each| _ = ui.colored_label(FAINT, format!("{each} each, then less"))).ok();
        sale
    });
    ui.end_row();
    purchase.or(sale.inner)
}

pub fn show(
    mut contexts: EguiContexts,
    (last_frame, settings): (Res<LastFrame>, Res<Settings>),
    mut pending_input: ResMut<PendingInput>,
) -> Result {
    let Some((me, market)) = last_frame.picture.me.as_ref().and_then(|me| Some((me, me.market?))) else {
        return Ok(());
    };
    let is_station = market.site.is_station();
    panel(contexts.ctx_mut()?, "market", (Align2::CENTER_CENTER, vec2(0.0, 34.0)), PANEL, |ui| {
        ui.set_width(690.0);
        ui.spacing_mut().interact_size.y = 26.0;
        let funds = RichText::new(format!("{} credits", me.account.credits)).size(20.0).color(ACCENT);
        Sides::new().show(ui, |ui| ui.heading(market.site.name()), |ui| ui.label(funds));
        Grid::new("goods").spacing([16.0, 4.0]).show(ui, |ui| {
            let held = if is_station {
                format!("Hold {}/{}", me.account.cargo(), Account::HOLD_SIZE)
            } else {
                "You have".into()
            };
            ["", &held, "In stock"]
                .into_iter()
                .for_each(|heading| _ = ui.label(RichText::new(heading).size(13.0).color(FAINT)));
            ui.end_row();
            let goods = Good::ALL.into_iter().filter(|&good| market.deals_in(good));
            pending_input.deeds.extend(goods.filter_map(|good| row(ui, good, market, me)).map(Deed::Trade));
        });
        let way_out = if is_station { "Launch" } else { "Close" };
        if wide_button(ui, &format!("{way_out} ({})", settings.keys.of(Control::Interact))) {
            pending_input.deeds.push(Deed::Accept);
        }
    });
    Ok(())
}
