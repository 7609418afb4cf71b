//! What a client knows of commands, for help and completion.

use tradelane::Replicate;

/// An argument with this `value_name` completes to players' names.
const PLAYER: &str = "PLAYER";

#[derive(Replicate, Clone, Debug, PartialEq, Eq)]
struct Parameter {
    name: String,
    is_required: bool,
    choices: Vec<String>,
}

#[derive(Replicate, Clone, Debug, PartialEq, Eq)]
pub(super) struct Usage {
    pub name: String,
    about: String,
    parameters: Vec<Parameter>,
}

impl Usage {
    pub fn of(command: &clap::Command) -> Self {
        let parameter = |arg: &clap::Arg| Parameter {
            name: arg.get_value_names().and_then(<[_]>::first).map_or(arg.get_id().to_string(), ToString::to_string),
            is_required: arg.is_required_set(),
            choices: arg.get_possible_values().iter().map(|value| value.get_name().into()).collect(),
        };
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        Self { name: command.get_name().into(), about, parameters: command.get_positionals().map(parameter).collect() }
    }

    pub fn synopsis(&self) -> String {
        let word =
            |one: &Parameter| if one.is_required { format!(" {}", one.name) } else { format!(" [{}]", one.name) };
        format!("/{}{}", self.name, self.parameters.iter().map(word).collect::<String>())
    }
}

/// The commands that someone may run. It is also the event that tells a player of the server's.
#[derive(Replicate, Clone, Debug, Default, PartialEq, Eq)]
pub struct CommandList(pub(super) Vec<Usage>);

impl CommandList {
    /// A line for each command, or for the one that is named.
    pub fn help(&self, name: Option<&str>) -> Result<String, String> {
        let name = name.map(|name| name.trim_start_matches('/'));
        let listed = self.0.iter().filter(|usage| name.is_none_or(|name| usage.name.eq_ignore_ascii_case(name)));
        let mut lines: Vec<_> = listed.map(|usage| format!("{}: {}", usage.synopsis(), usage.about)).collect();
        lines.sort();
        if lines.is_empty() { Err(unknown(name.unwrap_or_default())) } else { Ok(lines.join("\n")) }
    }

    /// The reply to `help` with these arguments.
    pub(super) fn answer_help<'a>(&self, mut arguments: impl Iterator<Item = &'a str>) -> Result<String, String> {
        let name = arguments.next();
        arguments.next().map_or_else(|| self.help(name), |_| Err("name one command. Write /help [COMMAND]".into()))
    }

    /// Each whole line that the last word of a line could be completed to, in order.
    pub fn complete(&self, line: &str, players: impl IntoIterator<Item = String>) -> Vec<String> {
        let Some(command) = line.strip_prefix('/') else { return Vec::new() };
        let (before, start) = command.rsplit_once(' ').unwrap_or(("", command));
        let mut words = before.split_whitespace();
        let mut choices: Vec<_> = match words.next() {
            None => self.0.iter().map(|usage| usage.name.clone()).chain(["help".into()]).collect(),
            Some(name) => {
                let usage = self.0.iter().find(|usage| usage.name.eq_ignore_ascii_case(name));
                match usage.and_then(|usage| usage.parameters.get(words.count())) {
                    Some(parameter) if parameter.name == PLAYER => players.into_iter().collect(),
                    parameter => parameter.map(|parameter| parameter.choices.clone()).unwrap_or_default(),
                }
            }
        };
        choices.retain(|choice| choice.to_lowercase().starts_with(&start.to_lowercase()));
        choices.sort();
        choices.dedup();
        choices.iter().map(|choice| format!("{}{choice}", &line[..line.len() - start.len()])).collect()
    }
}

pub(super) fn unknown(name: &str) -> String {
    format!("there is no command /{}: /help lists them", tradelane::Printable(name))
}
