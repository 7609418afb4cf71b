//! What the player has chosen, and the file that keeps it.

use std::io::ErrorKind;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bevy::prelude::*;
use serde::{Deserialize, Serialize};
use tradelane::Printable;
use tradelane_sandbox::Profile;

use crate::bindings::Bindings;
use crate::platform::{read_text, write_text};

const VERSION: u32 = 1;
const MAX_RECENT: usize = 6;
pub const VIEW_DISTANCE: RangeInclusive<u8> = 1..=32;
pub const FIELD_OF_VIEW: RangeInclusive<f32> = 50.0..=100.0;
pub const MOUSE_SPEED: RangeInclusive<f32> = 0.1..=5.0;
pub const VOLUME: RangeInclusive<u8> = 0..=100;

#[derive(Resource, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    version: u32,
    pub name: String,
    /// In chunks.
    pub view_distance: u8,
    /// In degrees, from top to bottom.
    pub field_of_view: f32,
    pub mouse_speed: f32,
    pub invert_mouse: bool,
    /// Both volumes are percentages.
    pub music_volume: u8,
    pub effects_volume: u8,
    /// The most recently joined server is first.
    pub recent_servers: Vec<String>,
    pub hints: bool,
    #[serde(skip_serializing_if = "Bindings::is_default")]
    pub keys: Bindings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            version: VERSION,
            name: String::new(),
            view_distance: 6,
            field_of_view: 70.0,
            mouse_speed: 1.0,
            invert_mouse: false,
            music_volume: 40,
            effects_volume: 80,
            recent_servers: Vec::new(),
            hints: true,
            keys: Bindings::default(),
        }
    }
}

fn check<T: PartialOrd + std::fmt::Display>(key: &str, value: T, range: RangeInclusive<T>) -> Result<()> {
    ensure!(range.contains(&value), "{key} is {value}, and must be from {} to {}", range.start(), range.end());
    Ok(())
}

impl Settings {
    fn parse(text: &str) -> Result<Self> {
        let settings: Self = toml::from_str(text).map_err(|error| {
            let start = text.floor_char_boundary(error.span().unwrap_or_default().start);
            anyhow!("line {}: {}", text[..start].matches('\n').count() + 1, Printable(error.message()))
        })?;
        ensure!(settings.version == VERSION, "it has version {}, and this program reads {VERSION}", settings.version);
        check("view_distance", settings.view_distance, VIEW_DISTANCE)?;
        check("field_of_view", settings.field_of_view, FIELD_OF_VIEW)?;
        check("mouse_speed", settings.mouse_speed, MOUSE_SPEED)?;
        check("music_volume", settings.music_volume, VOLUME)?;
        check("effects_volume", settings.effects_volume, VOLUME)?;
        settings.keys.check()?;
        Ok(settings)
    }

    fn read(path: &Path) -> Result<Self> {
        match read_text(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(cause) if cause.kind() == ErrorKind::InvalidData => bail!("save it as UTF-8"),
            text => Self::parse(&text?),
        }
    }

    /// The defaults, with any name in a file that is wrong elsewhere. Under another name a player would be someone else.
    fn salvage(path: &Path) -> Self {
        let text = read_text(path).unwrap_or_default();
        let name = text.lines().find_map(|line| Some(Self::parse(line).ok()?.name).filter(|name| !name.is_empty()));
        Self { name: name.unwrap_or_default(), ..Self::default() }
    }

    fn write(&self, path: &Path) -> Result<()> {
        Ok(write_text(path, &toml::to_string(self)?)?)
    }

    pub fn remember_server(&mut self, address: String) {
        self.recent_servers.retain(|other| *other != address);
        self.recent_servers.insert(0, address);
        self.recent_servers.truncate(MAX_RECENT);
    }
}

#[derive(Resource)]
pub struct SettingsFile {
    path: PathBuf,
    /// The settings that the file holds. `None` if the file could not be read, in which case it is never overwritten.
    holds: Option<Settings>,
    pub trouble: Option<String>,
}

impl SettingsFile {
    /// A file that cannot be read gives the defaults, but for the name.
    pub fn open(profile: &Profile) -> (Self, Settings) {
        let path = profile.0.join("settings.toml");
        let read =
            Settings::read(&path).with_context(|| format!("settings are not kept until {} is mended", path.display()));
        let trouble = read.as_ref().err().map(|error| format!("{error:#}"));
        trouble.iter().for_each(|trouble| eprintln!("warning: {trouble}"));
        let holds = read.ok();
        let settings = holds.clone().unwrap_or_else(|| Settings::salvage(&path));
        (Self { path, holds, trouble }, settings)
    }

    fn keep(&mut self, settings: &Settings) {
        if let Some(holds) = self.holds.as_mut().filter(|holds| *holds != settings) {
            holds.clone_from(settings);
            self.trouble =
                settings.write(&self.path).err().map(|cause| format!("cannot write {}: {cause}", self.path.display()));
        }
    }
}

/// Saves changed settings, but not while a slider is being dragged.
pub fn keep(settings: Res<Settings>, mut file: ResMut<SettingsFile>, mouse: Res<ButtonInput<MouseButton>>) {
    if !mouse.pressed(MouseButton::Left) {
        file.keep(&settings);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bindings::{Binding, Control};

    #[test]
    fn settings_come_back_and_servers_are_remembered_once_with_the_last_first() {
        let folder = tempfile::tempdir().unwrap();
        let profile = Profile(folder.path().join("new"));
        let (mut file, mut settings) = SettingsFile::open(&profile);
        (settings.view_distance, settings.mouse_speed, settings.music_volume) = (9, 2.3, 0);
        [1, 2, 3, 4, 5, 6, 7, 4].iter().for_each(|host| settings.remember_server(format!("h{host}:1")));
        settings.keys.bind(Control::Rise, Binding::Mouse(MouseButton::Right));
        file.keep(&settings);
        assert_eq!(SettingsFile::open(&profile).1, settings);
        assert_eq!(settings.recent_servers, ["h4:1", "h7:1", "h6:1", "h5:1", "h3:1", "h2:1"]);
    }

    #[test]
    fn a_file_of_version_1_reads_as_it_did() {
        let expected = Settings {
            version: 1,
            name: "Ada".into(),
            view_distance: 9,
            field_of_view: 85.5,
            mouse_speed: 2.3,
            invert_mouse: true,
            music_volume: 0,
            effects_volume: 55,
            recent_servers: vec!["host.example:7450".into(), "[::1]:7000".into()],
            ..Settings::default()
        };
        assert_eq!(Settings::parse(include_str!("../tests/settings-version-1.toml")).unwrap(), expected);
    }

    #[test]
    fn a_wrong_file_names_its_fault_and_is_left_as_it_is() {
        let folder = tempfile::tempdir().unwrap();
        let (profile, path) = (Profile(folder.path().into()), folder.path().join("settings.toml"));
        for (text, fault) in [
            ("\u{feff}name = \"Ada\"\r\nvolume = 3\r\n", "line 2: unknown field `volume`"),
            ("view_distance = 0", "view_distance is 0, and must be from 1 to 32"),
            ("mouse_speed = nan", "mouse_speed is NaN"),
            ("[keys]\nforward = \"Escape\"", "line 2: `Escape` is no key that can be bound"),
            ("[keys]\nfly = \"W\"", "line 2: unknown variant `fly`, expected one of `forward`"),
            ("[keys]\nforward = \"e\"", "`forward` and `items` are both on E"),
            ("version = 2", "it has version 2"),
        ] {
            std::fs::write(&path, text).unwrap();
            let (mut file, settings) = SettingsFile::open(&profile);
            assert_eq!(settings.name, if text.contains("Ada") { "Ada" } else { "" });
            file.keep(&Settings { view_distance: 2, ..settings });
            assert!(file.trouble.as_ref().unwrap().contains(fault), "{:?}", file.trouble);
            assert_eq!(std::fs::read_to_string(&path).unwrap(), text);
        }
    }
}
