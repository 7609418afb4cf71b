//! The menu in a browser, where the only game is that of the page's server.

use bevy_egui::egui::Ui;
use tradelane_sandbox::{Destination, Profile, server_address};
use tradelane_web::page;

use crate::game::Screen;
use crate::settings::Settings;

/// The title screen's buttons.
pub const CHOICES: &[(&str, Option<Screen>)] = &[("Play", Some(Screen::Join)), ("Settings", Some(Screen::Settings))];

/// There is no field besides the player's name.
#[derive(Default)]
pub struct Forms;

impl Forms {
    pub fn refresh(&mut self, _: &Profile, _: &Settings) {}

    pub fn rows(&mut self, ui: &mut Ui, _: Screen, _: &Settings) {
        ui.small("This browser keeps your key. If you clear the site's data, you start anew under another name.");
    }

    pub fn destination(&self, _: Screen, _: &Profile) -> Result<Destination, String> {
        server_address(&page::server()).map(Destination::Join)
    }
}
