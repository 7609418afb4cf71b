//! Which key or mouse button does what.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, bail};
use bevy::prelude::*;
use bevy::reflect::Typed;
use bevy::reflect::enums::DynamicEnum;
use serde::{Deserialize, Serialize};
use tradelane_sandbox::Me;

/// The menu, the overlay, the test link, full screen and commands keep their keys. So does the hotbar.
const FIXED_KEYS: [KeyCode; 5] = [KeyCode::Escape, KeyCode::F3, KeyCode::F4, KeyCode::F11, KeyCode::Slash];
#[rustfmt::skip]
pub const HOTBAR_KEYS: [KeyCode; Me::HOTBAR_SLOTS as usize] = [
    KeyCode::Digit1, KeyCode::Digit2, KeyCode::Digit3, KeyCode::Digit4, KeyCode::Digit5, KeyCode::Digit6,
    KeyCode::Digit7, KeyCode::Digit8, KeyCode::Digit9,
];
/// Second keys, which work unless they are bound to something else.
const SPARE_KEYS: &[(Control, KeyCode)] = &[
    // In a browser, Ctrl and W would close the tab.
    #[cfg(not(target_family = "wasm"))]
    (Control::Sink, KeyCode::ControlLeft),
    (Control::Chat, KeyCode::Enter),
];
const MOUSE_BUTTONS: [MouseButton; 5] =
    [MouseButton::Left, MouseButton::Right, MouseButton::Middle, MouseButton::Back, MouseButton::Forward];

/// What can be bound.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "snake_case")]
pub enum Control {
    Forward,
    Back,
    Left,
    Right,
    Rise,
    Sink,
    Hurry,
    Cruise,
    Primary,
    Secondary,
    Interact,
    Ride,
    Autopilot,
    Cargo,
    Items,
    Drop,
    Chat,
    Players,
    Hints,
    LookLeft,
    LookRight,
    LookUp,
    LookDown,
}

impl Control {
    /// Each control in order, with its default and what it is called on the screen.
    pub const ALL: [(Self, Binding, &str); 23] = [
        (Self::Forward, Binding::Key(KeyCode::KeyW), "Forward"),
        (Self::Back, Binding::Key(KeyCode::KeyS), "Back"),
        (Self::Left, Binding::Key(KeyCode::KeyA), "Left"),
        (Self::Right, Binding::Key(KeyCode::KeyD), "Right"),
        (Self::Rise, Binding::Key(KeyCode::Space), "Jump, climb"),
        (Self::Sink, Binding::Key(KeyCode::KeyC), "Crouch, sink"),
        (Self::Hurry, Binding::Key(KeyCode::ShiftLeft), "Run, thrust"),
        (Self::Cruise, Binding::Key(KeyCode::KeyX), "Cruise"),
        (Self::Primary, Binding::Mouse(MouseButton::Left), "Dig, gun"),
        (Self::Secondary, Binding::Mouse(MouseButton::Right), "Place, launcher"),
        (Self::Interact, Binding::Key(KeyCode::KeyF), "Use, board, dock"),
        (Self::Ride, Binding::Key(KeyCode::KeyR), "Ride on a ship"),
        (Self::Autopilot, Binding::Key(KeyCode::KeyL), "Autopilot"),
        (Self::Cargo, Binding::Key(KeyCode::KeyG), "Load, unload"),
        (Self::Items, Binding::Key(KeyCode::KeyE), "Items"),
        (Self::Drop, Binding::Key(KeyCode::KeyQ), "Drop"),
        (Self::Chat, Binding::Key(KeyCode::KeyT), "Chat"),
        (Self::Players, Binding::Key(KeyCode::Tab), "Players"),
        (Self::Hints, Binding::Key(KeyCode::KeyH), "Hints on, off"),
        (Self::LookLeft, Binding::Key(KeyCode::ArrowLeft), "Look left"),
        (Self::LookRight, Binding::Key(KeyCode::ArrowRight), "Look right"),
        (Self::LookUp, Binding::Key(KeyCode::ArrowUp), "Look up"),
        (Self::LookDown, Binding::Key(KeyCode::ArrowDown), "Look down"),
    ];

    fn default_binding(self) -> Binding {
        Self::ALL[self as usize].1
    }

    fn name_in_file(self) -> String {
        toml::Value::try_from(self).ok().and_then(|name| name.as_str().map(String::from)).unwrap_or_default()
    }
}

/// A key, by its place on the keyboard, or a mouse button.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
#[serde(into = "String", try_from = "String")]
pub enum Binding {
    Key(KeyCode),
    Mouse(MouseButton),
}

impl Binding {
    fn all() -> impl Iterator<Item = Self> {
        let names = KeyCode::type_info().as_enum().into_iter().flat_map(|keys| keys.variant_names());
        // `Unidentified` has a field, and so no name of its own.
        let named = names.filter(|&&name| name != "Unidentified");
        let keys = named.filter_map(|&name| KeyCode::from_reflect(&DynamicEnum::new(name, ())));
        keys.filter(|key| !FIXED_KEYS.contains(key) && !HOTBAR_KEYS.contains(key))
            .map(Self::Key)
            .chain(MOUSE_BUTTONS.map(Self::Mouse))
    }

    pub fn can_be_bound(self) -> bool {
        Self::all().any(|known| known == self)
    }
}

/// Such as `W`, `0`, `Left shift` and `Left mouse`.
impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self {
            Self::Key(key) => format!("{key:?}"),
            Self::Mouse(button) => return write!(f, "{button:?} mouse"),
        };
        let sided = ["Left", "Right", "Up", "Down"].into_iter().find_map(|side| Some((side, name.strip_suffix(side)?)));
        match sided.filter(|&(_, key)| key != "Page") {
            Some((side, key)) => write!(f, "{side} {}", key.to_lowercase()),
            None => f.write_str(name.trim_start_matches("Key").trim_start_matches("Digit")),
        }
    }
}

impl From<Binding> for String {
    fn from(binding: Binding) -> Self {
        binding.to_string()
    }
}

impl TryFrom<String> for Binding {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let plain = |name: &str| name.replace([' ', '_', '-'], "").to_lowercase().replace("ctrl", "control");
        let typed = plain(&name);
        // People also write Up, Shift, LShift and RShift.
        let sided = [('l', "left"), ('r', "right")]
            .map(|(letter, side)| Some(format!("{side}{}", typed.strip_prefix(letter)?)));
        let mut meanings = [typed.clone(), format!("{typed}arrow"), format!("left{typed}")]
            .into_iter()
            .chain(sided.into_iter().flatten());
        meanings.find_map(|meant| Self::all().find(|binding| plain(&binding.to_string()) == meant)).ok_or_else(|| {
            format!("`{name}` is no key that can be bound: write one such as W, Space, Left shift, Up arrow or Right mouse. Esc, /, 1 to 9, F3, F4 and F11 are fixed")
        })
    }
}

/// The controls that are not on their defaults.
#[derive(Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
pub struct Bindings(BTreeMap<Control, Binding>);

impl Bindings {
    pub fn is_default(&self) -> bool {
        self.0.is_empty()
    }

    pub fn of(&self, control: Control) -> Binding {
        self.0.get(&control).copied().unwrap_or(control.default_binding())
    }

    fn bound_to(&self, binding: Binding) -> impl Iterator<Item = Control> {
        Control::ALL.into_iter().map(|(control, ..)| control).filter(move |&control| self.of(control) == binding)
    }

    /// What a key or a button does.
    pub fn control(&self, binding: Binding) -> Option<Control> {
        let spare = SPARE_KEYS.iter().copied().find(|&(_, key)| Binding::Key(key) == binding);
        self.bound_to(binding).next().or(spare.map(|(control, _)| control))
    }

    /// A control that had this binding gets the old one, so that every control keeps a key.
    pub fn bind(&mut self, control: Control, binding: Binding) {
        let displaced = self.bound_to(binding).next().map(|other| (other, self.of(control)));
        self.0.extend(displaced.into_iter().chain([(control, binding)]));
        self.0.retain(|control, binding| control.default_binding() != *binding);
    }

    /// Fails if two controls share a key, as they can in a file.
    pub fn check(&self) -> Result<()> {
        for &binding in self.0.values() {
            if let [one, other, ..] = Vec::from_iter(self.bound_to(binding))[..] {
                bail!(
                    "`{}` and `{}` are both on {binding}: give one another key",
                    one.name_in_file(),
                    other.name_in_file()
                );
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_has_a_name_of_its_own_and_the_defaults_are_distinct() {
        assert!(Binding::all().count() > 150);
        assert!(Binding::all().all(|binding| Binding::try_from(binding.to_string().to_uppercase()) == Ok(binding)));
        for (place, (control, binding, _)) in Control::ALL.into_iter().enumerate() {
            assert_eq!((control as usize, Bindings::default().control(binding)), (place, Some(control)));
        }
    }

    #[test]
    fn keys_go_by_their_usual_short_names_too() {
        let meant =
            ["Ctrl", "RCtrl", "LShift", "up", "Left", "L", "1"].map(|name| Binding::try_from(name.to_owned()).ok());
        let keys = [
            KeyCode::ControlLeft,
            KeyCode::ControlRight,
            KeyCode::ShiftLeft,
            KeyCode::ArrowUp,
            KeyCode::ArrowLeft,
            KeyCode::KeyL,
        ];
        assert!(meant.into_iter().eq(keys.map(Binding::Key).map(Some).into_iter().chain([None])), "{meant:?}");
    }

    #[test]
    fn binding_a_key_that_is_taken_swaps_the_two_and_takes_over_a_spare_key() {
        let (mut bindings, [w, e, enter]) =
            (Bindings::default(), [KeyCode::KeyW, KeyCode::KeyE, KeyCode::Enter].map(Binding::Key));
        bindings.bind(Control::Forward, e);
        assert_eq!(
            [w, e, enter].map(|key| bindings.control(key).unwrap()),
            [Control::Items, Control::Forward, Control::Chat]
        );
        bindings.bind(Control::Forward, w);
        assert!(bindings.is_default());
        bindings.bind(Control::Forward, enter);
        assert_eq!([w, enter].map(|key| bindings.control(key)), [None, Some(Control::Forward)]);
    }
}
