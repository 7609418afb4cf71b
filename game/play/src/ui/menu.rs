//! The screens before a game.

use std::net::{Ipv4Addr, SocketAddr};

use bevy::prelude::{AppExit, Local, MessageWriter, Res, ResMut, Result};
use bevy_egui::EguiContexts;
use bevy_egui::egui::*;
use tradelane_sandbox::{DEFAULT_PORT, Destination, Guests, Hosting, Profile, server_address};

use super::theme::{ACCENT, PANEL, RED, TEXT, backdrop, caption, dialog, panel, sentence, wide_button};
use crate::cli::MAX_BOTS;
use crate::game::{GameState, Screen};
use crate::settings::{Settings, SettingsFile};
use crate::worlds;

const MARGIN: f32 = 48.0;
const LABEL_WIDTH: f32 = 86.0;
const LIST_HEIGHT: f32 = 76.0;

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
    /// Why the last attempt to start a game failed.
    mistake: Option<String>,
}

pub fn show(
    mut contexts: EguiContexts,
    (mut screen, mut game_state, mut settings): (ResMut<Screen>, ResMut<GameState>, ResMut<Settings>),
    (file, mut exit): (Res<SettingsFile>, MessageWriter<AppExit>),
    mut forms: Local<Forms>,
) -> Result {
    let ctx = contexts.ctx_mut()?;
    let (heading, verb) = match *screen {
        Screen::Solo => ("Single player", "Play"),
        Screen::Host => ("Host a game", "Host"),
        Screen::Join => ("Join a game", "Join"),
        _ => {
            match title(ctx) {
                Some(Some(next)) => {
                    forms.refresh(&game_state.profile, &settings);
                    *screen = next;
                }
                Some(None) => _ = exit.write(AppExit::Success),
                None => {}
            }
            troubles(ctx, &mut game_state, &settings, &file);
            return Ok(());
        }
    };
    dialog(ctx, heading, 440.0, |ui| {
        field(ui, "Your name", &mut settings.name, "");
        if *screen == Screen::Join {
            forms.server_rows(ui, &settings)
        } else {
            forms.world_rows(ui, *screen == Screen::Host)
        }
        forms.mistake.iter().for_each(|mistake| _ = ui.colored_label(RED, sentence(mistake)));
        let [is_back, is_go] =
            ui.columns(2, |halves| [wide_button(&mut halves[0], "Back"), wide_button(&mut halves[1], verb)]);
        if is_back {
            *screen = Screen::Title;
        } else if is_go || ui.input(|input| input.key_pressed(Key::Enter)) {
            let name = settings.name.trim().to_owned();
            match Profile::check_name(&name)
                .map_err(String::from)
                .and_then(|()| forms.destination(*screen, &game_state.profile))
            {
                Ok(destination) => game_state.start(name, destination, &settings),
                Err(mistake) => forms.mistake = Some(mistake),
            }
        }
    });
    Ok(())
}

/// Shows the title screen, and returns any choice. `Some(None)` means to quit.
fn title(ctx: &Context) -> Option<Option<Screen>> {
    let (painter, corner) = (backdrop(ctx), ctx.content_rect().left_center() + vec2(MARGIN, -150.0));
    caption(&painter, corner, Align2::LEFT_BOTTOM, "TRADELANE", 58.0, TEXT);
    painter.hline(corner.x + 3.0..=corner.x + 310.0, corner.y + 2.0, Stroke::new(2.0, ACCENT));
    caption(
        &painter,
        corner + vec2(3.0, 10.0),
        Align2::LEFT_TOP,
        "Dig, build, trade and fly, on any connection",
        16.0,
        TEXT,
    );
    let screens = [
        ("Single player", Screen::Solo),
        ("Host a game", Screen::Host),
        ("Join a game", Screen::Join),
        ("Settings", Screen::Settings),
    ];
    panel(ctx, "title", (Align2::LEFT_CENTER, vec2(MARGIN, 30.0)), PANEL, |ui| {
        ui.set_width(220.0);
        let choices = screens.map(|(label, screen)| (label, Some(screen))).into_iter().chain([("Quit", None)]);
        choices.fold(None, |chosen, (label, choice)| if wide_button(ui, label) { Some(choice) } else { chosen })
    })
}

fn troubles(ctx: &Context, game_state: &mut GameState, settings: &Settings, file: &SettingsFile) {
    if game_state.reason.is_none() && file.trouble.is_none() {
        return;
    }
    panel(ctx, "troubles", (Align2::RIGHT_CENTER, vec2(-MARGIN, 30.0)), PANEL, |ui| {
        ui.set_width(420.0);
        if let Some((reason, (name, destination))) = game_state.reason.clone().zip(game_state.last.clone()) {
            ui.colored_label(
                ACCENT,
                if let Destination::Join(address) = &destination { address.host_and_port() } else { "Your game" },
            );
            ui.label(RichText::new(sentence(&reason)).size(if reason.len() < 80 { 22.0 } else { 16.0 }));
            let (label, destination) = match (&game_state.new_key, destination) {
                (Some(address), _) => ("Trust the new key, and join", Destination::Join(address.clone())),
                (None, same @ Destination::Join(_)) => ("Join again", same),
                (None, same) => ("Try again", same),
            };
            if wide_button(ui, label) {
                game_state.start(name, destination, settings);
            }
        }
        file.trouble.iter().for_each(|trouble| _ = ui.colored_label(RED, sentence(trouble)));
    });
}

fn row<R>(ui: &mut Ui, label: &str, add: impl FnOnce(&mut Ui) -> R) -> R {
    let line = ui.horizontal_top(|ui| {
        let (place, _) = ui.allocate_exact_size(vec2(LABEL_WIDTH, ui.spacing().interact_size.y), Sense::hover());
        ui.painter().text(place.left_center(), Align2::LEFT_CENTER, label, TextStyle::Body.resolve(ui.style()), TEXT);
        add(ui)
    });
    line.inner
}

fn field(ui: &mut Ui, label: &str, text: &mut String, hint: &str) -> Response {
    row(ui, label, |ui| {
        ui.add(TextEdit::singleline(text).hint_text(hint).char_limit(300).margin(6).desired_width(f32::INFINITY))
    })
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
    fn refresh(&mut self, profile: &Profile, settings: &Settings) {
        (self.worlds, self.mistake) = (worlds::list(profile), None);
        self.world = self.worlds.first().map_or(worlds::FIRST, String::as_str).into();
        if self.address.is_empty() {
            self.address = settings.recent_servers.first().cloned().unwrap_or_default();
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

    fn destination(&self, screen: Screen, profile: &Profile) -> Result<Destination, String> {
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
