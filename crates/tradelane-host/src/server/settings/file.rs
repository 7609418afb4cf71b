//! `config.toml`: reading it, and the template that a new world gets.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt::Display;
use std::ops::Range;

use anyhow::{Error, Result, anyhow};
use clap::{Arg, Args};
use toml::de::DeTable;
use toml::{Table, Value};
use tradelane::Printable;

use super::HostSettings;
use super::values::{Values, all_definitions, definitions, key_of};
use crate::server::game::Game;

/// The section of the game's own settings. A key is found whichever side of its heading it is on.
const GAME_SECTION: &str = "game";

/// Names the line by its number and its key. The rest of the line may hold a password.
fn error_at(text: &str, span: Range<usize>, cause: impl Display) -> Error {
    let number = text[..text.floor_char_boundary(span.start)].matches('\n').count();
    let line = text.lines().nth(number).unwrap_or_default().trim_start_matches('\u{feff}').trim_start();
    let key = match line.split(|letter: char| !letter.is_alphanumeric() && !"_-".contains(letter)).next() {
        None | Some("") => String::new(),
        Some(key) => format!(", `{key}`"),
    };
    anyhow!("line {}{key}: {}", number + 1, Printable(&cause.to_string()))
}

/// A key, the places of it and of its value in the text, and the value.
type Entry<'a> = (&'a str, [Range<usize>; 2], &'a Value);

/// Each entry, within the game's section too.
fn entries<'a>(places: &DeTable, values: &'a Table) -> Vec<Entry<'a>> {
    let mut all = Vec::new();
    for (key, place) in places {
        match (values.get_key_value(key.get_ref().as_ref()), place.get_ref().as_table()) {
            (Some((name, Value::Table(values))), Some(places)) if name == GAME_SECTION => {
                all.extend(entries(places, values))
            }
            (found, _) => all.extend(found.map(|(name, value)| (name.as_str(), [key.span(), place.span()], value))),
        }
    }
    all
}

/// A value as its flag would have it, whether or not it is in quotes.
fn texts(value: &Value) -> Vec<OsString> {
    match value {
        Value::String(text) => vec![text.into()],
        Value::Array(values) => values.iter().flat_map(texts).collect(),
        other => vec![other.to_string().into()],
    }
}

pub(super) fn parse<S: Args>(text: &str) -> Result<Values> {
    let syntax = |error: toml::de::Error| {
        let hint = if error.message().contains("float") || error.message().contains("number") {
            ". Put a text or an address in quotes"
        } else {
            ""
        };
        error_at(text, error.span().unwrap_or_default(), format_args!("{}{hint}", error.message()))
    };
    let (places, table) = (DeTable::parse(text).map_err(syntax)?, toml::from_str(text).map_err(syntax)?);
    let (settings, mut values, mut seen) = (all_definitions::<S>(), Values::default(), BTreeSet::new());
    for (key, [place, typed], value) in entries(places.get_ref(), &table) {
        let outcome = match settings.iter().find(|setting| key_of(setting) == key) {
            _ if !seen.insert(key) => Err("it is set twice: keep one".into()),
            Some(_) if value.as_str() == Some("") => Ok(()),
            // A setting that is a text takes `1.10` as it was typed, and one that is a number takes `1_000` as TOML does.
            Some(setting)
                if (value.is_integer() || value.is_float())
                    && values.set(setting, vec![text[typed].into()]).is_ok() =>
            {
                Ok(())
            }
            Some(setting) => values.set(setting, texts(value)),
            None if key == "version" => {
                (texts(value) == ["1"]).then_some(()).ok_or("this program reads version 1".into())
            }
            None => Err(format!(
                "there is no such setting. There are: {}",
                Vec::from_iter(settings.iter().map(key_of)).join(", ")
            )),
        };
        outcome.map_err(|cause| error_at(text, place, cause))?;
    }
    Ok(values)
}

fn describe(setting: &Arg) -> String {
    let written = |text: &str| {
        let is_bare =
            text.parse::<i64>().is_ok_and(|number| number.to_string() == text) || text.parse::<bool>().is_ok();
        if is_bare { text.into() } else { Value::from(text).to_string() }
    };
    let value =
        match &Vec::from_iter(setting.get_default_values().iter().map(|value| written(&value.to_string_lossy())))[..] {
            [] => written(if setting.get_action().takes_values() { "" } else { "false" }),
            [only] => only.clone(),
            several => format!("[{}]", several.join(", ")),
        };
    let help =
        setting.get_help().map_or(String::new(), |help| format!("# {}.\n", help.to_string().replace('\n', "\n# ")));
    format!("\n{help}#{} = {value}\n", key_of(setting))
}

/// A file with every setting, each with its help and its default in a comment.
pub(in crate::server) fn template<G: Game>() -> String {
    let [host, game] = [definitions::<HostSettings>(), definitions::<G::Settings>()]
        .map(|all| String::from_iter(all.iter().map(describe)));
    let game = if game.is_empty() { game } else { format!("\n[{GAME_SECTION}]\n{game}") };
    format!(
        "# The settings of a server of {}. Each line shows its default: remove its `#` to change it. Changes take effect at the next start.\n\
         # A variable such as {}MAX_PLAYERS overrides a line here, and a flag such as --max-players overrides both.\n\
         \nversion = 1\n{host}{game}",
        G::FORMAT.game,
        super::variable_prefix(G::FORMAT.game),
    )
}
