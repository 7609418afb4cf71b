//! The window, rendering, menus and sound of Tradelane's reference game. The game itself is `tradelane-sandbox`.

mod art;
mod bindings;
mod game;
mod input;
#[cfg_attr(target_family = "wasm", path = "browser/mod.rs")]
#[cfg_attr(not(target_family = "wasm"), path = "desktop/mod.rs")]
mod platform;
mod settings;
mod sound;
mod timing;
mod ui;
mod view;

use bevy::app::{PanicHandlerPlugin, PluginGroupBuilder};
use bevy::log::{Level, LogPlugin};
use bevy::pbr::PbrPlugin;
use bevy::prelude::*;

fn main() -> std::process::ExitCode {
    tradelane_sandbox::exit_code(platform::run())
}

fn bevy_plugins(window: Window) -> PluginGroupBuilder {
    DefaultPlugins
        .set(WindowPlugin { primary_window: Some(Window { title: "Tradelane".into(), ..window }), ..default() })
        .set(LogPlugin { level: Level::ERROR, ..default() })
        .set(PbrPlugin { add_default_deferred_lighting_plugin: false, ..default() })
        .disable::<PanicHandlerPlugin>()
}

fn game_plugins(app: &mut App) {
    app.add_plugins((game::plugin, input::plugin, view::plugin, ui::plugin, sound::plugin, timing::plugin));
    app.add_systems(Update, settings::keep);
}
