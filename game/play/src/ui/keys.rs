//! The screen that lists the keys, and rebinds them.

use bevy::prelude::{Res, ResMut, Resource, Result};
use bevy_egui::EguiContexts;
use bevy_egui::egui::*;

use super::theme::{ACCENT, FAINT, dialog, wide_button};
use crate::bindings::Control;
use crate::game::{LastFrame, Screen};
use crate::settings::Settings;

const ROWS: usize = 8;

/// The control that the next key or button will be bound to.
#[derive(Resource, Default)]
pub struct Rebinding(pub Option<Control>);

pub fn show(
    mut contexts: EguiContexts,
    (mut screen, mut settings, mut rebinding): (ResMut<Screen>, ResMut<Settings>, ResMut<Rebinding>),
    last_frame: Res<LastFrame>,
) -> Result {
    let ctx = contexts.ctx_mut()?;
    if let Some(control) = rebinding.0 {
        dialog(ctx, Control::ALL[control as usize].2, 380.0, |ui| {
            ui.label("Press a key or a mouse button.");
            ui.colored_label(FAINT, "If it is in use, the two controls swap. Esc cancels.");
            ui.colored_label(FAINT, "1 to 9, /, F3, F4 and F11 cannot be bound.");
        });
        return Ok(());
    }
    dialog(ctx, "Keys", 720.0, |ui| {
        Grid::new("bindings").spacing([10.0, 4.0]).show(ui, |ui| {
            for row in 0..ROWS {
                for (control, _, label) in Control::ALL.into_iter().skip(row).step_by(ROWS) {
                    ui.label(RichText::new(label).size(15.0));
                    let key = RichText::new(settings.keys.of(control).to_string()).size(15.0).color(ACCENT);
                    if ui.add_sized([122.0, 26.0], Button::new(key)).clicked() {
                        rebinding.0 = Some(control);
                    }
                }
                ui.end_row();
            }
        });
        ui.colored_label(
            FAINT,
            "1 to 9: hold an item.   /: a command.   F3: network.   F4: a bad link.   F11: full screen.",
        );
        let [is_reset, is_done] =
            ui.columns(2, |halves| [wide_button(&mut halves[0], "Reset all"), wide_button(&mut halves[1], "Done")]);
        if is_reset {
            settings.keys = Default::default();
        } else if is_done {
            *screen = if last_frame.stage.is_some() { Screen::Pause } else { Screen::Title };
        }
    });
    Ok(())
}
