//! The menu within a game, and the list of players.

use bevy::prelude::{ButtonInput, KeyCode, MouseButton, Res, ResMut, Result};
use bevy_egui::EguiContexts;
use bevy_egui::egui::*;
use tradelane::Printable;

use super::theme::{ACCENT, FAINT, PANEL, dialog, panel, wide_button};
use crate::bindings::{Binding, Control};
use crate::game::{GameState, LastFrame, Screen};
use crate::settings::Settings;

const MAX_LISTED: usize = 45;
const PLAYERS_PER_COLUMN: usize = 15;

pub fn show(mut contexts: EguiContexts, mut screen: ResMut<Screen>, game_state: Res<GameState>) -> Result {
    let Some(game) = &game_state.game else { return Ok(()) };
    dialog(contexts.ctx_mut()?, "Menu", 260.0, |ui| {
        for (label, next) in
            [("Back to the game", Screen::World), ("Keys", Screen::Keys), ("Settings", Screen::Settings)]
        {
            if wide_button(ui, label) {
                *screen = next;
            }
        }
        if wide_button(ui, "Leave") {
            game.leave();
        }
        ui.colored_label(FAINT, "The game goes on meanwhile.");
        if let Some(invitation) = game.invitation() {
            ui.label(format!("Guests join {}", invitation.split('#').next().unwrap_or_default()));
            if wide_button(ui, "Copy with the key") {
                ui.ctx().copy_text(invitation.into());
            }
        }
    });
    Ok(())
}

pub fn show_players(
    mut contexts: EguiContexts,
    last_frame: Res<LastFrame>,
    screen: Res<Screen>,
    (keys, buttons, settings): (Res<ButtonInput<KeyCode>>, Res<ButtonInput<MouseButton>>, Res<Settings>),
) -> Result {
    let is_held = match settings.keys.of(Control::Players) {
        Binding::Key(key) => keys.pressed(key),
        Binding::Mouse(button) => buttons.pressed(button),
    };
    if *screen != Screen::World || !is_held {
        return Ok(());
    }
    let mut players: Vec<_> = last_frame.picture.players.iter().collect();
    players.sort_by_key(|player| player.name.to_lowercase());
    let listed = &players[..players.len().min(MAX_LISTED)];
    let rows = listed.len().div_ceil(listed.len().div_ceil(PLAYERS_PER_COLUMN).max(1));
    panel(contexts.ctx_mut()?, "players", (Align2::CENTER_TOP, vec2(0.0, 24.0)), PANEL, |ui| {
        ui.style_mut().wrap_mode = Some(TextWrapMode::Extend);
        ui.colored_label(ACCENT, format!("{} playing", players.len()));
        Grid::new("names").min_row_height(0.0).spacing([20.0, 3.0]).show(ui, |ui| {
            for row in 0..rows {
                for player in listed.iter().skip(row).step_by(rows) {
                    ui.label(Printable(&player.name).to_string());
                    ui.colored_label(FAINT, format!("{} ms", player.ping_ms));
                }
                ui.end_row();
            }
        });
        if players.len() > listed.len() {
            ui.colored_label(FAINT, format!("and {} more", players.len() - listed.len()));
        }
    });
    Ok(())
}
