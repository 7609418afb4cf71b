//! A server's commands: chat, moderation, saving and stopping, and the game's own.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Deref, DerefMut};

use clap::Parser;
use tradelane::ClientId;
use tradelane_kit::{Caller, Chat, CommandSet, NameTaken, Permission, Reply, WordList};

use super::game::Game;
use super::handle::Handle;

/// How often players' permissions are checked, to send new lists of commands.
const LISTING_TICKS: u64 = 15;

/// What a command acts on: the game, which it dereferences to, and its host.
#[non_exhaustive]
pub struct Hosted<G> {
    /// The game.
    pub game: G,
    /// Its host.
    pub host: Handle,
}

impl<G> Deref for Hosted<G> {
    type Target = G;

    fn deref(&self) -> &G {
        &self.game
    }
}

impl<G> DerefMut for Hosted<G> {
    fn deref_mut(&mut self) -> &mut G {
        &mut self.game
    }
}

impl<G: Game> Hosted<G> {
    /// The player in the game who has a name, in any case.
    pub fn player_named(&mut self, name: &str) -> Result<ClientId, String> {
        self.accessors().player(self, name)
    }

    fn accessors(&self) -> tradelane_kit::Host<Self> {
        tradelane_kit::Host {
            gate: self.host.gate().clone(),
            server: |hosted| hosted.game.server(),
            position: |hosted, player| hosted.game.position(player),
            overhear: |hosted, line| hosted.host.log_chat(line.clone()),
        }
    }
}

/// The commands of a game's server.
pub type Commands<G> = CommandSet<Hosted<G>>;

/// Saves the world now
#[derive(Parser)]
#[command(name = "save")]
struct Save;

/// Saves the world, and stops the server
#[derive(Parser)]
#[command(name = "stop")]
struct Stop;

/// Runs what the console and players type.
pub(super) struct Interpreter<G> {
    commands: Commands<G>,
    accessors: tradelane_kit::Host<Hosted<G>>,
    /// The permissions that each player had when last sent a list of commands.
    listed: BTreeMap<ClientId, BTreeSet<String>>,
    listed_on: u64,
}

impl<G: Game> Interpreter<G> {
    pub fn new(hosted: &Hosted<G>, words: WordList) -> Result<Self, NameTaken> {
        let (mut commands, accessors) = (Commands::<G>::default(), hosted.accessors());
        Chat::add_to(&mut commands, &accessors, words)?;
        accessors
            .add_saved_moderation(&mut commands, |hosted, caller, words| hosted.host.reply_once_saved(caller, words))?;
        commands.add(Permission("save"), |hosted, caller, Save| hosted.host.reply_once_saved(caller, None))?;
        commands.add(Permission("stop"), |hosted, _, Stop| {
            hosted.host.stop();
            Ok("Stopping".into())
        })?;
        G::add_commands(&mut commands)?;
        Ok(Self { commands, accessors, listed: BTreeMap::new(), listed_on: 0 })
    }

    pub fn run_as_console(&self, hosted: &mut Hosted<G>, line: &str) -> Reply {
        self.commands.run(hosted, &Caller::console(), line)
    }

    /// Runs what players have typed in the last frame, and tells them which commands they may run.
    pub fn serve_players(&mut self, hosted: &mut Hosted<G>) {
        let typed = std::mem::take(&mut hosted.host.inbox().typed);
        typed.iter().for_each(|(player, line)| self.commands.serve(&self.accessors, hosted, *player, line));

        let (server, gate) = (hosted.game.server(), &self.accessors.gate);
        if server.tick().0 >= self.listed_on + LISTING_TICKS {
            self.listed_on = server.tick().0;
            let permissions = |player| {
                Some((
                    player,
                    gate.identity(player).and_then(|one| Some(gate.roster().get(&one)?.permissions.clone()))?,
                ))
            };
            let now = BTreeMap::from_iter(server.players().map(|one| one.id()).filter_map(permissions));
            let changed = now.iter().filter(|&(player, permissions)| self.listed.get(player) != Some(permissions));
            changed.for_each(|(&player, _)| self.commands.tell(&self.accessors, hosted, player));
            self.listed = now;
        }
    }
}
