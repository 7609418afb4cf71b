//! All that is drawn flat over the world.

mod chat;
mod cockpit;
mod hud;
mod icons;
mod items;
mod loading;
mod marks;
mod menu;
mod options;
mod overlay;
mod pause;
mod theme;

use bevy::prelude::*;
use bevy_egui::{EguiGlobalSettings, EguiPlugin, EguiPrimaryContextPass};
pub use chat::Chat;

use crate::game::{Phase, Screen, Shown};

fn is_on(screens: &'static [Screen]) -> impl Fn(Res<Screen>) -> bool + Clone {
    move |screen| screens.contains(&screen)
}

fn is_in_world(screen: Res<Screen>, shown: Res<Shown>) -> bool {
    shown.picture.me.is_some() && *screen != Screen::Loading
}

pub fn plugin(app: &mut App) {
    app.add_plugins(EguiPlugin { bindless_mode_array_size: None });
    app.world_mut().resource_mut::<EguiGlobalSettings>().enable_ime = false;
    app.init_resource::<Chat>()
        .init_resource::<hud::Cues>()
        .init_resource::<overlay::History>()
        .init_resource::<icons::Icons>();
    // What happens is taken in here, as egui may lay a frame out more than once.
    app.add_systems(Update, (chat::listen, hud::listen, overlay::listen).in_set(Phase::Show));

    let in_world = (marks::show, cockpit::show, hud::show, chat::show, overlay::show, pause::show_players).chain();
    let screens = (
        items::show.run_if(is_on(&[Screen::Items])),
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
