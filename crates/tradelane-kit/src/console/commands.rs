//! Registering commands, and running a line.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tradelane::{ClientId, Printable};

use super::argument_errors::in_plain_words;
use super::list::{CommandList, Usage, unknown};
use super::{ChatLine, Host, Typed, Voice};
use crate::players::{Permission, lock};
use crate::rate_limiter::RateLimiter;

/// The rate limit: a player may type one line per interval, in bursts of up to `BURST`.
const LINE_INTERVAL: Duration = Duration::from_secs(1);
const BURST: u32 = 6;

/// What a command says to whoever ran it. An empty `Ok` says nothing.
pub type Reply = Result<String, String>;

/// Who runs a command.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Caller {
    /// `None` for the machine's own user.
    pub player: Option<ClientId>,
    /// The caller's name in chat.
    pub name: String,
    /// The names of the caller's permissions.
    pub permissions: BTreeSet<String>,
}

impl Caller {
    /// Whoever is at this machine, who may do everything. No player can have its name.
    pub fn console() -> Self {
        Self { player: None, name: "[server]".into(), permissions: [Permission::OPERATOR.0.into()].into() }
    }
}

/// A command of that name is there already.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is a command /{0} already")]
pub struct NameTaken(pub String);

type Handler<C> = Box<dyn Fn(&mut C, &Caller, &clap::ArgMatches) -> Reply + Send + Sync>;

struct Entry<C> {
    parser: clap::Command,
    usage: Usage,
    permission: Permission,
    run: Handler<C>,
}

/// Commands that act on a game's state `C`. Those of a server run there, and those of a [`CommandLine`](crate::CommandLine)
/// on its client.
///
/// A command is a type that derives clap's `Parser`, which gives its name, its help and its typed arguments. They are all
/// positional, and are split at spaces. One named `PLAYER` completes to players' names, and one with possible values to those.
///
/// ```
/// use tradelane_kit::{Caller, CommandSet, Permission};
///
/// /// Sets the strength of the wind
/// #[derive(clap::Parser)]
/// #[command(name = "wind")]
/// struct Wind {
///     knots: u8,
/// }
///
/// let (mut commands, mut wind) = (CommandSet::default(), 0);
/// commands.add(Permission("weather"), |wind: &mut u8, _, Wind { knots }| {
///     *wind = knots;
///     Ok(format!("The wind is {knots} knots"))
/// })?;
/// assert_eq!(commands.run(&mut wind, &Caller::console(), "wind 12"), Ok("The wind is 12 knots".into()));
/// assert!(commands.run(&mut wind, &Caller::console(), "wind gale").unwrap_err().ends_with("Write /wind KNOTS"));
/// # Ok::<(), tradelane_kit::NameTaken>(())
/// ```
#[doc(alias("slash commands", "console commands"))]
pub struct CommandSet<C> {
    entries: BTreeMap<String, Entry<C>>,
    /// The names that `op` can grant. The set is shared with `op`, as later commands may add to it.
    pub(super) permissions: Arc<Mutex<BTreeSet<&'static str>>>,
    /// Limits each player's lines, in real time.
    lines: Mutex<RateLimiter<ClientId>>,
}

impl<C> Default for CommandSet<C> {
    fn default() -> Self {
        Self {
            entries: BTreeMap::new(),
            permissions: Arc::default(),
            lines: Mutex::new(RateLimiter::new(LINE_INTERVAL, BURST)),
        }
    }
}

impl<C> CommandSet<C> {
    /// Adds a command that needs a permission.
    pub fn add<A: clap::Parser>(
        &mut self,
        permission: Permission,
        run: impl Fn(&mut C, &Caller, A) -> Reply + Send + Sync + 'static,
    ) -> Result<(), NameTaken> {
        let parser = A::command().disable_help_flag(true).no_binary_name(true);
        let (usage, name) = (Usage::of(&parser), parser.get_name().to_ascii_lowercase());
        if name == "help" || self.entries.contains_key(&name) {
            return Err(NameTaken(name));
        }
        let run = Box::new(move |context: &mut C, caller: &Caller, matches: &clap::ArgMatches| {
            run(context, caller, A::from_arg_matches(matches).map_err(|error| error.to_string())?)
        });
        self.entries.insert(name, Entry { parser, usage, permission, run });
        self.add_permission(permission);
        Ok(())
    }

    /// Lets `op` grant a permission that no command needs, for a game that looks for it in
    /// [`Member::permissions`](crate::Member::permissions) itself.
    pub fn add_permission(&mut self, permission: Permission) {
        lock(&self.permissions).extend((permission != Permission::ANYONE).then_some(permission.0));
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.entries.contains_key(&name.to_ascii_lowercase())
    }

    /// The commands that a caller may run.
    pub fn list(&self, caller: &Caller) -> CommandList {
        let allowed = self.entries.values().filter(|entry| entry.permission.is_among(&caller.permissions));
        CommandList(allowed.map(|entry| entry.usage.clone()).collect())
    }

    /// Runs a line, with or without its `/`. Control characters in it are escaped before any command sees them.
    pub fn run(&self, context: &mut C, caller: &Caller, line: &str) -> Reply {
        let mut words = line.trim_start().strip_prefix('/').unwrap_or(line).split_whitespace();
        let name = words.next().unwrap_or_default().to_ascii_lowercase();
        if name == "help" {
            return self.list(caller).answer_help(words);
        }
        let Entry { parser, usage, permission, run } = self.entries.get(&name).ok_or_else(|| unknown(&name))?;
        if !permission.is_among(&caller.permissions) {
            return Err(format!("/{name} needs the permission `{}`", permission.0));
        }
        // After `--`, a word that starts with a minus is no flag.
        let arguments = ["--"].into_iter().chain(words).map(|word| Printable(word).to_string());
        let matches = parser.clone().try_get_matches_from(arguments);
        let matches = matches.map_err(|error| format!("{}. Write {}", in_plain_words(&error), usage.synopsis()))?;
        run(context, caller, &matches)
    }

    /// On a server, runs what a player has typed, within its permissions and a line a second, and sends it the reply.
    pub fn serve(&self, host: &Host<C>, context: &mut C, player: ClientId, Typed(line): &Typed) {
        let (now, Some(caller)) = ((host.server)(context).clocks().real, caller_of(host, player)) else { return };
        let reply = match line.trim_start() {
            _ if !self.check_rate_limit(player, now) => Err("you are typing too fast".into()),
            "" => return,
            line if line.starts_with('/') => {
                if self.is_privileged(&caller, &line[1..]) {
                    let text = format!("{} runs {line}", caller.name);
                    (host.overhear)(context, &ChatLine { voice: Voice::Notice, text });
                }
                self.run(context, &caller, line)
            }
            line => self.run(context, &caller, &format!("say {line}")),
        };
        if reply != Ok(String::new()) {
            (host.server)(context).send_event_among([player], &ChatLine::from(reply)).ok();
        }
    }

    /// Whether a line is a command that the caller may run and others may not.
    fn is_privileged(&self, caller: &Caller, line: &str) -> bool {
        let entry = line.split_whitespace().next().and_then(|name| self.entries.get(&name.to_ascii_lowercase()));
        entry.is_some_and(|Entry { permission, .. }| {
            !permission.is_among(&BTreeSet::new()) && permission.is_among(&caller.permissions)
        })
    }

    fn check_rate_limit(&self, player: ClientId, now: Duration) -> bool {
        let mut lines = lock(&self.lines);
        lines.wait(player, now).is_none().then(|| lines.count(player, now)).is_some()
    }

    /// On a server, tells a player which commands it may run. Do so when it joins, and when its permissions change.
    pub fn tell(&self, host: &Host<C>, context: &mut C, player: ClientId) {
        if let Some(caller) = caller_of(host, player) {
            (host.server)(context).send_event_among([player], &self.list(&caller)).ok();
        }
    }
}

fn caller_of<C>(host: &Host<C>, player: ClientId) -> Option<Caller> {
    let member = host.gate.roster().get(&host.gate.identity(player)?)?.clone();
    Some(Caller { player: Some(player), name: member.name().into(), permissions: member.permissions })
}
