//! The server's outgoing events. They wait for the end of their tick, which decides who sees their targets.

use super::delta_cache::RecordSource;
use super::peer::{Peer, Peers, UnreliableEvents};
use super::world::{Watcher, World};
use crate::base::{ClientId, ClientSlot, NetId};
use crate::error::SendError;
use crate::messages::ValueMessage;
use crate::schema::{Schema, To};

/// How many events early their targets are prefetched.
const EVENTS_AHEAD: usize = 8;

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

/// A player that an event is for, and how it watches the event's target.
type Recipient = (ClientSlot, Option<Watcher>);

#[derive(Default)]
pub(crate) struct EventQueue {
    pub pending: Vec<PendingEvent>,
    pub unreliable: UnreliableEvents,
    /// Scratch space.
    recipients: Vec<Recipient>,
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

    /// Queues each event for its recipients. The tick's audiences must be settled, and its despawns not yet flushed.
    pub fn deliver(&mut self, peers: &mut Peers, source: &mut RecordSource) {
        let (mut pending, world, schema) = (std::mem::take(&mut self.pending), source.world, source.round.schema);
        for (place, event) in pending.iter().enumerate() {
            let coming = pending.get(place + EVENTS_AHEAD).and_then(|coming| coming.target);
            coming.inspect(|&target| world.prefetch_watchers(target));
            self.deliver_one(event, (peers, world, schema), |peer, target| {
                peer.announce_alias(target.alias, false, source)
            });
        }
        pending.clear();
        self.pending = pending;
    }

    /// `announce` sends a player the target of a reliable event.
    #[inline]
    fn deliver_one(
        &mut self,
        event: &PendingEvent,
        (peers, world, schema): (&mut Peers, &World, &Schema),
        mut announce: impl FnMut(&mut Peer, Watcher),
    ) {
        let mut recipients = std::mem::take(&mut self.recipients);
        list_recipients(event, peers, world, &mut recipients);
        let sees_target = |watcher: Option<Watcher>| event.target.is_none() || watcher.is_some();
        if event.message.is_unreliable {
            let seeing = recipients.drain(..).filter_map(|(slot, watcher)| {
                self.without_target += u64::from(!sees_target(watcher));
                sees_target(watcher).then_some(slot)
            });
            self.unreliable.add(&event.message, seeing);
        }
        for (slot, watcher) in recipients.drain(..) {
            watcher.inspect(|&watcher| announce(&mut peers[slot], watcher));
            self.queue_for_peer(event, &mut peers[slot], sees_target(watcher), schema);
        }
        self.recipients = recipients;
    }

    /// For a game that runs no ticks: delivers the events up to the first that has a target.
    pub fn deliver_untargeted(&mut self, peers: &mut Peers, world: &World, schema: &Schema) {
        let count = self.pending.iter().take_while(|event| event.target.is_none()).count();
        for event in self.pending.drain(..count).collect::<Vec<_>>() {
            self.deliver_one(&event, (peers, world, schema), |_, _| {});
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
        self.unreliable.queue_for(peer, schema);
        self.unreliable.forget_client(peer.slot);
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

#[inline]
fn list_recipients(event: &PendingEvent, peers: &Peers, world: &World, list: &mut Vec<Recipient>) {
    let target = event.target.and_then(|target| world.present(target));
    let slot_of = |client: &ClientId| peers.players.get(client).copied();
    let with_watcher = |slot| (slot, target.and_then(|target| target.watcher(slot)));
    match (&event.among, event.to, event.target) {
        (Some(among), ..) => list.extend(among.iter().filter_map(slot_of).map(with_watcher)),
        (_, To::Client(client), _) => list.extend(slot_of(&client).map(with_watcher)),
        (.., Some(_)) => {
            list.extend(target.map_or(&[][..], |one| &one.watchers).iter().map(|&one| (one.slot(), Some(one))))
        }
        (.., None) => list.extend(peers.players.values().map(|&slot| (slot, None))),
    }
    if let To::AllBut(client) = event.to {
        slot_of(&client).inspect(|left_out| list.retain(|(slot, _)| slot != left_out));
    }
}
