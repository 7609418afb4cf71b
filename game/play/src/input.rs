//! Keyboard and mouse input, apart from what the UI handles.

use bevy::ecs::system::SystemParam;
use bevy::input::keyboard::KeyboardInput;
use bevy::input::mouse::{AccumulatedMouseMotion, AccumulatedMouseScroll, MouseScrollUnit};
use bevy::prelude::*;
use bevy::window::{CursorGrabMode, CursorOptions, WindowFocused, WindowMode};
use tradelane_kit::Slot;
use tradelane_sandbox::{Controls, Deed, Me, Portion, TestLink};

use crate::bindings::{Binding, Control, HOTBAR_KEYS};
use crate::game::{GameState, LastFrame, PendingInput, Phase, Screen};
use crate::settings::Settings;
use crate::ui::{Chat, Rebinding};

const DEG_PER_COUNT: f32 = 0.12;
const ARROW_DEG_PER_S: f32 = 110.0;
const PIXELS_PER_NOTCH: f32 = 40.0;

#[derive(SystemParam)]
struct Keyboard<'w> {
    screen: ResMut<'w, Screen>,
    pending_input: ResMut<'w, PendingInput>,
    chat: ResMut<'w, Chat>,
    game_state: Res<'w, GameState>,
    last_frame: Res<'w, LastFrame>,
    held: Res<'w, ButtonInput<KeyCode>>,
    settings: ResMut<'w, Settings>,
    rebinding: ResMut<'w, Rebinding>,
}

impl Keyboard<'_> {
    fn press_in_world(&mut self, pressed: Binding, me: &Me) {
        let is_at_counter = me.market.is_some_and(|market| !market.site.is_station());
        let deed = match (pressed, self.settings.keys.control(pressed)) {
            (Binding::Key(KeyCode::Escape), _) if is_at_counter => Deed::Close,
            (Binding::Key(KeyCode::Escape), _) => return *self.screen = Screen::Pause,
            (Binding::Key(KeyCode::Slash), _) | (_, Some(Control::Chat)) => {
                self.chat.open(if pressed == Binding::Key(KeyCode::Slash) { "/" } else { "" });
                return *self.screen = Screen::Chat;
            }
            (_, Some(Control::Hints)) => return self.settings.hints ^= true,
            (_, Some(Control::Rise)) if me.health.is_dead() => Deed::Respawn,
            _ if me.health.is_dead() => return,
            (_, Some(Control::Items)) => return *self.screen = Screen::Items,
            (_, Some(Control::Interact)) => Deed::Accept,
            (_, Some(Control::Ride)) => Deed::Ride,
            (_, Some(Control::Autopilot)) => Deed::Autopilot,
            (_, Some(Control::Cargo)) => Deed::MoveCargo,
            (_, Some(Control::Drop)) => Deed::Drop(
                me.bag.selected(),
                if self.held.pressed(KeyCode::ShiftLeft) { Portion::All } else { Portion::One },
            ),
            (Binding::Key(key), None) if let Some(slot) = HOTBAR_KEYS.iter().position(|&digit| digit == key) => {
                Deed::Select(Slot::At(slot as u8))
            }
            _ => return,
        };
        self.pending_input.deeds.push(deed);
    }

    fn press_in_items(&mut self, pressed: Binding) {
        // The two main buttons move the items.
        let is_for_items = matches!(pressed, Binding::Mouse(MouseButton::Left | MouseButton::Right));
        let closes = pressed == Binding::Key(KeyCode::Escape) || self.settings.keys.of(Control::Items) == pressed;
        if closes && !is_for_items {
            self.pending_input.deeds.push(Deed::Close);
            *self.screen = Screen::World;
        }
    }

    /// Gives a press to the control that is waiting for a new key. Returns false if none is.
    fn rebind(&mut self, pressed: Binding) -> bool {
        let Some(control) = self.rebinding.0.filter(|_| *self.screen == Screen::Keys) else { return false };
        if pressed.can_be_bound() {
            self.settings.keys.bind(control, pressed);
        }
        self.rebinding.0.take_if(|_| pressed.can_be_bound() || pressed == Binding::Key(KeyCode::Escape));
        true
    }

    fn press(&mut self, key: KeyCode) {
        let is_playing = self.game_state.game.is_some();
        match (*self.screen, key) {
            (_, KeyCode::F3) => self.pending_input.is_inspecting ^= true,
            (_, KeyCode::F4) => {
                let next = TestLink::ALL[(self.last_frame.picture.link as usize + 1) % TestLink::ALL.len()];
                self.pending_input.deeds.push(Deed::Feel(next));
            }
            (Screen::Items, _) => self.press_in_items(Binding::Key(key)),
            (Screen::Pause | Screen::Chat, KeyCode::Escape) => *self.screen = Screen::World,
            (Screen::Settings | Screen::Keys, KeyCode::Escape) if is_playing => *self.screen = Screen::Pause,
            (Screen::Solo | Screen::Host | Screen::Join | Screen::Settings | Screen::Keys, KeyCode::Escape) => {
                *self.screen = Screen::Title
            }
            (Screen::Loading, KeyCode::Escape) => self.game_state.game.iter().for_each(|game| game.leave()),
            _ => {}
        }
    }
}

/// Handles key presses in order, as one slow frame may hold the key that opens the chat and then a whole line.
fn read_presses(mut keyboard: Keyboard, mut presses: MessageReader<KeyboardInput>, last_frame: Res<LastFrame>) {
    for press in presses.read().filter(|press| press.state.is_pressed()) {
        let is_early_text = *keyboard.screen == Screen::Chat && keyboard.chat.is_opening();
        match (&last_frame.picture.me, press.text.as_deref()) {
            _ if is_early_text && press.key_code == KeyCode::Enter && !press.repeat => {
                keyboard.pending_input.deeds.extend(keyboard.chat.submit());
                *keyboard.screen = Screen::World;
            }
            (_, Some(text)) if is_early_text && !text.contains(char::is_control) => keyboard.chat.line += text,
            _ if press.repeat || keyboard.rebind(Binding::Key(press.key_code)) => {}
            (Some(me), text)
                if *keyboard.screen == Screen::World && !matches!(press.key_code, KeyCode::F3 | KeyCode::F4) =>
            {
                keyboard
                    .press_in_world(Binding::Key(if text == Some("/") { KeyCode::Slash } else { press.key_code }), me);
            }
            _ => keyboard.press(press.key_code),
        }
    }
}

fn read_clicks(
    mut keyboard: Keyboard,
    (buttons, last_frame): (Res<ButtonInput<MouseButton>>, Res<LastFrame>),
    cursor: Single<&CursorOptions>,
) {
    for pressed in buttons.get_just_pressed().copied().map(Binding::Mouse) {
        match (*keyboard.screen, &last_frame.picture.me) {
            _ if keyboard.rebind(pressed) => {}
            (Screen::Items, _) => keyboard.press_in_items(pressed),
            (Screen::World, Some(me)) if !cursor.visible => keyboard.press_in_world(pressed, me),
            _ => {}
        }
    }
}

fn read_controls(
    (keys, buttons): (Res<ButtonInput<KeyCode>>, Res<ButtonInput<MouseButton>>),
    (motion, time, settings): (Res<AccumulatedMouseMotion>, Res<Time<Real>>, Res<Settings>),
    (screen, cursor): (Res<Screen>, Single<&CursorOptions>),
    mut pending_input: ResMut<PendingInput>,
    mut is_click_ours: Local<bool>,
) {
    // Input that was meant for the UI, or came in the frame in which a menu closed, does not control the character.
    if *screen != Screen::World || cursor.visible {
        return (pending_input.controls, *is_click_ours) = Default::default();
    }
    *is_click_ours |= buttons.get_just_pressed().next().is_some();
    // A tap may be over within the frame.
    let held_keys = keys.get_pressed().chain(keys.get_just_pressed()).copied().map(Binding::Key);
    let held_buttons = buttons.get_pressed().chain(buttons.get_just_pressed()).copied().map(Binding::Mouse);
    let held = held_keys.chain(held_buttons.filter(|_| *is_click_ours));
    let held = Vec::from_iter(held.filter_map(|binding| settings.keys.control(binding)));
    let down = |control| held.contains(&control);
    let axis = |less, more| f32::from(down(more)) - f32::from(down(less));
    let arrows = vec2(axis(Control::LookRight, Control::LookLeft), axis(Control::LookDown, Control::LookUp));
    let mouse = motion.delta * vec2(-1.0, if settings.invert_mouse { 1.0 } else { -1.0 }) * settings.mouse_speed;
    pending_input.controls = Controls {
        stick: vec2(axis(Control::Left, Control::Right), axis(Control::Back, Control::Forward)),
        turn_deg: mouse * DEG_PER_COUNT + arrows * ARROW_DEG_PER_S * time.delta_secs(),
        rise: down(Control::Rise),
        sink: down(Control::Sink),
        hurry: down(Control::Hurry),
        cruise: down(Control::Cruise),
        primary: down(Control::Primary),
        secondary: down(Control::Secondary),
    };
}

fn scroll_hotbar(
    (scroll, screen, last_frame): (Res<AccumulatedMouseScroll>, Res<Screen>, Res<LastFrame>),
    mut pending_input: ResMut<PendingInput>,
    mut notches: Local<f32>,
) {
    let Some(Slot::At(held)) =
        last_frame.picture.me.as_ref().filter(|_| *screen == Screen::World).map(|me| me.bag.selected())
    else {
        return;
    };
    *notches += scroll.delta.y / if scroll.unit == MouseScrollUnit::Line { 1.0 } else { PIXELS_PER_NOTCH };
    if notches.abs() >= 1.0 {
        let slot = (i32::from(held) - notches.trunc() as i32).rem_euclid(Me::HOTBAR_SLOTS.into());
        pending_input.deeds.push(Deed::Select(Slot::At(slot as u8)));
        *notches = notches.fract();
    }
}

/// Opens the inventory when a container opens, and grabs the mouse while it controls the character.
fn follow_screen(
    (mut screen, last_frame, keys): (ResMut<Screen>, Res<LastFrame>, Res<ButtonInput<KeyCode>>),
    window: Single<(&mut Window, &mut CursorOptions)>,
    mut focus: MessageReader<WindowFocused>,
) {
    let (me, (mut window, mut cursor)) = (last_frame.picture.me.as_ref(), window.into_inner());
    let is_dead = me.is_some_and(|me| me.health.is_dead());
    let has_lost_focus = focus.read().last().is_some_and(|focus| !focus.focused);
    *screen = match *screen {
        Screen::World if !is_dead && me.is_some_and(|me| me.container.is_some()) => Screen::Items,
        Screen::Items if is_dead => Screen::World,
        Screen::World if has_lost_focus => Screen::Pause,
        same => same,
    };
    let is_free = *screen != Screen::World || is_dead || me.is_some_and(|me| me.market.is_some()) || !window.focused;
    if cursor.visible != is_free {
        (cursor.visible, cursor.grab_mode) =
            (is_free, if is_free { CursorGrabMode::None } else { CursorGrabMode::Locked });
        // A page cannot move the pointer.
        if (*screen == Screen::Items || !is_free) && cfg!(not(target_family = "wasm")) {
            let middle = window.size() / 2.0;
            window.set_cursor_position(Some(middle));
        }
    }
    if keys.just_pressed(KeyCode::F11) {
        let full = WindowMode::BorderlessFullscreen(MonitorSelection::Current);
        window.mode = if window.mode == WindowMode::Windowed { full } else { WindowMode::Windowed };
    }
}

pub fn plugin(app: &mut App) {
    app.add_systems(Update, (read_presses, read_clicks, read_controls, scroll_hotbar).chain().in_set(Phase::Input));
    app.add_systems(Update, follow_screen.in_set(Phase::Show));
}
