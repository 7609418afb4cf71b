//! The menu's fields for choosing a world or a server.

use std::net::{Ipv4Addr, SocketAddr};

use bevy_egui::egui::*;
use tradelane_sandbox::{DEFAULT_PORT, Destination, Guests, Hosting, Profile, server_address};

use super::cli::MAX_BOTS;
use super::worlds;
use crate::game::Screen;
use crate::settings::Settings;
use crate::ui::{field, row};

const LIST_HEIGHT: f32 = 76.0;

/// The title screen's buttons. `None` quits.
pub const CHOICES: &[(&str, Option<Screen>)] = &[
    ("Single player", Some(Screen::Solo)),
    ("Host a game", Some(Screen::Host)),
    ("Join a game", Some(Screen::Join)),
    ("Settings", Some(Screen::Settings)),
    ("Quit", None),
];

/// The contents of the menu's fields.
#[derive(Default)]
pub struct Forms {
    worlds: Vec<String>,
    world: String,
    seed: String,
    bots: u16,
    port: String,
    is_public: bool,
    address: String,
}

/// Buttons that fill a field in.
fn suggest(ui: &mut Ui, label: &str, text: &mut String, choices: &[String]) {
    let buttons = |ui: &mut Ui| {
        ui.spacing_mut().item_spacing = Vec2::splat(3.0);
        choices
            .iter()
            .for_each(|choice| _ = ui.selectable_value(text, choice.clone(), RichText::new(choice).size(15.0)));
    };
    if !choices.is_empty() {
        let list = ScrollArea::vertical().id_salt(label).max_height(LIST_HEIGHT).min_scrolled_height(LIST_HEIGHT);
        row(ui, label, |ui| ui.vertical(|ui| list.show(ui, |ui| ui.horizontal_wrapped(buttons))));
    }
}

impl Forms {
    pub fn refresh(&mut self, profile: &Profile, settings: &Settings) {
        self.worlds = worlds::list(profile);
        self.world = self.worlds.first().map_or(worlds::FIRST, String::as_str).into();
        if self.address.is_empty() {
            self.address = settings.recent_servers.first().cloned().unwrap_or_default();
        }
    }

    pub fn rows(&mut self, ui: &mut Ui, screen: Screen, settings: &Settings) {
        if screen == Screen::Join {
            self.server_rows(ui, settings)
        } else {
            self.world_rows(ui, screen == Screen::Host)
        }
    }

    fn server_rows(&mut self, ui: &mut Ui, settings: &Settings) {
        let address = field(ui, "Address", &mut self.address, "HOST, HOST:PORT or HOST:PORT#KEY");
        if ui.memory(|memory| memory.focused().is_none()) {
            address.request_focus();
        }
        suggest(ui, "Recent", &mut self.address, &settings.recent_servers);
    }

    fn is_world_new(&self) -> bool {
        !self.worlds.iter().any(|world| world == self.world.trim())
    }

    fn world_rows(&mut self, ui: &mut Ui, has_guests: bool) {
        field(ui, "World", &mut self.world, "A new name makes a new world");
        suggest(ui, "Saved", &mut self.world, &self.worlds);
        if self.is_world_new() {
            field(ui, "Seed", &mut self.seed, "A number, which decides the land");
        }
        row(ui, "Bots", |ui| ui.add(Slider::new(&mut self.bots, 0..=MAX_BOTS)));
        if has_guests {
            field(ui, "Port", &mut self.port, &DEFAULT_PORT.to_string());
            row(ui, "", |ui| ui.checkbox(&mut self.is_public, "Let other machines join"));
        }
    }

    pub fn destination(&self, screen: Screen, profile: &Profile) -> Result<Destination, String> {
        if screen == Screen::Join {
            let typed = Some(self.address.trim()).filter(|address| !address.is_empty());
            return server_address(typed.ok_or("write the server's address")?).map(Destination::Join);
        }
        let (world, seed, port) = (self.world.trim(), self.seed.trim(), self.port.trim());
        let seed = match self.is_world_new() {
            true => worlds::check_name(world).map(|()| (!seed.is_empty()).then(|| seed.parse()))?,
            false => None,
        };
        let seed = seed.transpose().map_err(|_| "a seed is a whole number from 0")?;
        let ip = if self.is_public { Ipv4Addr::UNSPECIFIED } else { Ipv4Addr::LOCALHOST };
        let port = || {
            if port.is_empty() { Ok(DEFAULT_PORT) } else { port.parse().map_err(|_| "a port is a number up to 65535") }
        };
        let guests = if screen == Screen::Host { Guests::At(SocketAddr::from((ip, port()?))) } else { Guests::Nobody };
        Ok(Destination::Host(Hosting { folder: worlds::folder(profile, world), seed, guests, bots: self.bots }))
    }
}
