//! What a game, its commands and its server's hooks leave for the runner.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tradelane::{ClientId, Server, ServerNotice};
use tradelane_fleet::{Arrival, Directory};
use tradelane_kit::{Caller, ChatLine, Gate, Reply, Typed};

use super::log_entry::LogEntry;
use super::membership::{HandoverError, Membership};

/// A command's caller, who is waiting for the outcome of the next save.
pub(super) struct SaveRequest {
    /// `None` for the game itself.
    pub caller: Option<Caller>,
    /// The words that confirm a change. `None` for the `save` command.
    pub change: Option<String>,
}

#[derive(Default)]
pub(super) struct Inbox {
    /// The requests that no snapshot has been taken for yet.
    pub save_requests: Vec<SaveRequest>,
    pub is_stop_requested: bool,
    pub log: Vec<LogEntry>,
    pub typed: Vec<(ClientId, Typed)>,
    pub left: Vec<ClientId>,
    names: BTreeMap<ClientId, String>,
}

/// A game's way to its host. A clone is another handle to the same host.
#[derive(Clone)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::resource::Resource))]
pub struct Handle {
    gate: Gate,
    inbox: Arc<Mutex<Inbox>>,
    membership: Option<Membership>,
}

impl Handle {
    /// `world` is the server's name in a fleet.
    pub(super) fn new(gate: Gate, world: Option<&str>) -> Self {
        Self { membership: world.map(|world| Membership::new(world, gate.clone())), gate, inbox: Arc::default() }
    }

    pub(super) fn membership(&self) -> Option<&Membership> {
        self.membership.as_ref()
    }

    pub(super) fn inbox(&self) -> MutexGuard<'_, Inbox> {
        self.inbox.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Who the players are, and the roster. The host saves the roster.
    pub fn gate(&self) -> &Gate {
        &self.gate
    }

    /// This world's name, if it is one of a fleet's.
    pub fn world(&self) -> Option<&str> {
        self.membership().map(|fleet| &*fleet.world)
    }

    /// Every world of the fleet, as of about a second ago. `None` with no fleet, and while its database is away.
    pub fn directory(&self) -> Option<Arc<Directory>> {
        self.membership()?.directory()
    }

    /// Sends a player to another world of the fleet, with its [carried](crate::Game::CARRIED) records. Its client follows by itself. On an
    /// error the player plays on, so tell it why.
    ///
    /// The player leaves as after a kick, and the game saves it as it does anyone who leaves. If the other world then does not take the
    /// player, it joins this one again from those records, and [`arrival`](Self::arrival) says so.
    #[doc(alias("transfer", "travel", "zone", "shard", "portal"))]
    pub fn hand_over(&self, server: &mut Server, player: ClientId, world: &str) -> Result<(), HandoverError> {
        self.membership().ok_or(HandoverError::NoFleet)?.hand_over(server, player, world)
    }

    /// For a player who has just joined after a handover, where it has come from or failed to go. This is not saved, and so is lost if the
    /// server crashes just then.
    pub fn arrival(&self, player: ClientId) -> Option<Arrival> {
        self.membership()?.arrival(&self.gate.identity(player)?)
    }

    /// Saves and stops the server after this frame.
    pub fn stop(&self) {
        self.inbox().is_stop_requested = true;
    }

    /// Saves as soon as possible, without waiting for the autosave.
    pub fn save_soon(&self) {
        self.inbox().save_requests.push(SaveRequest { caller: None, change: None });
    }

    /// For a command whose change must last: saves, and then tells the caller either `words` or why the save failed. Return the result as the
    /// command's reply.
    pub fn reply_once_saved(&self, caller: &Caller, words: impl Into<Option<String>>) -> Reply {
        self.inbox().save_requests.push(SaveRequest { caller: Some(caller.clone()), change: words.into() });
        Ok(String::new())
    }

    /// Logs a line that the game has sent to its players, so that a replay shows it too.
    pub fn log_chat(&self, line: ChatLine) {
        self.inbox().log.push(LogEntry::Chat(line));
    }

    /// Has the handle see a server's notices.
    pub(super) fn watch(&self, server: &mut Server) {
        let this = self.clone();
        server.watch_notices(move |server, notice| this.on_notice(server, notice));
    }

    /// A player whose joining the game has not polled yet.
    pub(super) fn unpolled_player(&self, server: &Server) -> Option<ClientId> {
        let inbox = self.inbox();
        server.players().map(|player| player.id()).find(|player| !inbox.names.contains_key(player))
    }

    fn on_notice(&self, server: &Server, notice: &ServerNotice) {
        let mut inbox = self.inbox();
        match notice {
            &ServerNotice::Joined(client) => {
                let Some(player) = server.player(client) else { return };
                let (name, identity, address) =
                    (player.name().to_owned(), self.gate.identity(client), player.address());
                inbox.names.insert(client, name.clone());
                inbox.log.push(LogEntry::Joined { name, identity, address });
            }
            ServerNotice::Left { client, reason } => {
                let entry = inbox.names.remove(client).map(|name| LogEntry::Left(name, reason.clone()));
                inbox.log.extend(entry);
                inbox.left.push(*client);
            }
            ServerNotice::Refused { address, reason } => inbox.log.push(LogEntry::Refused(*address, reason.clone())),
            ServerNotice::Event { client, event } => {
                inbox.typed.extend(event.get().map(|line: &Typed| (*client, line.clone())))
            }
            _ => {}
        }
    }
}
