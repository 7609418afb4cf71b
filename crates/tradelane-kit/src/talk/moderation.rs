//! The commands that change the roster.

use clap::{Parser, ValueEnum};

use super::{CommandSet, Host, NameTaken, Reply};
use crate::players::{Member, Permission};

const NO_REASON: &str = "no reason was given";

/// Removes a player, who may join again
#[derive(Parser)]
#[command(name = "kick")]
struct Kick {
    player: String,
    reason: Vec<String>,
}

/// Removes a player and keeps its key out. With no player, it lists the bans
#[derive(Parser)]
#[command(name = "ban")]
struct Ban {
    player: Option<String>,
    reason: Vec<String>,
}

/// Lifts a ban
#[derive(Parser)]
#[command(name = "unban")]
struct Unban {
    player: String,
}

/// Stops a player from chatting
#[derive(Parser)]
#[command(name = "mute")]
struct Mute {
    player: String,
}

/// Lets a player chat again
#[derive(Parser)]
#[command(name = "unmute")]
struct Unmute {
    player: String,
}

#[derive(Clone, Copy, ValueEnum)]
enum Change {
    On,
    Off,
    Add,
    Remove,
}

/// Shows the allow list, turns it on or off, or adds or removes a name
#[derive(Parser)]
#[command(name = "allow")]
struct Allow {
    change: Option<Change>,
    #[arg(required_if_eq_any([("change", "add"), ("change", "remove")]))]
    player: Option<String>,
}

/// Gives a player one permission, or all
#[derive(Parser)]
#[command(name = "op")]
struct Op {
    player: String,
    permission: Option<String>,
}

/// Takes one permission from a player, or all
#[derive(Parser)]
#[command(name = "deop")]
struct Deop {
    player: String,
    permission: Option<String>,
}

fn reason_from(words: &[String]) -> String {
    if words.is_empty() { NO_REASON.into() } else { words.join(" ") }
}

impl<C: 'static> Host<C> {
    /// Adds `kick`, `ban`, `unban`, `mute`, `unmute`, `allow`, `op` and `deop` to a server's commands. Each needs the
    /// permission of its own name, or of the command that it undoes.
    pub fn add_moderation(&self, commands: &mut CommandSet<C>) -> Result<(), NameTaken> {
        self.add(commands, "kick", Self::kick)?;
        self.add(commands, "ban", Self::ban)?;
        self.add(commands, "ban", |host, _, Unban { player }| host.change(&player, "may join", |one| one.ban = None))?;
        self.add(commands, "mute", |host, _, Mute { player }| {
            host.change(&player, "is muted", |one| one.is_muted = true)
        })?;
        self.add(commands, "mute", |host, _, Unmute { player }| {
            host.change(&player, "may chat", |one| one.is_muted = false)
        })?;
        self.add(commands, "allow", Self::allow)?;
        self.add(commands, "op", |host, _, Op { player, permission }| {
            let permission = permission.unwrap_or(Permission::OPERATOR.0.into());
            host.change(&player, &format!("has the permission `{permission}`"), |one| {
                _ = one.permissions.insert(permission)
            })
        })?;
        self.add(commands, "op", |host, _, Deop { player, permission }| {
            let mut roster = host.gate.roster();
            let left = &mut roster.named(&player)?.permissions;
            left.retain(|other| permission.as_ref().is_some_and(|taken| taken != other));
            Ok(format!("{player} has the permissions [{}]", Vec::from_iter(left.iter().cloned()).join(", ")))
        })
    }

    fn add<A: Parser + 'static>(
        &self,
        commands: &mut CommandSet<C>,
        permission: &'static str,
        run: fn(&Self, &mut C, A) -> Reply,
    ) -> Result<(), NameTaken> {
        let host = self.clone();
        commands.add(Permission(permission), move |context, _, arguments| run(&host, context, arguments))
    }

    fn change(&self, name: &str, outcome: &str, change: impl FnOnce(&mut Member)) -> Reply {
        change(self.gate.roster().named(name)?);
        Ok(format!("{name} {outcome}"))
    }

    fn kick(&self, context: &mut C, Kick { player, reason }: Kick) -> Reply {
        let client = self.player(context, &player)?;
        (self.server)(context).kick(client, reason_from(&reason));
        Ok(format!("{player} is removed"))
    }

    fn ban(&self, context: &mut C, Ban { player, reason }: Ban) -> Reply {
        let Some(player) = player else {
            let line = |one: &Member| Some(format!("\n{}: {}", one.name(), one.ban.as_ref()?));
            return Ok(format!("Banned:{}", self.gate.roster().members().filter_map(line).collect::<String>()));
        };
        let reply = self.change(&player, "is banned", |one| one.ban = Some(reason_from(&reason)))?;
        if let Ok(client) = self.player(context, &player) {
            (self.server)(context).kick(client, format!("you are banned: {}", reason_from(&reason)));
        }
        Ok(reply)
    }

    fn allow(&self, _: &mut C, Allow { change, player }: Allow) -> Reply {
        let mut roster = self.gate.roster();
        match change {
            Some(change @ (Change::On | Change::Off)) => roster.has_allow_list = matches!(change, Change::On),
            Some(change) => roster.set_allowed(&player.unwrap_or_default(), matches!(change, Change::Add))?,
            None => {}
        }
        let (state, names) =
            (if roster.has_allow_list { "on" } else { "off" }, Vec::from_iter(roster.allowed()).join(", "));
        let names = if names.is_empty() { "no names" } else { &names };
        Ok(format!("The allow list is {state} for those who join from now on. It has {names}"))
    }
}
