//! The menu within a game, and the list of players.

use bevy::prelude::{ButtonInput, KeyCode, Res, ResMut, Result};
use bevy_egui::EguiContexts;
use bevy_egui::egui::*;
use tradelane::Printable;

use super::theme::{ACCENT, FAINT, PANEL, dialog, panel, wide_button};
use crate::game::{GameState, LastFrame, Screen};

const MAX_LISTED: usize = 45;
const PLAYERS_PER_COLUMN: usize = 15;
const KEYS: [[&str; 3]; 14] = [
    ["", "On foot", "At the helm"],
    ["Mouse", "Look", "Steer"],
    ["W A S D", "Walk", "Throttle, strafe"],
    ["Space, C", "Jump, crouch", "Up, down"],
    ["Shift", "Run", "Thrust"],
    ["Left button", "Dig, strike", "Gun"],
    ["Right button", "Place, open", "Launcher"],
    ["F", "Board, open", "Lane, dock, leave"],
    ["R", "Ride on a ship", ""],
    ["X, L", "", "Cruise, autopilot"],
    ["E, Q, 1 to 9", "Items, drop, hold", ""],
    ["T, Tab", "Chat, players", ""],
    ["F3, F4", "Network, bad link", ""],
    ["F11", "Full screen", ""],
];

pub fn show(mut contexts: EguiContexts, mut screen: ResMut<Screen>, game_state: Res<GameState>) -> Result {
    let Some(game) = &game_state.game else { return Ok(()) };
    dialog(contexts.ctx_mut()?, "Menu", 600.0, |ui| {
        ui.horizontal_top(|ui| {
            ui.vertical(|ui| {
                ui.set_width(210.0);
                if wide_button(ui, "Back to the game") {
                    *screen = Screen::World;
                }
                if wide_button(ui, "Settings") {
                    *screen = Screen::Settings;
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
            ui.add_space(12.0);
            Grid::new("keys").min_row_height(0.0).spacing([16.0, 3.0]).show(ui, |ui| {
                for (row, texts) in KEYS.into_iter().enumerate() {
                    let colours = if row == 0 {
                        [FAINT; 3]
                    } else {
                        [ACCENT, ui.visuals().text_color(), ui.visuals().text_color()]
                    };
                    texts
                        .into_iter()
                        .zip(colours)
                        .for_each(|(text, colour)| _ = ui.label(RichText::new(text).size(14.0).color(colour)));
                    ui.end_row();
                }
            });
        });
    });
    Ok(())
}

pub fn show_players(
    mut contexts: EguiContexts,
    last_frame: Res<LastFrame>,
    screen: Res<Screen>,
    keys: Res<ButtonInput<KeyCode>>,
) -> Result {
    if *screen != Screen::World || !keys.pressed(KeyCode::Tab) {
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
