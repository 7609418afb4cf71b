//! The screens before a game.

use bevy::prelude::{AppExit, Local, MessageWriter, Res, ResMut, Result};
use bevy_egui::EguiContexts;
use bevy_egui::egui::*;
use tradelane_sandbox::{Destination, Profile};

use super::theme::{ACCENT, PANEL, RED, TEXT, backdrop, caption, dialog, panel, sentence, wide_button};
use crate::game::{GameState, Screen};
use crate::platform::forms::{CHOICES, Forms};
use crate::settings::{Settings, SettingsFile};

const MARGIN: f32 = 48.0;
const LABEL_WIDTH: f32 = 86.0;

pub fn show(
    mut contexts: EguiContexts,
    (mut screen, mut game_state, mut settings): (ResMut<Screen>, ResMut<GameState>, ResMut<Settings>),
    (file, mut exit): (Res<SettingsFile>, MessageWriter<AppExit>),
    // The second is why the last attempt to start a game failed.
    (mut forms, mut mistake): (Local<Forms>, Local<Option<String>>),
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
                    (*screen, *mistake) = (next, None);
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
        forms.rows(ui, *screen, &settings);
        mistake.iter().for_each(|mistake| _ = ui.colored_label(RED, sentence(mistake)));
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
                Err(cause) => *mistake = Some(cause),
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
    panel(ctx, "title", (Align2::LEFT_CENTER, vec2(MARGIN, 30.0)), PANEL, |ui| {
        ui.set_width(220.0);
        CHOICES.iter().fold(None, |chosen, &(label, choice)| if wide_button(ui, label) { Some(choice) } else { chosen })
    })
}

fn troubles(ctx: &Context, game_state: &mut GameState, settings: &Settings, file: &SettingsFile) {
    if game_state.reason.is_none() && file.trouble.is_none() {
        return;
    }
    panel(ctx, "troubles", (Align2::RIGHT_CENTER, vec2(-MARGIN, 30.0)), PANEL, |ui| {
        ui.set_width(420.0);
        if let Some((reason, (name, destination))) = game_state.reason.clone().zip(game_state.last.clone()) {
            ui.colored_label(ACCENT, destination.address().map_or("Your game", |address| address.host_and_port()));
            ui.label(RichText::new(sentence(&reason)).size(if reason.len() < 80 { 22.0 } else { 16.0 }));
            let (label, destination) = match (&game_state.new_key, destination) {
                (Some(address), _) => ("Trust the new key, and join", Destination::Join(address.clone())),
                (None, same) if same.address().is_some() => ("Join again", same),
                (None, same) => ("Try again", same),
            };
            if wide_button(ui, label) {
                game_state.start(name, destination, settings);
            }
        }
        file.trouble.iter().for_each(|trouble| _ = ui.colored_label(RED, sentence(trouble)));
    });
}

pub fn row<R>(ui: &mut Ui, label: &str, add: impl FnOnce(&mut Ui) -> R) -> R {
    let line = ui.horizontal_top(|ui| {
        let (place, _) = ui.allocate_exact_size(vec2(LABEL_WIDTH, ui.spacing().interact_size.y), Sense::hover());
        ui.painter().text(place.left_center(), Align2::LEFT_CENTER, label, TextStyle::Body.resolve(ui.style()), TEXT);
        add(ui)
    });
    line.inner
}

pub fn field(ui: &mut Ui, label: &str, text: &mut String, hint: &str) -> Response {
    row(ui, label, |ui| {
        ui.add(TextEdit::singleline(text).hint_text(hint).char_limit(300).margin(6).desired_width(f32::INFINITY))
    })
}
