//! Bans, which hold from when they are confirmed, through any crash.

use super::*;

/// What the console has been told of each player's ban.
#[derive(Default)]
pub struct Bans {
    /// Whether each player is banned. One whose last command is not confirmed yet is left out, as it may be either.
    confirmed: BTreeMap<&'static str, bool>,
    /// When each ban is to be lifted.
    until: BTreeMap<&'static str, Time>,
    unconfirmed: BTreeSet<&'static str>,
}

impl Bans {
    /// Takes a line that the console shows.
    pub fn hear(&mut self, line: &ChatLine) {
        for name in NAMES {
            for (words, is_banned) in [("is banned", true), ("may join", false)] {
                if line.text == format!("{name} {words}") {
                    self.unconfirmed.remove(name);
                    self.confirmed.insert(name, is_banned);
                }
            }
        }
    }
}

impl Storm {
    fn order_ban(&mut self, command: &str, name: &'static str) {
        if self.bans.unconfirmed.contains(name) {
            return;
        }
        // The command fails for a player who has not joined since the last crash.
        let reply = self.host.game.run_command(&format!("{command} {name}"));
        if reply.voice == Voice::Reply {
            self.bans.confirmed.remove(name);
            self.bans.unconfirmed.insert(name);
            self.bans.hear(&reply);
        }
    }

    pub fn ban(&mut self, guest: usize, until: Time) {
        self.bans.until.insert(NAMES[guest], until);
        self.order_ban("ban", NAMES[guest]);
    }

    fn is_banned(&self, name: &str) -> bool {
        self.host.game.world().resource::<Gate>().roster().named(name).is_ok_and(|one| one.ban.is_some())
    }

    /// Lifts the bans that have run out, or `all`.
    pub fn lift_bans(&mut self, all: bool) {
        for (name, until) in self.bans.until.clone() {
            if (all || until <= self.network.now()) && self.is_banned(name) {
                self.order_ban("unban", name);
            }
        }
    }

    pub fn check_bans(&self) {
        for (&name, &is_banned) in &self.bans.confirmed {
            assert_eq!(self.is_banned(name), is_banned, "a confirmed change to {name}'s ban was lost");
            let is_playing = self.host.game.server().players().any(|player| player.name() == name);
            assert!(!(is_banned && is_playing), "{name} is banned, and is in the game");
        }
    }

    /// Checks that a server which has just started has every confirmed ban.
    pub fn check_restored_bans(&mut self) {
        self.bans.unconfirmed.clear();
        self.check_bans();
        self.count(
            "bans kept by a restart",
            self.bans.confirmed.values().filter(|&&is_banned| is_banned).count() as u64,
        );
    }
}
