//! The words of the hints that lead a newcomer.

use bevy::prelude::{Local, Real, Res, Result, Time};
use bevy_egui::EguiContexts;
use bevy_egui::egui::*;
use tradelane_kit::Flight;
use tradelane_sandbox::{Hint, Me, Offer};

use super::theme::{ACCENT, FAINT, GLASS, panel};
use crate::bindings::{Bindings, Control};
use crate::game::{LastFrame, PendingInput, Screen};
use crate::settings::Settings;

/// The part of the screen that the compass and a hint below it take, from the middle of the top edge.
pub const AREA: Rect = Rect { min: pos2(-280.0, 0.0), max: pos2(280.0, 104.0) };
const BELOW_COMPASS: Vec2 = vec2(0.0, 38.0);
const FAREWELL_S: f32 = 25.0;

/// A heading, and what to do.
fn words(hint: Hint, me: &Me, keys: &Bindings) -> (String, String) {
    let [forward, rise, sink, dig, interact, autopilot, cargo] = [
        Control::Forward,
        Control::Rise,
        Control::Sink,
        Control::Primary,
        Control::Interact,
        Control::Autopilot,
        Control::Cargo,
    ]
    .map(|control| keys.of(control));
    let (heading, advice) = match (hint, me.offer, me.cockpit.map(|cockpit| cockpit.ship.flight)) {
        (Hint::DigOre(dug), ..) => {
            let advice = format!("Hold {forward} to walk to the marked rock. {dig} digs. Walk over what falls.");
            return (format!("Dig ore: {dug} of {}", Hint::FIRST_LOAD), advice);
        }
        (Hint::TakeShip, ..) => {
            ("Take a ship", format!("They are free. Walk right under the marked one, and press {interact}."))
        }
        (Hint::Board, ..) => ("Board your ship", format!("Walk right under it, and press {interact}.")),
        (Hint::Load, ..) => ("Load your ore", format!("Press {cargo} to put it in the hold.")),
        (Hint::TakeOff, ..) => ("Take off", format!("Hold {rise} to climb.")),
        (Hint::FlyToLane | Hint::Return, Some(Offer::TakeLane), _) => ("Ride the lane", format!("Press {interact}.")),
        (Hint::FlyToLane, ..) => (
            "Ore sells best at a station",
            format!("Press {autopilot} to be flown to its lane. Or fly into the ring, and look along it."),
        ),
        (Hint::Return, ..) => ("Fetch more ore", format!("Press {autopilot} to be flown into the nearest lane.")),
        (Hint::Wait, _, Some(Flight::InLane(_))) => ("Riding the lane", "It stops by itself at the far end.".into()),
        (Hint::Wait, _, Some(Flight::Free)) => ("On autopilot", "It flies you into the lane.".into()),
        (Hint::Wait, ..) => ("Docking", "The station draws you in.".into()),
        (Hint::Dock, Some(Offer::Dock(_)), _) => ("Dock at the station", format!("Press {interact}.")),
        (Hint::Dock, ..) => ("Fly to the station", format!("Look at it, and hold {forward} until you can dock.")),
        (Hint::Sell, ..) => ("Sell your ore", "Click Sell all beside each kind.".into()),
        (Hint::Buy, ..) => ("Spend your credits", "Buy a power pick, or an engine if you can.".into()),
        (Hint::Launch, ..) => {
            ("Fetch more ore", format!("A power pick is still too dear. Press {interact} to launch."))
        }
        (Hint::FlyToTown, ..) => ("You need ore to sell", format!("Look at the town, and hold {forward}.")),
        (Hint::Land, Some(Offer::Leave), _) => ("You need ore to sell", format!("Press {interact} to get out.")),
        (Hint::Land, ..) => ("You need ore to sell", format!("Look level, and hold {sink} to land.")),
    };
    (heading.into(), advice)
}

/// What a hint's place is called on the screen.
pub fn goal_name(hint: Hint) -> &'static str {
    match hint {
        Hint::DigOre(_) => "Ore",
        Hint::TakeShip => "Free ship",
        _ => "Your ship",
    }
}

pub fn show(
    mut contexts: EguiContexts,
    (last_frame, settings, screen): (Res<LastFrame>, Res<Settings>, Res<Screen>),
    (pending_input, time): (Res<PendingInput>, Res<Time<Real>>),
    mut last_hint_at_s: Local<Option<f32>>,
) -> Result {
    let (ctx, Some(me)) = (contexts.ctx_mut()?, &last_frame.picture.me) else { return Ok(()) };
    let (heading, advice) = match last_frame.picture.hint {
        Some((hint, _)) => {
            *last_hint_at_s = Some(time.elapsed_secs());
            words(hint, me, &settings.keys)
        }
        None if me.account.has_bought_gear
            && last_hint_at_s.is_some_and(|at| time.elapsed_secs() < at + FAREWELL_S) =>
        {
            (
                "You are a trader".into(),
                "Every market has its own prices. Crystal lies deep, and Farside pays most.".into(),
            )
        }
        None => return Ok(()),
    };
    if settings.hints && *screen == Screen::World && !pending_input.is_inspecting {
        panel(ctx, "hint", (Align2::CENTER_TOP, BELOW_COMPASS), GLASS, |ui| {
            ui.set_width(AREA.width() - 16.0);
            (ui.spacing_mut().item_spacing.y, ui.spacing_mut().interact_size.y) = (2.0, 0.0);
            let dismissal = format!("{}: hide hints", settings.keys.of(Control::Hints));
            Sides::new().show(
                ui,
                |ui| ui.label(RichText::new(heading).size(18.0).color(ACCENT)),
                |ui| ui.label(RichText::new(dismissal).size(13.0).color(FAINT)),
            );
            ui.label(RichText::new(advice).size(15.0));
        });
    }
    Ok(())
}
