//! The end of a frame. A send has four phases:
//!
//! 1. [`publish`](Server::publish) turns the game's writes into versions and messages.
//! 2. Each changed pair of versions is encoded, in batches as it is published, and the upstream is shared out.
//! 3. [`write_packets`](Server::write_packets) plans and writes each client's packets, from data that no longer changes.
//!    The [`fair_queue`] decides the order in which they leave.
//! 4. [`merge`](Server::merge) adds up the references to versions and the budget that phase 3 took.
//!
//! Phase 3 changes nothing but each client's own state, and so is spread over the threads that are lent.

mod fair_queue;
mod scheduler;
mod thread_state;
mod upstream;

pub(crate) use scheduler::RoundScheduler;
use thread_state::ThreadState;

use crate::base::ClientSlot;
use crate::messages::Disconnect;
use crate::server::Server;
use crate::server::delta_cache::RecordEncoder;
use crate::server::interest::{Interest, TickContext};
use crate::server::peer::{PacketWriter, Peer, RoundOutcome, RoundTerms};
use crate::server::publish::send_ordered_components;

/// Roughly what one thread takes to write a client's packets and each record in them, in nanoseconds.
const CLIENT_NANOS: usize = 1000;
const RECORD_NANOS: usize = 4;

impl Server {
    pub(crate) fn end_frame(&mut self) {
        let (has_ticked, sends_state) = (self.ticker.is_open, self.ticker.close());
        if sends_state {
            self.publish();
        } else if has_ticked {
            self.end_unsent_tick();
        } else if self.frame_end.is_some() {
            self.settle_despawns();
        }
        self.peers.slots().for_each(|slot| self.continue_closing(slot));

        // Acks and events keep flowing while the game runs no ticks.
        let interval = self.ticker.rates.server_send.interval();
        let is_idle = !sends_state && self.ticker.now.since(self.scheduler.last_round_at) >= interval * 2;
        if is_idle {
            self.events.deliver_untargeted(&mut self.peers, &self.world, &self.schema);
        }
        if sends_state || is_idle {
            let terms = self.scheduler.plan(sends_state, &self.peers, &self.ticker, &self.config);
            let records_before = self.encoder.records_sent();
            let (spent_bytes, too_slow) = self.write_packets(terms);
            self.scheduler.fair_queue.end_round(self.scheduler.order.was_contended, &mut self.transports);
            self.scheduler.records_sent = (self.encoder.records_sent() - records_before) as usize;
            self.merge(spent_bytes, too_slow);
        }
        for (client, reason) in self.frame_end.as_mut().map(std::mem::take).unwrap_or_default() {
            self.peers.players.get(&client).copied().inspect(|&slot| self.end(slot, reason.into()));
        }
    }

    /// On the ordered lane, an event follows its target's spawn and comes before its despawn.
    fn publish(&mut self) {
        self.actions.refuse_unanswered(self.ticker.last_run, &mut self.peers);
        self.encoder.start_send(self.world.changes.drafted.count());

        let Self { world, peers, history, interest, publisher, encoder, events, .. } = self;
        let context = &mut TickContext { world, peers, history, round: self.ticker.round(&self.schema) };
        settle_audiences(interest, context, encoder);
        interest.revealed.take_all(drop);
        publisher.publish_all(context, encoder, &self.workers);
        send_ordered_components(&mut interest.newcomers, context, encoder);

        let source = &mut encoder.source(context.world, context.round);
        events.deliver(context.peers, source);
        for peer in context.peers.players_mut() {
            peer.answer_writes(source);
            peer.announce_spawned(source);
        }
        publisher.flush_despawns(interest, context, encoder);
        let source = &mut encoder.source(context.world, context.round);
        context.peers.iter_mut().for_each(|peer| peer.close_group(source));
    }

    /// For a tick that has no send: settles its audiences and queues its ordered components and events, so that no later tick
    /// can change who gets them.
    pub(crate) fn end_unsent_tick(&mut self) {
        let Self { world, peers, history, interest, publisher, encoder, events, .. } = self;
        let context = &mut TickContext { world, peers, history, round: self.ticker.round(&self.schema) };
        settle_audiences(interest, context, encoder);
        let targets = events.pending.iter().filter_map(|event| Some(event.target?.index));
        let announced = targets.chain(interest.newcomers.iter().map(|&(index, _)| index));
        publisher
            .publish_early(announced, context, encoder)
            .into_iter()
            .for_each(|index| interest.revealed.remove(index));
        send_ordered_components(&mut interest.newcomers, context, encoder);
        events.deliver(context.peers, &mut encoder.source(context.world, context.round));
        context.peers.iter_mut().for_each(Peer::close_group_without_verdicts);
    }

    /// Between ticks, freezes the audiences of the entities that have just been despawned.
    fn settle_despawns(&mut self) {
        let Self { world, peers, history, interest, .. } = self;
        if world.changes.despawned.last().is_some_and(|&index| !world.entities[index as usize].listed.departed) {
            interest.update(&mut TickContext { world, peers, history, round: self.ticker.round(&self.schema) });
        }
    }

    /// Returns the wire bytes that the packets took of the upstream, and the clients that are too slow to be kept.
    fn write_packets(&mut self, terms: RoundTerms) -> (usize, Vec<ClientSlot>) {
        let nanos = self.peers.len() * CLIENT_NANOS + self.scheduler.records_sent * RECORD_NANOS;
        if let (threads @ 2.., None) = (self.workers.count_for(nanos), self.scheduler.upstream.limit) {
            return self.write_packets_on(threads, terms);
        }
        let RoundScheduler { upstream, threads, order, fair_queue, .. } = &mut self.scheduler;
        let source = self.encoder.source(&self.world, self.ticker.round(&self.schema));
        let mut writer = PacketWriter {
            terms,
            source,
            events: &self.events.unreliable,
            upstream: upstream.room(),
            buffers: &mut threads.first(1)[0].buffers,
        };
        let too_slow = order.visit(self.peers.slot_count(), |slot, defers_backlogged| {
            self.peers.prefetch_after(slot);
            let Some(peer) = self.peers.get_mut(slot) else { return Some(RoundOutcome::Done) };
            let route = peer.endpoint.route;
            (!(defers_backlogged && peer.budget.is_backlogged)).then(|| {
                writer.write_round(peer, |datagram| fair_queue.send(slot, route, datagram, &mut self.transports))
            })
        });
        (writer.upstream.spent_bytes, too_slow)
    }

    /// Writes all packets first, and then gives them to the transports in the order that one thread would.
    fn write_packets_on(&mut self, count: usize, terms: RoundTerms) -> (usize, Vec<ClientSlot>) {
        let RoundScheduler { upstream, threads, order, fair_queue, .. } = &mut self.scheduler;
        let sources = self.encoder.sources(count, &self.world, self.ticker.round(&self.schema));
        let writers = sources.zip(threads.first(count)).map(|(source, ThreadState { buffers, written, .. })| {
            (
                PacketWriter { terms, source, events: &self.events.unreliable, upstream: upstream.room(), buffers },
                written,
            )
        });
        self.workers.spread(count, writers, self.peers.batches(), |(writer, written), batch| {
            batch.write_each(|peer| written.write_round(writer, peer));
        });
        threads.index_rounds(self.peers.slot_count());
        let too_slow = order.visit(self.peers.slot_count(), |slot, defers_backlogged| {
            let Some((round, datagrams)) = threads.round(slot) else { return Some(RoundOutcome::Done) };
            (!(defers_backlogged && round.was_backlogged)).then(|| {
                datagrams.for_each(|datagram| fair_queue.send(slot, round.route, datagram, &mut self.transports));
                round.outcome
            })
        });
        (threads.clear_rounds(), too_slow)
    }

    fn merge(&mut self, spent_bytes: usize, too_slow: Vec<ClientSlot>) {
        self.encoder.count_references(&mut self.world.versions);
        self.events.unreliable.clear();
        self.scheduler.upstream.spend(self.ticker.now, spent_bytes);
        too_slow.into_iter().for_each(|slot| self.end(slot, Disconnect::TooSlow.into()));
    }
}

/// Starts the end of a tick: decides who sees what, and tells clients what they no longer see.
fn settle_audiences(interest: &mut Interest, context: &mut TickContext, encoder: &mut RecordEncoder) {
    context.peers.players_mut().for_each(Peer::open_verdict_group);
    encoder.start_tick(context.round.tick);
    context.history.tick = context.round.tick;
    interest.update(context);
    context.peers.queue_departures(context.round.tick, &mut encoder.scratch.message);
}
