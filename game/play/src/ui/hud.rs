//! The crosshair, the hotbar, health, credits, prompts and death.

use std::time::Duration;

use bevy::prelude::{Real, Res, ResMut, Resource, Result, Time};
use bevy_egui::EguiContexts;
use bevy_egui::egui::*;
use tradelane::Printable;
use tradelane_kit::{Health, Inventory, Slot};
use tradelane_sandbox::{Deed, Happening, Item, Me, MoveCargo, Offer, Picture, TestLink};

use super::icons::{Icons, SLOT, name_of};
use super::theme::{
    ACCENT, GLASS, PANEL, RED, TEXT, backdrop, bar, caption, chip, chip_size, panel, sentence, wide_button,
};
use crate::bindings::{Bindings, Control};
use crate::game::{LastFrame, PendingInput, Screen};
use crate::settings::Settings;

const SILENCE_WARNING_AFTER: Duration = Duration::from_secs(2);

/// How many more seconds each temporary HUD element is shown for.
#[derive(Resource, Default)]
pub struct HudTimers {
    scored_s: f32,
    hurt_s: f32,
    welcome_s: f32,
    message_s: f32,
    message: (String, Color32),
    wreck_s: f32,
    wreck: String,
    /// The hit points and the held item in the last frame.
    last: Option<(f32, Option<Item>)>,
}

pub fn listen(mut timers: ResMut<HudTimers>, last_frame: Res<LastFrame>, screen: Res<Screen>, time: Res<Time<Real>>) {
    let Some(me) = last_frame.picture.me.as_ref().filter(|_| *screen != Screen::Loading) else {
        return *timers = HudTimers { welcome_s: 10.0, ..HudTimers::default() };
    };
    let HudTimers { scored_s, hurt_s, welcome_s, message_s, message, wreck_s, wreck, last } = &mut *timers;
    [&mut *scored_s, hurt_s, welcome_s, message_s, wreck_s].into_iter().for_each(|left| *left -= time.delta_secs());
    let hit_points = me
        .cockpit
        .map_or(me.health.points(), |cockpit| me.health.points() + cockpit.armour.hull + cockpit.armour.shield - 200.0);
    // A change in a pick's durability does not count as holding a new item.
    let held = me.bag.held().map(|(_, stack)| {
        if let Item::Pick { .. } = stack.item { Item::Pick { durability: 0 } } else { stack.item.clone() }
    });
    if let Some((hit_points_before, held_before)) = last.replace((hit_points, held.clone())) {
        *hurt_s = if hit_points < hit_points_before { 0.5 } else { *hurt_s };
        if let Some((_, stack)) = me.bag.held().filter(|_| held != held_before) {
            (*message, *message_s) = ((name_of(&stack.item), TEXT), 1.5);
        }
    }
    for happening in &last_frame.happenings {
        match happening {
            Happening::Scored => *scored_s = 0.3,
            Happening::Wrecked(cause) => (*wreck, *wreck_s) = (format!("The ship {}", Printable(cause)), 12.0),
            Happening::Refused(reason) => {
                (*message, *message_s) = ((sentence(&Printable(reason).to_string()), ACCENT), 2.5)
            }
            _ => {}
        }
    }
}

pub fn show(
    mut contexts: EguiContexts,
    (last_frame, screen, timers, icons): (Res<LastFrame>, Res<Screen>, Res<HudTimers>, Res<Icons>),
    (mut pending_input, settings): (ResMut<PendingInput>, Res<Settings>),
) -> Result {
    let (ctx, Some(me)) = (contexts.ctx_mut()?, &last_frame.picture.me) else { return Ok(()) };
    let (painter, room) = (backdrop(ctx), ctx.content_rect());
    if me.health.is_dead() || timers.hurt_s > 0.0 {
        let strength = if me.health.is_dead() { 0.25 } else { timers.hurt_s * 0.6 };
        painter.rect_filled(room, 0, Color32::from_rgb(150, 10, 10).gamma_multiply(strength));
    }
    warn_of_link(&painter, room, &last_frame.picture, pending_input.is_inspecting);
    if me.health.is_dead() {
        pending_input
            .deeds
            .extend((*screen == Screen::World && death(ctx, me, &settings.keys)).then_some(Deed::Respawn));
        return Ok(());
    }
    if me.cockpit.is_none() && me.market.is_none() && *screen != Screen::Items {
        hotbar(&painter, room.center_bottom() - vec2(0.0, 10.0), me, &icons);
    }
    if timers.message_s > 0.0 {
        let above = if *screen == Screen::Items || me.market.is_some() { 22.0 } else { 88.0 };
        chip(&painter, room.center_bottom() - vec2(0.0, above), &timers.message.0, 15.0, timers.message.1);
    }
    if *screen != Screen::World || me.market.is_some() {
        return Ok(());
    }
    crosshair(&painter, room.center(), timers.scored_s > 0.0);
    // A pilot's prompts are below the ship.
    let first_prompt =
        if me.cockpit.is_some() { room.center_bottom() - vec2(0.0, 56.0) } else { room.center() + vec2(0.0, 56.0) };
    for (row, prompt) in prompts(me, &settings.keys).enumerate() {
        chip(&painter, first_prompt + vec2(0.0, 28.0 * row as f32), &prompt, 16.0, TEXT);
    }
    if timers.wreck_s > 0.0 {
        chip(&painter, room.center() - vec2(0.0, 96.0), &timers.wreck, 22.0, RED);
        chip(
            &painter,
            room.center() - vec2(0.0, 66.0),
            "Your cargo is safe, and there are more ships on the pads",
            15.0,
            TEXT,
        );
    }
    if !pending_input.is_inspecting {
        funds(&painter, room, me);
    }
    if timers.welcome_s > 0.0 && me.cockpit.is_none() {
        let [items, chat] = [Control::Items, Control::Chat].map(|control| settings.keys.of(control));
        let text = format!("Esc: menu and keys     {items}: items     {chat}: chat     F3: network");
        chip(&painter, room.center_bottom() - vec2(0.0, 114.0), &text, 15.0, TEXT);
    }
    Ok(())
}

fn prompts(me: &Me, keys: &Bindings) -> impl Iterator<Item = String> {
    let [interact, ride, cargo] = [Control::Interact, Control::Ride, Control::Cargo].map(|control| keys.of(control));
    let offer = me.offer.map(|offer| {
        let what = match offer {
            Offer::Open => "Open",
            Offer::OpenMarket => "Trade",
            Offer::CloseMarket => "Close",
            Offer::Pilot(_) => "Fly this ship",
            Offer::Replace(_) => "Take this ship in place of yours",
            Offer::Ride(_) => "Ride on this player's ship",
            Offer::Leave => "Get out",
            Offer::TakeLane => "Enter the lane",
            Offer::LeaveLane => "Leave the lane here",
            Offer::Dock(_) => "Dock",
            Offer::Launch => "Launch",
            Offer::Jump => "Jump",
        };
        match offer {
            Offer::Pilot(_) | Offer::Replace(_) if me.character.parent.0.is_none() => {
                format!("{interact}  {what}      {ride}  Ride on it")
            }
            _ => format!("{interact}  {what}"),
        }
    });
    let load =
        me.cargo_move.map(|way| format!("{cargo}  {} ore", if way == MoveCargo::Load { "Load" } else { "Unload" }));
    offer.into_iter().chain(load)
}

fn funds(painter: &Painter, room: Rect, Me { account, .. }: &Me) {
    let hold = (account.cargo() > 0).then(|| format!("{} ore in the hold", account.cargo()));
    for (row, text) in [format!("{} credits", account.credits)].into_iter().chain(hold).enumerate() {
        let size = chip_size(painter, &text, 15.0);
        let at = room.right_top() + vec2(-8.0 - size.x / 2.0, 20.0 + (size.y + 4.0) * row as f32);
        chip(painter, at, &text, 15.0, if row == 0 { ACCENT } else { TEXT });
    }
}

fn warn_of_link(painter: &Painter, room: Rect, Picture { silence, link, .. }: &Picture, is_inspecting: bool) {
    if *silence > SILENCE_WARNING_AFTER {
        chip(
            painter,
            room.center_top() + vec2(0.0, 122.0),
            &format!("No word from the server for {} s", silence.as_secs()),
            16.0,
            RED,
        );
    } else if *link != TestLink::Direct && !is_inspecting {
        chip(painter, room.left_top() + vec2(72.0, 20.0), &format!("Link: {link}  (F4)"), 14.0, ACCENT);
    }
}

fn crosshair(painter: &Painter, centre: Pos2, has_scored: bool) {
    for stroke in [Stroke::new(3.5, Color32::from_black_alpha(210)), Stroke::new(1.5, TEXT)] {
        for way in [Vec2::X, Vec2::Y, -Vec2::X, -Vec2::Y] {
            painter.line_segment([centre + way * 3.0, centre + way * 9.0], stroke);
        }
    }
    for way in [vec2(1.0, 1.0), vec2(1.0, -1.0), vec2(-1.0, 1.0), vec2(-1.0, -1.0)].into_iter().filter(|_| has_scored) {
        painter.line_segment([centre + way * 8.0, centre + way * 17.0], Stroke::new(3.0, RED));
    }
}

fn hotbar(painter: &Painter, bottom: Pos2, me: &Me, icons: &Icons) {
    let whole = Align2::CENTER_BOTTOM.anchor_size(bottom, vec2(f32::from(Me::HOTBAR_SLOTS) * (SLOT + 3.0) - 3.0, SLOT));
    for number in 0..Me::HOTBAR_SLOTS {
        let place = Rect::from_min_size(whole.min + vec2(f32::from(number) * (SLOT + 3.0), 0.0), Vec2::splat(SLOT));
        let edge = if me.bag.selected() == Slot::At(number) { Stroke::new(2.0, ACCENT) } else { Stroke::NONE };
        painter.rect(place, 4, GLASS, edge, StrokeKind::Middle);
        me.bag.get(Slot::At(number)).inspect(|stack| icons.draw(painter, place, stack));
    }
    let health = Rect::from_min_size(whole.min + vec2(1.5, -14.0), vec2(166.0, 7.0));
    bar(painter, health, me.health.points() / Health::FULL, RED);
    caption(
        painter,
        health.right_center() + vec2(7.0, 0.0),
        Align2::LEFT_CENTER,
        &format!("{:.0}", me.health.points()),
        14.0,
        TEXT,
    );
}

/// Returns whether the player asks to respawn.
fn death(ctx: &Context, me: &Me, keys: &Bindings) -> bool {
    panel(ctx, "death", (Align2::CENTER_TOP, vec2(0.0, 50.0)), PANEL, |ui| {
        ui.set_width(320.0);
        ui.heading("You died");
        me.death.iter().for_each(|cause| _ = ui.label(format!("Your character {cause}.")));
        ui.label("What you carried lies where you fell. Your credits and your ship's cargo are safe.");
        wide_button(ui, &format!("Respawn ({})", keys.of(Control::Rise)))
    })
}
