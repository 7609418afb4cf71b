//! The server's methods for players: admitting them, looking at them and removing them.

use core::net::SocketAddr;
use std::time::Duration;

use crate::base::{Bandwidth, ClientId, ClientSlot, Position};
use crate::link::{LinkStats, Traffic};
use crate::messages::{Disconnect, Referral};
use crate::server::{Denial, Login, Peer, PeerPhase, Server};

/// A look at one player's connection.
#[derive(Clone, Copy)]
pub struct Player<'a> {
    peer: &'a Peer,
    server: &'a Server,
}

impl<'a> Player<'a> {
    /// The player's id.
    pub fn id(self) -> ClientId {
        self.peer.id
    }

    /// The name given at login.
    pub fn name(self) -> &'a str {
        &self.peer.name
    }

    /// Where the player connected from, if the transport has addresses.
    pub fn address(self) -> Option<SocketAddr> {
        self.peer.endpoint.address
    }

    /// The round trip, loss and byte totals, as the server sees them.
    pub fn link(self) -> LinkStats {
        self.peer.link.stats()
    }

    /// How long it has been since the player acked anything.
    pub fn silence(self) -> Duration {
        self.peer.link.silence(self.server.ticker.now)
    }

    /// The player's unacked bytes on the ordered lane, as counted against
    /// [`MAX_ORDERED_BACKLOG_BYTES`](crate::limits::MAX_ORDERED_BACKLOG_BYTES). A game that can merge its messages
    /// should hold them back while this is high.
    pub fn backlog_bytes(self) -> usize {
        self.peer.link.ordered_out.backlog_bytes()
    }

    /// The most that the player could be sent at the last send: the least of what its link takes, what it asked for and
    /// its share of the upstream. `None` if none of those limited it.
    pub fn budget(self) -> Option<Bandwidth> {
        let per_s = f64::from(self.server.ticker.rates.server_send.per_second());
        self.peer.budget.granted.map(|bytes| Bandwidth::from_bytes_per_s((bytes * per_s) as u64))
    }

    /// Whether the last send had more for the player than its budget took.
    pub fn is_backlogged(self) -> bool {
        self.peer.budget.is_backlogged
    }

    /// The account that a login hook [admitted](crate::PendingLogin::admit) it as.
    pub fn account(self) -> Option<&'a str> {
        self.peer.account.as_deref()
    }

    /// Where its [viewpoints](Server::set_viewpoints) were at the end of the last tick.
    pub fn viewpoints(self) -> &'a [Position] {
        &self.peer.interest.view_positions
    }

    /// The bytes in each direction by lane, type and field.
    pub fn traffic(self) -> Traffic {
        self.peer.link.traffic(&self.server.schema)
    }

    /// How often the client says that its prediction was corrected. It reports twice a second.
    pub fn corrections(self) -> u64 {
        self.peer.corrections
    }

    /// Inputs, events, writes and actions that were not the player's to send: for another's entity or one that
    /// is gone, of a type that only the server sends, or inputs for too many bodies or too far ahead.
    /// A few are normal when an entity changes hands, and a player who [keeps it up](crate::limits::LIE_BURST) is cut off.
    pub fn ignored(self) -> u64 {
        self.peer.inputs.ignored + self.peer.ignored
    }
}

impl Server {
    /// Decides who may join. An `Err` is shown to the player. Without a hook, everyone may. With several, all must
    /// agree, and they are asked in the order that they were added. A hook that cannot answer at once, or that chooses
    /// the player's account and name, [defers](Login::defer) its answer.
    pub fn on_login(&mut self, mut hook: impl FnMut(&Login) -> Result<(), String> + Send + Sync + 'static) {
        self.admission.login_hooks.push(Box::new(move |login| hook(login).map_err(Denial::Reason)));
    }

    /// Like [`on_login`](Self::on_login), but the hook also decides whether there is room, and may go beyond
    /// [`max_players`](crate::ServerConfig::max_players). So a player can replace its own dead connection on a full server.
    /// It is asked only once those of `on_login` have agreed.
    pub fn on_login_even_if_full(&mut self, hook: impl FnMut(&Login) -> Result<(), Denial> + Send + Sync + 'static) {
        self.admission.capacity_hooks.push(Box::new(hook));
    }

    /// The players in the game, in the order that they connected.
    pub fn players(&self) -> impl ExactSizeIterator<Item = Player<'_>> {
        self.peers.players.values().map(|&slot| Player { peer: &self.peers[slot], server: self })
    }

    /// One player, if it is in the game.
    pub fn player(&self, client: ClientId) -> Option<Player<'_>> {
        self.peers.player(client).map(|peer| Player { peer, server: self })
    }

    /// Removes a player, who is shown the first 320 bytes of `reason`. Returns whether it was here.
    ///
    /// The reason follows the player's last events, which are sent for as long as its link
    /// [makes progress](crate::limits::MAX_FLUSH_STALL) with them. If it stops,
    /// [`ServerNotice::Undelivered`](crate::ServerNotice::Undelivered) says so.
    pub fn kick(&mut self, client: ClientId, reason: impl Into<String>) -> bool {
        let slot = self.peers.players.get(&client).copied();
        slot.inspect(|&slot| self.disconnect_peer(slot, Disconnect::Kicked(reason.into()))).is_some()
    }

    /// Removes a player as [`kick`](Self::kick) does, for the reason [`Disconnect::HandedOver`], but does not tell its client yet.
    /// Returns whether it was here.
    ///
    /// Once the player has [left](crate::ServerNotice::Left), save it where the next server will find it, and call
    /// [`end_handover`](Self::end_handover). `tradelane-host` does all of that in one call.
    #[doc(alias("transfer", "redirect", "zone", "server travel"))]
    pub fn begin_handover(&mut self, client: ClientId, to: Referral) -> bool {
        let slot = self.peers.players.get(&client).copied();
        slot.inspect(|&slot| self.disconnect_peer(slot, Disconnect::HandedOver(to))).is_some()
    }

    /// Sends the client on to the next server if the handover `is_committed`. If not, or if this is not called within the server's
    /// [`timeout`](crate::ServerConfig::timeout), the client finds its connection lost, and joins this server again.
    pub fn end_handover(&mut self, client: ClientId, is_committed: bool) {
        let slot = self.peers.slots().find(|&slot| self.peers.get(slot).is_some_and(|peer| peer.id == client));
        slot.inspect(|&slot| self.release_handover(slot, is_committed));
    }

    fn disconnect_peer(&mut self, slot: ClientSlot, reason: Disconnect) {
        match (&mut self.frame_end, &self.peers[slot]) {
            (Some(later), Peer { id, phase: PeerPhase::Playing, .. }) => later.push((*id, reason)),
            _ => self.end(slot, reason.into()),
        }
    }

    /// Removes every player, as [`kick`](Self::kick) does, and admits no more. Keep the main loop going until
    /// [`is_drained`](Self::is_drained), so that they get their last events and the reason.
    pub fn shutdown(&mut self) {
        self.shut_down_as(Disconnect::Shutdown);
    }

    /// As [`shutdown`](Self::shutdown), but the reason is [`Disconnect::Restarting`], so clients wait for the server to come back.
    pub fn shutdown_for_restart(&mut self) {
        self.shut_down_as(Disconnect::Restarting);
    }

    fn shut_down_as(&mut self, reason: Disconnect) {
        self.admission.shutdown = Some(reason.clone());
        for slot in self.peers.slots() {
            if self.peers.get(slot).is_some() {
                self.disconnect_peer(slot, reason.clone());
            }
        }
    }

    /// Whether no connection is left, not even one that is closing.
    pub fn is_drained(&self) -> bool {
        self.peers.len() == 0
    }
}
