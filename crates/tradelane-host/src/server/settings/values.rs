//! Settings as text, from any source. Every value is read by the parser of its flag.

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::OsString;
use std::marker::PhantomData;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};

use super::HostSettings;

fn parser() -> Command {
    Command::new("settings").no_binary_name(true).disable_help_flag(true)
}

/// The settings that a type defines.
pub(super) fn definitions<S: Args>() -> Vec<Arg> {
    S::augment_args(parser()).get_arguments().cloned().collect()
}

/// The host's settings, and then the game's.
pub(super) fn all_definitions<S: Args>() -> Vec<Arg> {
    [definitions::<HostSettings>(), definitions::<S>()].concat()
}

/// A setting's key in a file: its flag, with `_` for `-`.
pub(super) fn key_of(setting: &Arg) -> String {
    setting
        .get_long()
        .unwrap_or_else(|| panic!("the setting `{}` needs `#[arg(long)]`", setting.get_id()))
        .replace('-', "_")
}

/// What is wrong with a value, without clap's words about flags.
fn cause_of(error: &clap::Error) -> String {
    let text = error.to_string();
    let whole = || {
        Vec::from_iter(text.trim_start_matches("error: ").split("\n\n").take(1).flat_map(str::split_whitespace))
            .join(" ")
    };
    error.source().map_or_else(whole, ToString::to_string)
}

/// The command-line words that give each setting its value, by key.
#[derive(Clone, Default)]
pub(super) struct Values(pub BTreeMap<String, Vec<OsString>>);

impl Values {
    /// Checks and sets a value, which may be a list.
    pub fn set(&mut self, setting: &Arg, texts: Vec<OsString>) -> Result<(), String> {
        let flag = format!("--{}", setting.get_long().unwrap_or_default());
        let words = match &texts[..] {
            [] if !setting.get_default_values().is_empty() => return Err("this list cannot be empty".into()),
            _ if setting.get_action().takes_values() => Vec::from_iter(
                texts.iter().map(|text| OsString::from_iter([flag.as_ref(), "=".as_ref(), text.as_os_str()])),
            ),
            [only] if only == "true" => vec![flag.into()],
            [only] if only == "false" => Vec::new(),
            _ => return Err("write true or false".into()),
        };
        parser().arg(setting.clone()).try_get_matches_from(&words).map_err(|error| cause_of(&error))?;
        self.0.insert(key_of(setting), words);
        Ok(())
    }

    /// The settings that a type defines, with these values in place of their defaults.
    pub fn parse<S: Args>(&self) -> Result<S, String> {
        let keys = Vec::from_iter(definitions::<S>().iter().map(key_of));
        let words = keys.iter().filter_map(|key| self.0.get(key)).flatten();
        let matches = S::augment_args(parser()).try_get_matches_from(words);
        matches.and_then(|matches| S::from_arg_matches(&matches)).map_err(|error| cause_of(&error))
    }
}

/// A type's settings, each at its default.
///
/// # Panics
/// If one has no default.
pub fn defaults<S: Args>() -> S {
    Values::default().parse().unwrap_or_else(|cause| panic!("{cause}"))
}

/// A flag for each of the host's settings and of a game's, `S`. It keeps those that were given.
pub struct Flags<S>(pub(super) Values, PhantomData<fn() -> S>);

impl<S> Default for Flags<S> {
    fn default() -> Self {
        Self(Values::default(), PhantomData)
    }
}

impl<S: Args> Args for Flags<S> {
    fn augment_args(command: Command) -> Command {
        // A setting that is required may be in the file.
        command.args(all_definitions::<S>().into_iter().map(|setting| setting.required(false).help_heading("Settings")))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<S: Args> FromArgMatches for Flags<S> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self::default();
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for setting in all_definitions::<S>() {
            let id = setting.get_id().as_str();
            if let Some(texts) =
                matches.get_raw(id).filter(|_| matches.value_source(id) == Some(ValueSource::CommandLine))
            {
                let set = self.0.set(&setting, texts.map(Into::into).collect());
                set.map_err(|cause| clap::Error::raw(clap::error::ErrorKind::ValueValidation, cause))?;
            }
        }
        Ok(())
    }
}
