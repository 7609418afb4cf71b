//! The server's outgoing events. They wait for the end of their tick, which decides who sees their targets.

use super::delta_cache::RecordSource;
use super::peer::{Peer, Peers};
use super::world::{Watcher, World};
use crate::base::{ClientId, NetId};
use crate::error::SendError;
use crate::messages::ValueMessage;
use crate::schema::{Schema, To};

pub(crate) struct PendingEvent {
    pub to: To,
    /// The recipients, if the event is for some players only.
    pub among: Option<Vec<ClientId>>,
    pub target: Option<NetId>,
    pub message: ValueMessage,
}

impl PendingEvent {
    /// Whether the event goes to `client`, given that the client sees its target.
    fn is_for(&self, client: ClientId) -> bool {
        match self.to {
            To::Client(named) => named == client,
            to => to != To::AllBut(client) && self.among.as_ref().is_none_or(|among| among.contains(&client)),
        }
    }
}

#[derive(Default)]
pub(crate) struct EventQueue {
    pub pending: Vec<PendingEvent>,
    /// Events that did not go to a player whom they named, because it did not see their target.
    pub without_target: u64,
}

impl EventQueue {
    /// A reliable event for one player reserves that player's backlog at once, and fails if there is no room.
    pub fn push(&mut self, event: PendingEvent, peers: &mut Peers) -> Result<(), SendError> {
        if let To::Client(client) = event.to {
            let peer = peers.player_mut(client).ok_or(SendError::NotJoined)?;
            if !event.message.is_unreliable && !peer.link.ordered_out.reserve(&event.message.bytes) {
                return Err(SendError::Backlog);
            }
        }
        self.pending.push(event);
        Ok(())
    }

    /// Queues each event on its recipients' links. The tick's audiences must be settled, and its despawns not yet flushed.
    pub fn deliver(&mut self, peers: &mut Peers, source: &mut RecordSource) {
        let (mut pending, world, schema) = (std::mem::take(&mut self.pending), source.world, source.round.schema);
        for event in pending.drain(..) {
            for_each_recipient(&event, peers, world, |peer, watcher| {
                if let Some(watcher) = watcher.filter(|_| !event.message.is_unreliable) {
                    peer.announce_alias(watcher.alias, false, source);
                }
                self.queue_for_peer(&event, peer, event.target.is_none() || watcher.is_some(), schema);
            });
        }
        self.pending = pending;
    }

    /// For a game that runs no ticks: delivers the events up to the first that has a target.
    pub fn deliver_untargeted(&mut self, peers: &mut Peers, world: &World, schema: &Schema) {
        let count = self.pending.iter().take_while(|event| event.target.is_none()).count();
        for event in self.pending.drain(..count).collect::<Vec<_>>() {
            for_each_recipient(&event, peers, world, |peer, _| self.queue_for_peer(&event, peer, true, schema));
        }
    }

    /// Delivers to a player who will be gone by the next send. `announce` sends the player an entity and says whether
    /// the player may see it, or returns `None` if only the next send could. Returns how many reliable events are left
    /// out for that reason.
    pub fn deliver_last(
        &mut self,
        peer: &mut Peer,
        schema: &Schema,
        mut announce: impl FnMut(&mut Peer, NetId) -> Option<bool>,
    ) -> usize {
        let (events, client, mut unsent) = (std::mem::take(&mut self.pending), peer.id, 0);
        for event in events.iter().filter(|event| event.is_for(client)) {
            match event.target.map_or(Some(true), |target| announce(peer, target)) {
                Some(is_seen) if is_seen || event.to == To::Client(client) => {
                    self.queue_for_peer(event, peer, is_seen, schema)
                }
                Some(_) => {}
                None => unsent += usize::from(!event.message.is_unreliable),
            }
        }
        self.pending = events;
        unsent
    }

    #[inline]
    fn queue_for_peer(&mut self, event: &PendingEvent, peer: &mut Peer, sees_target: bool, schema: &Schema) {
        if matches!(event.to, To::Client(_)) && !event.message.is_unreliable {
            peer.link.ordered_out.release(&event.message.bytes);
        }
        if sees_target { event.message.queue_for(&mut peer.recipient(), schema) } else { self.without_target += 1 }
    }
}

/// Calls `each` with every player that an event is for, and with how that player watches the event's target.
#[inline]
fn for_each_recipient(
    event: &PendingEvent,
    peers: &mut Peers,
    world: &World,
    mut each: impl FnMut(&mut Peer, Option<Watcher>),
) {
    let target = event.target.and_then(|target| world.present(target));
    let mut if_playing = |&client: &ClientId| {
        let Some(peer) = peers.player_mut(client) else { return };
        each(peer, target.and_then(|target| target.watcher(peer.slot)));
    };
    match (&event.among, event.to, event.target) {
        (Some(among), ..) => among.iter().for_each(if_playing),
        (_, To::Client(client), _) => if_playing(&client),
        (_, to, Some(_)) => {
            for &watcher in target.into_iter().flat_map(|target| &target.watchers) {
                let peer = &mut peers[watcher.slot()];
                if !matches!(to, To::AllBut(client) if client == peer.id) {
                    each(peer, Some(watcher));
                }
            }
        }
        (_, to, None) => peers.players_mut().filter(|peer| to != To::AllBut(peer.id)).for_each(|peer| each(peer, None)),
    }
}
