//! The commands that change the roster.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};

use clap::{Parser, ValueEnum};
use ipnet::IpNet;
use tradelane::subscriber_of;

use super::{Caller, CommandSet, Host, NameTaken, Reply};
use crate::players::{Identity, Member, Permission, lock};

const NO_REASON: &str = "no reason was given";

/// Removes a player, or all at an address, who may join again
#[derive(Parser)]
#[command(name = "kick")]
struct Kick {
    player: String,
    reason: Vec<String>,
}

/// Removes a player, or all at an address, and keeps them out. With no player, it lists the bans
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

/// Shows a player's address, and its key or account
#[derive(Parser)]
#[command(name = "whois")]
struct Whois {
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

/// The addresses that a word stands for, or `None` if it is a name. No name has a dot or a colon. One IPv6 address stands for its prefix, as a
/// machine picks its own address within that.
fn range_in(word: &str) -> Option<Result<IpNet, String>> {
    let of_address = |address: IpAddr| match subscriber_of(address) {
        IpAddr::V6(prefix) if !prefix.is_loopback() => IpNet::new_assert(prefix.into(), 56),
        single => single.into(),
    };
    word.contains(['.', ':']).then(|| {
        let address = word.parse().or_else(|_| word.parse().map(|with_port: std::net::SocketAddr| with_port.ip()));
        let range = address.map(of_address).or_else(|_| word.parse().map(|range: IpNet| range.trunc()));
        range.map_err(|_| {
            format!("{word} is not a name, an address such as 203.0.113.7, or a range such as 203.0.113.0/24")
        })
    })
}

fn listed<T: AsRef<str>>(names: &BTreeSet<T>) -> String {
    if names.is_empty() { "none".into() } else { Vec::from_iter(names.iter().map(T::as_ref)).join(", ") }
}

type Confirm<C> = Box<dyn Fn(&mut C, &Caller, String) -> Reply + Send + Sync>;

impl<C: 'static> Host<C> {
    /// Adds `kick`, `ban`, `unban`, `whois`, `mute`, `unmute`, `allow`, `op` and `deop` to the commands of a server that keeps its roster
    /// only in memory. Each needs the permission of its own name, or of the command that it undoes, and `whois` that of `ban`.
    pub fn add_moderation(&self, commands: &mut CommandSet<C>) -> Result<(), NameTaken> {
        self.add_saved_moderation(commands, |_, _, words| Ok(words))
    }

    /// Adds the commands of [`add_moderation`](Self::add_moderation) for a server that saves its roster. A change takes effect
    /// at once, and `confirm` holds back the reply until the change is saved.
    ///
    /// `confirm` is given the words that confirm the change, and gives the command's reply. A game that saves on another thread starts a
    /// save, and gives an empty `Ok`. When the save is over, it tells the caller either those words or why the save failed.
    pub fn add_saved_moderation(
        &self,
        commands: &mut CommandSet<C>,
        confirm: impl Fn(&mut C, &Caller, String) -> Reply + Send + Sync + 'static,
    ) -> Result<(), NameTaken> {
        let moderation = Arc::new(Moderation {
            host: self.clone(),
            confirm: Box::new(confirm),
            permissions: commands.permissions.clone(),
        });
        moderation.add(commands, "kick", Moderation::kick)?;
        moderation.add(commands, "ban", Moderation::ban)?;
        moderation.add(commands, "ban", Moderation::unban)?;
        moderation.add(commands, "ban", Moderation::whois)?;
        moderation.add(commands, "mute", |moderation, _, Mute { player }| {
            moderation.change(&player, "is muted", |one| one.is_muted = true)
        })?;
        moderation.add(commands, "mute", |moderation, _, Unmute { player }| {
            moderation.change(&player, "may chat", |one| one.is_muted = false)
        })?;
        moderation.add(commands, "allow", Moderation::allow)?;
        moderation.add(commands, "op", Moderation::op)?;
        moderation.add(commands, "op", Moderation::deop)
    }
}

/// What a command that has succeeded says.
enum Outcome {
    /// The command left the roster as it was.
    Unchanged(String),
    Changed(String),
}

struct Moderation<C> {
    host: Host<C>,
    confirm: Confirm<C>,
    permissions: Arc<Mutex<BTreeSet<&'static str>>>,
}

impl<C: 'static> Moderation<C> {
    fn add<A: Parser + 'static>(
        self: &Arc<Self>,
        commands: &mut CommandSet<C>,
        permission: &'static str,
        run: fn(&Self, &mut C, A) -> Result<Outcome, String>,
    ) -> Result<(), NameTaken> {
        let moderation = self.clone();
        commands.add(Permission(permission), move |context, caller, arguments| {
            match run(&moderation, context, arguments)? {
                Outcome::Unchanged(words) => Ok(words),
                Outcome::Changed(words) => (moderation.confirm)(context, caller, words),
            }
        })
    }

    fn change(&self, name: &str, result: &str, change: impl FnOnce(&mut Member)) -> Result<Outcome, String> {
        change(self.host.gate.roster().named(name)?);
        Ok(Outcome::Changed(format!("{name} {result}")))
    }

    /// Kicks an identity's connections and frees its seat. Returns whether it had either.
    fn remove(&self, context: &mut C, identity: &Identity, reason: &str) -> bool {
        let connections = self.host.gate.dismiss(identity);
        connections.iter().flatten().for_each(|&client| _ = (self.host.server)(context).kick(client, reason));
        connections.is_some()
    }

    /// Removes the players in a range of addresses, except operators, and says how many they were.
    fn remove_all_in(&self, context: &mut C, range: IpNet, reason: &str) -> String {
        let gate = &self.host.gate;
        let is_operator = |one: &Identity| gate.roster().is_operator(one);
        let within = gate.addresses().into_iter().filter(|(one, address)| range.contains(address) && !is_operator(one));
        format!("Players removed: {}", within.filter(|(one, _)| self.remove(context, one, reason)).count())
    }

    fn kick(&self, context: &mut C, Kick { player, reason }: Kick) -> Result<Outcome, String> {
        if let Some(range) = range_in(&player) {
            return Ok(Outcome::Unchanged(self.remove_all_in(context, range?, &reason_from(&reason))));
        }
        let identity = self.host.gate.roster().find(&player);
        match identity.is_ok_and(|identity| self.remove(context, &identity, &reason_from(&reason))) {
            true => Ok(Outcome::Unchanged(format!("{player} is removed"))),
            false => Err(format!("{player} is not in the game")),
        }
    }

    fn ban(&self, context: &mut C, Ban { player, reason }: Ban) -> Result<Outcome, String> {
        let Some(player) = player else {
            let roster = self.host.gate.roster();
            let players = roster.members().filter_map(|one| Some(format!("\n{}: {}", one.name(), one.ban.as_ref()?)));
            let ranges = roster.banned_addresses.iter().map(|(range, reason)| format!("\n{range}: {reason}"));
            return Ok(Outcome::Unchanged(format!("Banned:{}", String::from_iter(players.chain(ranges)))));
        };
        let reason = reason_from(&reason);
        if let Some(range) = range_in(&player).transpose()? {
            let removed = self.remove_all_in(context, range, &format!("your address is banned: {reason}"));
            self.host.gate.roster().banned_addresses.insert(range, reason);
            return Ok(Outcome::Changed(format!("{range} is banned. {removed}")));
        }
        let outcome = self.change(&player, "is banned", |one| one.ban = Some(reason.clone()))?;
        let identity = self.host.gate.roster().find(&player)?;
        self.remove(context, &identity, &format!("you are banned: {reason}"));
        Ok(outcome)
    }

    fn unban(&self, _: &mut C, Unban { player }: Unban) -> Result<Outcome, String> {
        let Some(range) = range_in(&player).transpose()? else {
            return self.change(&player, "may join", |one| one.ban = None);
        };
        let lifted = self.host.gate.roster().banned_addresses.remove(&range);
        lifted
            .map(|_| Outcome::Changed(format!("The ban of {range} is lifted")))
            .ok_or(format!("there is no ban of {range}: /ban lists them"))
    }

    fn whois(&self, _: &mut C, Whois { player }: Whois) -> Result<Outcome, String> {
        let identity = self.host.gate.roster().find(&player)?;
        let from = self
            .host
            .gate
            .addresses()
            .get(&identity)
            .map_or("has no address just now".into(), |address| format!("is at {address}"));
        Ok(Outcome::Unchanged(format!("{player} {from}, and is known as {identity}")))
    }

    fn allow(&self, _: &mut C, Allow { change, player }: Allow) -> Result<Outcome, String> {
        let mut roster = self.host.gate.roster();
        match (change, player) {
            (Some(change @ (Change::On | Change::Off)), Some(name)) => {
                let (word, meant) = if matches!(change, Change::On) { ("on", "add") } else { ("off", "remove") };
                return Err(format!("/allow {word} takes no name. Write /allow {meant} {name}, or /allow {word}"));
            }
            (Some(change), Some(name)) => roster.set_allowed(&name, matches!(change, Change::Add))?,
            (Some(change), None) => roster.has_allow_list = matches!(change, Change::On),
            (None, _) => {}
        }
        let (state, names) =
            (if roster.has_allow_list { "on" } else { "off" }, Vec::from_iter(roster.allowed()).join(", "));
        let names = if names.is_empty() { "no names" } else { &names };
        let words = format!("The allow list is {state} for those who join from now on. It has {names}");
        Ok(if change.is_some() { Outcome::Changed(words) } else { Outcome::Unchanged(words) })
    }

    fn op(&self, _: &mut C, Op { player, permission }: Op) -> Result<Outcome, String> {
        let (permission, known) = (permission.unwrap_or(Permission::OPERATOR.0.into()), lock(&self.permissions));
        if !known.contains(permission.as_str()) {
            return Err(format!("there is no permission `{permission}`. There are: {}", listed(&known)));
        }
        self.change(&player, &format!("has the permission `{permission}`"), |one| {
            _ = one.permissions.insert(permission)
        })
    }

    fn deop(&self, _: &mut C, Deop { player, permission }: Deop) -> Result<Outcome, String> {
        let mut roster = self.host.gate.roster();
        let held = &mut roster.named(&player)?.permissions;
        match permission {
            None => held.clear(),
            Some(one) if one != Permission::OPERATOR.0 && held.contains(Permission::OPERATOR.0) => {
                return Err(format!(
                    "{player} is an operator, which includes every permission. Write /deop {player}, and then grant the rest"
                ));
            }
            Some(one) if held.remove(&one) => {}
            Some(one) => {
                return Err(format!("{player} does not have the permission `{one}`, but has: {}", listed(held)));
            }
        }
        Ok(Outcome::Changed(format!(
            "{player} has the permissions [{}]",
            Vec::from_iter(held.iter().cloned()).join(", ")
        )))
    }
}
