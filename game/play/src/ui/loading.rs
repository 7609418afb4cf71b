//! The loading screen, for both entering and leaving a game.

use bevy::prelude::{Real, Res, Result, Time};
use bevy_egui::EguiContexts;
use bevy_egui::egui::*;
use tradelane_sandbox::Stage;

use super::theme::{ACCENT, backdrop, bar, dialog, wide_button};
use crate::game::{GameState, LastFrame};

pub fn show(
    mut contexts: EguiContexts,
    (last_frame, game_state, time): (Res<LastFrame>, Res<GameState>, Res<Time<Real>>),
) -> Result {
    let (ctx, Some((stage, (_, destination)))) =
        (contexts.ctx_mut()?, last_frame.stage.as_ref().zip(game_state.last.as_ref()))
    else {
        return Ok(());
    };
    let (step, share) = match (stage, destination.address()) {
        (Stage::Opening, None) => ("Opening the world".into(), None),
        (Stage::Opening | Stage::Joining, Some(address)) => (format!("Reaching {}", address.host_and_port()), None),
        (Stage::Resuming(reason), _) => (format!("Waiting to play on, as {reason}"), None),
        (Stage::Jumping(system), _) => (format!("Jumping to {system}"), None),
        (Stage::Joining, _) => ("Joining".into(), None),
        (Stage::Loading(land), _) => (format!("Receiving land: {} chunks", land.held), Some(0.9 * land.ground_share())),
        (Stage::Playing, _) => ("Lighting the land".into(), Some(0.95)),
        (_, None) => ("Saving the world".into(), None),
        (_, Some(_)) => ("Saying goodbye".into(), None),
    };
    // The backdrop hides partly loaded land.
    backdrop(ctx).rect_filled(ctx.content_rect(), 0, Color32::from_rgb(24, 33, 54));
    let is_leaving = matches!(stage, Stage::Closing | Stage::Over(_));
    let title = if let Stage::Resuming(_) = stage { "Reconnecting" } else { "Loading" };
    dialog(ctx, if is_leaving { "Leaving" } else { title }, 380.0, |ui| {
        ui.label(step);
        let (place, _) = ui.allocate_exact_size(vec2(ui.available_width(), 10.0), Sense::hover());
        bar(ui.painter(), place, share.unwrap_or(0.0), ACCENT);
        if share.is_none() {
            let left = place.left() + (place.width() - 60.0) * (0.5 + 0.5 * (time.elapsed_secs() * 2.5).sin());
            ui.painter().rect_filled(Rect::from_x_y_ranges(left..=left + 60.0, place.y_range()), 2, ACCENT);
        }
        if !is_leaving && wide_button(ui, "Cancel") {
            game_state.game.iter().for_each(|game| game.leave());
        }
    });
    Ok(())
}
