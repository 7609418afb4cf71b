//! The settings' screen.

use bevy::prelude::{Res, ResMut, Result};
use bevy_egui::EguiContexts;
use bevy_egui::egui::*;

use super::theme::{FAINT, RED, dialog, sentence, wide_button};
use crate::game::{LastFrame, Screen};
use crate::settings::{FIELD_OF_VIEW, MOUSE_SPEED, Settings, SettingsFile, VIEW_DISTANCE, VOLUME};
use crate::sound::SoundError;

fn row(ui: &mut Ui, label: &str, widget: impl Widget) {
    ui.label(label);
    ui.add(widget);
    ui.end_row();
}

pub fn show(
    mut contexts: EguiContexts,
    (mut screen, mut settings): (ResMut<Screen>, ResMut<Settings>),
    (last_frame, sound_error, file): (Res<LastFrame>, Res<SoundError>, Res<SettingsFile>),
) -> Result {
    let Settings {
        view_distance, field_of_view, mouse_speed, invert_mouse, music_volume, effects_volume, hints, ..
    } = &mut *settings;
    dialog(contexts.ctx_mut()?, "Settings", 440.0, |ui| {
        Grid::new("settings").num_columns(2).show(ui, |ui| {
            row(ui, "View distance", Slider::new(view_distance, VIEW_DISTANCE).logarithmic(true).suffix(" chunks"));
            row(ui, "Field of view", Slider::new(field_of_view, FIELD_OF_VIEW).integer().suffix("°"));
            row(ui, "Mouse speed", Slider::new(mouse_speed, MOUSE_SPEED).logarithmic(true).max_decimals(2));
            row(ui, "", Checkbox::new(invert_mouse, "Invert up and down"));
            row(ui, "", Checkbox::new(hints, "Hints for newcomers"));
            row(ui, "Music", Slider::new(music_volume, VOLUME).suffix("%"));
            row(ui, "Effects", Slider::new(effects_volume, VOLUME).suffix("%"));
        });
        if let Some(granted) = last_frame.picture.view.filter(|granted| granted.chunks() < *view_distance) {
            ui.colored_label(FAINT, format!("The server sends a view of {} chunks", granted.chunks()));
        }
        sound_error.0.iter().for_each(|reason| _ = ui.colored_label(FAINT, reason));
        file.trouble.iter().for_each(|trouble| _ = ui.colored_label(RED, sentence(trouble)));
        let [wants_keys, is_done] =
            ui.columns(2, |halves| [wide_button(&mut halves[0], "Keys"), wide_button(&mut halves[1], "Done")]);
        if wants_keys {
            *screen = Screen::Keys;
        } else if is_done {
            *screen = if last_frame.stage.is_some() { Screen::Pause } else { Screen::Title };
        }
    });
    Ok(())
}
