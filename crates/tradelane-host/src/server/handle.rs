//! What a game, its commands and its server's hooks leave for the runner.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tradelane::{ClientId, Server, ServerNotice};
use tradelane_kit::{Caller, ChatLine, Gate, Reply, Typed};

use super::log_entry::LogEntry;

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
}

impl Handle {
    pub(super) fn new(gate: Gate) -> Self {
        Self { gate, inbox: Arc::default() }
    }

    pub(super) fn inbox(&self) -> MutexGuard<'_, Inbox> {
        self.inbox.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Who the players are, and the roster. The host saves the roster.
    pub fn gate(&self) -> &Gate {
        &self.gate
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
