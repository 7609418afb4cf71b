//! How a connection ends, and what a player is sent last.

use super::Server;
use super::delta_cache::{RecordEncoder, Round};
use super::events::EventQueue;
use super::interest::Interest;
use super::notice::ServerNotice;
use super::peer::{Endpoint, Peer, PeerPhase};
use super::publish::ordered_change;
use super::world::{Entity, Watcher, World};
use crate::base::{ClientSlot, NetId};
use crate::messages::{CloseStep, Control, Disconnect, Ending, GracefulClose, Refusal, open_group};
use crate::schema::Mismatch;

impl Server {
    /// Takes the connection out of the game, and starts telling the client why.
    pub(crate) fn end(&mut self, slot: ClientSlot, ending: Ending) {
        let close_message = match ending {
            Ending::Refused(Refusal::Mismatch(Mismatch::ProtocolVersion { server, .. })) => {
                Control::WrongVersion(server)
            }
            _ => Control::Close(ending.clone()),
        };
        let is_orderly = matches!(&ending, Ending::Disconnected(reason) if reason.is_orderly());
        let mut closing = GracefulClose::new(&close_message);
        if is_orderly && matches!(self.peers[slot].phase, PeerPhase::Playing) {
            self.deliver_last_ordered_state(slot);
            let unsent = self.deliver_last_events(slot);
            closing = closing.flushing(self.ticker.now, &self.peers[slot].link, unsent);
            closing.held_since =
                matches!(ending, Ending::Disconnected(Disconnect::HandedOver(_))).then_some(self.ticker.now);
        }
        if self.announce_end(slot, ending) {
            self.peers[slot].phase = PeerPhase::Closing(closing);
        }
    }

    /// Tells a client that is being handed over where to go, or else that its connection is lost, so that it comes back.
    pub(crate) fn release_handover(&mut self, slot: ClientSlot, is_committed: bool) {
        if let PeerPhase::Closing(closing) = &mut self.peers[slot].phase {
            closing.release((!is_committed).then(|| Control::Close(Disconnect::Lost.into())));
        }
    }

    /// Forgets a connection whose other end is gone or done.
    pub(super) fn forget(&mut self, slot: ClientSlot, ending: Ending) {
        let has_left = ending == Disconnect::Left.into() && matches!(self.peers[slot].phase, PeerPhase::Playing);
        let unsent = has_left.then(|| self.deliver_last_events(slot));
        self.announce_end(slot, ending);
        // Messages on their way to a player who has left are reported as undelivered, as after a failed flush.
        if let (Some(unsent), peer) = (unsent, &mut self.peers[slot]) {
            peer.phase =
                PeerPhase::Closing(GracefulClose::new(&Control::Closed).flushing(self.ticker.now, &peer.link, unsent));
        }
        self.remove_connection(slot);
    }

    fn remove_connection(&mut self, slot: ClientSlot) {
        if let Some(Peer { id: client, phase: PeerPhase::Closing(closing), link, .. }) = self.peers.remove(slot) {
            let messages = closing.undelivered(&link);
            self.notices.extend((messages > 0).then_some(ServerNotice::Undelivered { client, messages }));
        }
    }

    /// Returns false if the connection had ended already.
    fn announce_end(&mut self, slot: ClientSlot, ending: Ending) -> bool {
        let Peer { id: client, endpoint: Endpoint { address, .. }, ref phase, .. } = self.peers[slot];
        match phase {
            PeerPhase::Closing(_) => return false,
            PeerPhase::Playing => {
                self.peers.players.remove(&client);
                std::mem::take(&mut self.peers[slot].outbox).release_all(&mut self.world.versions);
                self.interest.forget_client(slot);
                self.world.forget_client(slot);
                self.actions.forget_client(client);
                self.events.unreliable.forget_client(slot);
                self.notices.push(ServerNotice::Left { client, reason: ending.into_disconnect() });
            }
            PeerPhase::AwaitingHello | PeerPhase::AwaitingLogin => {
                self.admission.waiting.remove(&client);
                self.notices.push(ServerNotice::Refused { address, reason: ending.into_refusal() });
            }
        }
        true
    }

    pub(crate) fn enforce_timeouts(&mut self) {
        let (now, timeout) = (self.ticker.now, self.config.timeout);
        for slot in self.peers.slots() {
            let Some(Peer { phase, link, opened_at, rate_limits, .. }) = self.peers.get(slot) else { continue };
            let ending = match phase {
                PeerPhase::AwaitingHello | PeerPhase::AwaitingLogin if now.since(*opened_at) > timeout => {
                    Refusal::TimedOut.into()
                }
                PeerPhase::Playing if link.silence(now) > timeout => {
                    let is_talking = now.since(rate_limits.last_heard_at()) < timeout / 4;
                    if is_talking { Disconnect::NoAcks } else { Disconnect::Lost }.into()
                }
                PeerPhase::Playing if link.ordered_out.is_stuck(now, timeout * 2) => Disconnect::TooSlow.into(),
                PeerPhase::Closing(closing) if closing.held_since.is_some_and(|since| now.since(since) > timeout) => {
                    self.release_handover(slot, false);
                    continue;
                }
                _ => continue,
            };
            self.end(slot, ending);
        }
    }

    /// Sends the next datagram of a connection that is closing, or closes it.
    pub(super) fn continue_closing(&mut self, slot: ClientSlot) {
        let Some(Peer { phase: PeerPhase::Closing(closing), link, endpoint, .. }) = self.peers.get_mut(slot) else {
            return;
        };
        let (transport, peer) = (&mut self.transports[endpoint.route.transport], endpoint.route.peer);
        match closing.step(self.ticker.now, link) {
            CloseStep::Flush(None) | CloseStep::Wait => {}
            CloseStep::Flush(Some(reminder)) => transport.send(peer, &reminder),
            CloseStep::Say(datagram) => transport.send(peer, datagram),
            CloseStep::Done => {
                transport.close(peer);
                self.remove_connection(slot);
            }
        }
    }

    /// Gives a player who will be gone by the next send that send's ordered components and verdicts, as one group.
    fn deliver_last_ordered_state(&mut self, slot: ClientSlot) {
        let (mut announcer, peer, _) = self.last_messages(slot);
        let (world, schema) = (announcer.world, announcer.round.schema);
        for index in world.changes.ordered.iter() {
            let entity = &world.entities[index as usize];
            let Some(view) = entity.watcher(slot).map(Watcher::view) else { continue };
            if let Some(change) = ordered_change(entity, view, schema)
                && announcer.interest.view_due(index, peer, world, schema) == Some(view)
            {
                open_group(&mut peer.link.ordered_out);
                if announcer.announce_published(entity, peer) {
                    change.queue(schema, &mut peer.recipient());
                }
            }
        }
        peer.close_last_group();
    }

    /// Gives a leaving player its events. Returns how many reliable ones cannot go, because only the next send would
    /// have given the player their targets.
    fn deliver_last_events(&mut self, slot: ClientSlot) -> usize {
        let (mut announcer, peer, events) = self.last_messages(slot);
        events.deliver_last(peer, announcer.round.schema, |peer, target| announcer.announce(target, peer))
    }

    fn last_messages(&mut self, slot: ClientSlot) -> (LastAnnouncer<'_>, &mut Peer, &mut EventQueue) {
        let Self { world, interest, encoder, peers, events, .. } = self;
        let round = Round { tick: self.publisher.last_send(), ..self.ticker.round(&self.schema) };
        (LastAnnouncer { world, interest, encoder, round }, &mut peers[slot], events)
    }
}

/// Sends a leaving player the entities that its last messages are about. It runs between sends, so it uses published versions.
struct LastAnnouncer<'a> {
    world: &'a World,
    interest: &'a Interest,
    encoder: &'a mut RecordEncoder,
    /// The round of the last send.
    round: Round<'a>,
}

impl LastAnnouncer<'_> {
    /// Returns whether the player may see the entity, or `None` if it could only be sent once it has been published.
    fn announce(&mut self, id: NetId, peer: &mut Peer) -> Option<bool> {
        let Some(entity) = self.world.present(id) else { return Some(false) };
        if entity.watcher(peer.slot).is_none() {
            return (!entity.listed.audience_changed).then_some(false);
        }
        if !entity.listed.departed && self.interest.view_due(id.index, peer, self.world, self.round.schema).is_none() {
            return Some(false);
        }
        self.announce_published(entity, peer).then_some(true)
    }

    /// Returns false if the player lacks the entity, and could not see the version that is published.
    fn announce_published(&mut self, entity: &Entity, peer: &mut Peer) -> bool {
        let Some(watcher) = entity.watcher(peer.slot) else { return false };
        if self.interest.revealed.contains(entity.id.index) {
            return peer.outbox.is_known(watcher.alias);
        }
        let tick = self.world.versions[entity.published(watcher.view())].tick.max(self.round.tick);
        peer.announce_alias(watcher.alias, false, &mut self.encoder.source(self.world, Round { tick, ..self.round }));
        true
    }
}
