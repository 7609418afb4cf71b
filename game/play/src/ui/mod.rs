//! The 2D user interface, drawn with egui.

mod chat;
mod cockpit;
mod compass;
mod hints;
mod hud;
mod icons;
mod items;
mod keys;
mod loading;
mod market;
mod menu;
mod nameplates;
mod options;
mod overlay;
mod pause;
mod theme;
mod waypoints;

use bevy::prelude::*;
use bevy_egui::{EguiGlobalSettings, EguiPlugin, EguiPrimaryContextPass};
pub use chat::Chat;
pub use keys::Rebinding;
#[cfg(not(target_family = "wasm"))]
pub use menu::{field, row};

use crate::game::{LastFrame, Phase, Screen};

fn is_on(screens: &'static [Screen]) -> impl Fn(Res<Screen>) -> bool + Clone {
    move |screen| screens.contains(&screen)
}

fn is_in_world(screen: Res<Screen>, last_frame: Res<LastFrame>) -> bool {
    last_frame.picture.me.is_some() && *screen != Screen::Loading
}

pub fn plugin(app: &mut App) {
    app.add_plugins(EguiPlugin { bindless_mode_array_size: None });
    app.world_mut().resource_mut::<EguiGlobalSettings>().enable_ime = false;
    app.init_resource::<Chat>()
        .init_resource::<Rebinding>()
        .init_resource::<hud::HudTimers>()
        .init_resource::<overlay::History>()
        .init_resource::<icons::Icons>();
    // Happenings are read in `Update`, as egui may lay a frame out more than once.
    app.add_systems(Update, (chat::listen, hud::listen, overlay::listen).in_set(Phase::Show));

    let in_world = (nameplates::show, waypoints::show, cockpit::show, compass::show, hints::show, hud::show).chain();
    let in_world = (in_world, chat::show, overlay::show, pause::show_players).chain();
    let screens = (
        items::show.run_if(is_on(&[Screen::Items])),
        market::show.run_if(is_on(&[Screen::World])),
        keys::show.run_if(is_on(&[Screen::Keys])),
        pause::show.run_if(is_on(&[Screen::Pause])),
        options::show.run_if(is_on(&[Screen::Settings])),
        loading::show.run_if(is_on(&[Screen::Loading])),
        menu::show.run_if(is_on(&[Screen::Title, Screen::Solo, Screen::Host, Screen::Join])),
    );
    app.add_systems(
        EguiPrimaryContextPass,
        (theme::apply, icons::load, in_world.run_if(is_in_world), screens.chain()).chain(),
    );
}
