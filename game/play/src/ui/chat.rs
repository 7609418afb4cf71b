//! Chat and commands: the last lines, the scrollback, and the line being typed.

use std::collections::VecDeque;
use std::time::Duration;

use bevy::prelude::{Real, Res, ResMut, Resource, Result, Time};
use bevy_egui::EguiContexts;
use bevy_egui::egui::text::{CCursor, CCursorRange};
use bevy_egui::egui::*;
use tradelane_kit::{ChatLine, Typed, Voice};
use tradelane_sandbox::{Deed, Happening, Stage};

use super::theme::{ACCENT, CYAN, FAINT, GLASS, RED, TEXT, backdrop, panel};
use crate::bindings::{Binding, Control};
use crate::game::{GameState, LastFrame, PendingInput, Screen};
use crate::settings::Settings;

const MAX_LINES: usize = 500;
const MAX_HISTORY: usize = 100;
const MAX_SUGGESTIONS: usize = 14;
/// While the chat is closed, this many recent lines show, each for `FRESH_FOR`.
const FRESH_LINES: usize = 7;
const FRESH_FOR: Duration = Duration::from_secs(10);
const WIDTH: f32 = 440.0;
const SCROLLBACK_HEIGHT: f32 = 220.0;
/// The chat's offset from the bottom left corner, which keeps it clear of the hotbar.
const CORNER: Vec2 = vec2(10.0, -76.0);

#[derive(Resource, Default)]
pub struct Chat {
    pub line: String,
    lines: VecDeque<(Duration, String, Color32)>,
    /// The lines that this player has sent, newest first. `recalled` is the index that the arrow keys have reached.
    sent: VecDeque<String>,
    recalled: Option<usize>,
    /// The completions that Tab cycles through.
    completions: Vec<String>,
    is_opening: bool,
}

impl Chat {
    pub fn open(&mut self, start: &str) {
        (self.line, self.recalled, self.is_opening) = (start.into(), None, true);
    }

    /// Whether the chat opened in this frame. Until the next frame, the caller must add typed text to `line` itself.
    pub fn is_opening(&self) -> bool {
        self.is_opening
    }

    pub fn submit(&mut self) -> Option<Deed> {
        let line = Some(std::mem::take(&mut self.line).trim().to_owned()).filter(|line| !line.is_empty())?;
        self.sent.retain(|other| *other != line);
        self.sent.push_front(line.clone());
        self.sent.truncate(MAX_HISTORY);
        Some(Deed::Type(line))
    }

    fn recall(&mut self, is_older: bool) {
        self.recalled = match (self.recalled, is_older) {
            (place, true) => self.sent.len().checked_sub(1).map(|last| place.map_or(0, |place| place + 1).min(last)),
            (Some(place), false) => place.checked_sub(1),
            (None, false) => return,
        };
        self.line = self.recalled.map(|place| self.sent[place].clone()).unwrap_or_default();
    }

    fn complete(&mut self) {
        match (self.completions.iter().position(|one| *one == self.line), &self.completions[..]) {
            (_, [only]) => self.line = format!("{only} "),
            (_, []) => {}
            (place, all) => self.line.clone_from(&all[place.map_or(0, |place| (place + 1) % all.len())]),
        }
    }
}

fn colour_of(line: &ChatLine) -> Color32 {
    match line.voice {
        Voice::Say(_) => TEXT,
        Voice::Whisper(_) | Voice::Nearby(_) => CYAN,
        Voice::Notice => ACCENT,
        Voice::Error => RED,
        _ => FAINT,
    }
}

pub fn listen(mut chat: ResMut<Chat>, last_frame: Res<LastFrame>, time: Res<Time<Real>>) {
    if matches!(last_frame.stage, Some(Stage::Over(_))) {
        chat.lines.clear();
    }
    for happening in &last_frame.happenings {
        if let Happening::Said(line) = happening {
            chat.lines.extend(line.to_string().lines().map(|text| (time.elapsed(), text.into(), colour_of(line))));
        }
    }
    let excess = chat.lines.len().saturating_sub(MAX_LINES);
    chat.lines.drain(..excess);
}

pub fn show(
    mut contexts: EguiContexts,
    (mut chat, mut screen, mut pending_input): (ResMut<Chat>, ResMut<Screen>, ResMut<PendingInput>),
    (game_state, time, settings): (Res<GameState>, Res<Time<Real>>, Res<Settings>),
) -> Result {
    let ctx = contexts.ctx_mut()?;
    if *screen != Screen::Chat {
        fresh_lines(ctx, &chat, time.elapsed(), settings.keys.of(Control::Chat));
        return Ok(());
    }
    if !chat.completions.contains(&chat.line) {
        chat.completions = game_state.game.as_ref().map(|game| game.complete(&chat.line)).unwrap_or_default();
    }
    let was_opening = std::mem::take(&mut chat.is_opening);
    panel(ctx, "chat", (Align2::LEFT_BOTTOM, CORNER), GLASS, |ui| {
        ui.set_width(WIDTH);
        ui.spacing_mut().item_spacing.y = 3.0;
        scrollback(ui, &chat, was_opening);
        let words = chat.completions.iter().take(MAX_SUGGESTIONS).filter_map(|line| line.rsplit(' ').next());
        let suggested =
            words.chain((chat.completions.len() > MAX_SUGGESTIONS).then_some("…")).collect::<Vec<_>>().join("   ");
        ui.add(Label::new(RichText::new(suggested).size(14.0).color(CYAN)).truncate());
        if edit(ui, &mut chat, was_opening) {
            pending_input.deeds.extend(chat.submit());
            *screen = Screen::World;
        }
    });
    Ok(())
}

fn fresh_lines(ctx: &Context, chat: &Chat, now: Duration, chat_key: Binding) {
    let (painter, mut corner) = (backdrop(ctx), ctx.content_rect().left_bottom() + CORNER);
    let fresh = Vec::from_iter(chat.lines.iter().rev().take_while(|(at, ..)| now < *at + FRESH_FOR));
    for (age, (_, text, colour)) in fresh.iter().enumerate() {
        let layout = |text, colour| painter.layout(text, FontId::proportional(15.0), colour, WIDTH);
        let line = layout(text.clone(), *colour);
        // The newest line is always shown, and the rest keep below the crosshair.
        let is_cut = age >= FRESH_LINES || (age > 0 && corner.y - line.size().y < ctx.content_rect().center().y + 44.0);
        let galley = if is_cut {
            layout(format!("{} more above: press {chat_key} and scroll", fresh.len() - age), CYAN)
        } else {
            line
        };
        corner.y -= galley.size().y + 2.0;
        painter.rect_filled(Rect::from_min_size(corner, galley.size() + vec2(12.0, 2.0)), 0, GLASS);
        painter.galley(corner + vec2(6.0, 1.0), galley, TEXT);
        if is_cut {
            break;
        }
    }
}

fn scrollback(ui: &mut Ui, chat: &Chat, goes_to_end: bool) {
    let area = ScrollArea::vertical().max_height(SCROLLBACK_HEIGHT).min_scrolled_height(SCROLLBACK_HEIGHT);
    area.auto_shrink(false).stick_to_bottom(true).animated(false).show(ui, |ui| {
        chat.lines.iter().for_each(|(_, text, colour)| _ = ui.label(RichText::new(text).size(15.0).color(*colour)));
        let pages = ui.input(|input| input.num_presses(Key::PageUp) as f32 - input.num_presses(Key::PageDown) as f32);
        // The wheel scrolls the chat wherever the pointer is.
        let wheel = ui.input_mut(|input| std::mem::take(&mut input.smooth_scroll_delta.y));
        match pages * SCROLLBACK_HEIGHT * 0.8 + wheel {
            _ if goes_to_end => ui.scroll_to_cursor(Some(Align::BOTTOM)),
            0.0 => {}
            up => ui.scroll_with_delta(vec2(0.0, up)),
        }
    });
}

/// Returns whether the line is finished.
fn edit(ui: &mut Ui, chat: &mut Chat, is_opening: bool) -> bool {
    let id = Id::new("typed");
    // In the frame that opens the chat, the keys have been read already.
    ui.memory_mut(|memory| {
        if is_opening {
            memory.surrender_focus(id)
        } else if !memory.has_focus(id) {
            memory.request_focus(id)
        }
    });
    let field = TextEdit::singleline(&mut chat.line).id(id).lock_focus(true).char_limit(Typed::MAX_BYTES);
    let mut state = field
        .hint_text("Say something, or / for commands. Tab completes")
        .desired_width(WIDTH)
        .margin(5)
        .show(ui)
        .state;
    let presses =
        ui.input(|input| [Key::ArrowUp, Key::ArrowDown, Key::Tab, Key::Enter].map(|key| input.num_presses(key)));
    let [up, down, tab, enter] = if is_opening { [0; 4] } else { presses };
    (0..up).for_each(|_| chat.recall(true));
    (0..down).for_each(|_| chat.recall(false));
    (0..tab).for_each(|_| chat.complete());
    if is_opening || up + down + tab > 0 {
        state.cursor.set_char_range(Some(CCursorRange::one(CCursor::new(chat.line.chars().count()))));
        state.store(ui.ctx(), id);
    }
    enter > 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_arrows_go_through_what_was_sent_and_tab_through_the_completions() {
        let mut chat = Chat::default();
        for line in ["one", " two ", "", "one"] {
            chat.open(line);
            assert_eq!(chat.submit(), (!line.is_empty()).then(|| Deed::Type(line.trim().into())));
        }
        let recalled = [true, true, true, false, false].map(|is_older| (chat.recall(is_older), chat.line.clone()).1);
        assert_eq!(recalled, ["one", "two", "two", "one", ""]);
        chat.completions = vec!["/ghost".into(), "/give".into()];
        assert_eq!([(); 3].map(|()| (chat.complete(), chat.line.clone()).1), ["/ghost", "/give", "/ghost"]);
        chat.completions.pop();
        chat.complete();
        assert_eq!(chat.line, "/ghost ");
    }
}
