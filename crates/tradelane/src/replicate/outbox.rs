//! What one client has been sent of each entity that it sees, and what it still needs.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::alias_set::{Alias, AliasSet};
use super::cache::{Body, RecordCache, Request};
use super::entity::{Entity, Seat, Watcher};
use super::history::MAX_UNNAMED_VERSIONS;
use super::record::{Heads, MAX_ALIASES, MAX_HEAD_BITS, Stamp};
use super::versions::{VersionId, Versions};
use crate::ids::NetId;
use crate::link::{
    Delivery, Fate, Lane, Link, MAX_DATAGRAM_BITS, MessageKind, OrderedSender, PacketLog, PacketNumber, Receipt,
};
use crate::schema::Schema;
use crate::time::{Hertz, Tick};
use crate::value::View;
use crate::wire::BitWriter;

/// A body up to this size fits beside the largest header. A larger one takes the ordered lane.
const MAX_PACKET_BODY_BITS: usize = 900 * 8;
const DEPARTURES_PER_MESSAGE: usize = 4096;

/// What all of a round's records share.
#[derive(Clone, Copy)]
pub(crate) struct Round<'a> {
    pub tick: Tick,
    pub tick_rate: Hertz,
    pub schema: &'a Schema,
}

/// Where records come from.
pub(super) struct Source<'a> {
    pub entities: &'a [Entity],
    pub versions: &'a mut Versions,
    pub cache: &'a mut RecordCache,
}

struct Track {
    entity: NetId,
    view: View,
    /// Whether any record has left, so that the client may know of the entity.
    was_sent: bool,
    must_confirm: bool,
    /// A large record is bound for the ordered lane, and nothing else is sent until it arrives.
    awaits_large: bool,
    /// Held, and known to be kept by the client.
    baseline: Option<VersionId>,
    /// Earlier packets are about an older version, another view or the alias's last user.
    relevant_from: PacketNumber,
    last_sent_in: PacketNumber,
}

#[derive(Default)]
pub(super) struct Outbox {
    /// By alias.
    tracks: Vec<Track>,
    free: AliasSet,
    /// Those that changed, or whose last record seems lost.
    dirty: AliasSet,
    /// Where the last round stopped if it could not send everything, so that none starves.
    cursor: Alias,
    /// Each holds its version.
    in_flight: PacketLog<(Alias, VersionId)>,
    large_in_flight: VecDeque<(Receipt, Alias, VersionId)>,
    large_waiting: VecDeque<Alias>,
    /// One more than the last packet that had records.
    next_packet: PacketNumber,
    /// The value of `next_packet` at the start of each recent round.
    round_starts: VecDeque<PacketNumber>,
    /// Aliases go from here to `tombstones`, and from there to `free` once the client knows.
    departures: Vec<Alias>,
    tombstones: VecDeque<(Receipt, Alias)>,
    /// The entities of both, which may not re-enter yet.
    departing: FxHashSet<NetId>,
    is_out_of_aliases: bool,
}

impl Outbox {
    pub fn enter(&mut self, entity: NetId, seat: Seat, view: View) -> Option<Watcher> {
        let alias = self.free.first_from(0).unwrap_or(self.tracks.len() as Alias);
        self.is_out_of_aliases |= alias as usize == MAX_ALIASES;
        if self.is_out_of_aliases || self.departing.contains(&entity) {
            return None;
        }
        let track = Track {
            entity,
            view,
            was_sent: false,
            must_confirm: false,
            awaits_large: false,
            baseline: None,
            relevant_from: self.next_packet,
            last_sent_in: PacketNumber::MAX,
        };
        match self.tracks.get_mut(alias as usize) {
            Some(vacant) => *vacant = track,
            None => self.tracks.push(track),
        }
        self.free.remove(alias);
        self.dirty.insert(alias);
        Some(Watcher { seat, view, alias })
    }

    pub fn change_view(&mut self, alias: Alias, view: View, versions: &mut Versions) {
        self.drop_baseline(alias, versions).view = view;
        self.dirty.insert(alias);
    }

    pub fn depart(&mut self, alias: Alias, versions: &mut Versions) {
        self.dirty.remove(alias);
        let &mut Track { entity, was_sent, .. } = self.drop_baseline(alias, versions);
        if was_sent {
            self.departures.push(alias);
            self.departing.insert(entity);
        } else {
            self.free.insert(alias);
        }
    }

    fn drop_baseline(&mut self, alias: Alias, versions: &mut Versions) -> &mut Track {
        let track = &mut self.tracks[alias as usize];
        versions.release(track.baseline.take());
        track.relevant_from = self.next_packet;
        if std::mem::take(&mut track.awaits_large) {
            self.large_waiting.retain(|&waiting| waiting != alias);
            let place = self.large_in_flight.iter().position(|&(_, other, _)| other == alias);
            versions.release(place.and_then(|place| self.large_in_flight.remove(place)).map(|(_, _, version)| version));
        }
        track
    }

    pub fn release_all(self, versions: &mut Versions) {
        self.tracks.iter().for_each(|track| versions.release(track.baseline));
        self.large_in_flight.iter().for_each(|&(_, _, version)| versions.release(version));
        self.in_flight.into_items().for_each(|(_, version)| versions.release(version));
    }

    #[inline]
    pub fn mark(&mut self, alias: Alias) {
        self.dirty.insert(alias);
    }

    pub fn confirm(&mut self, alias: Alias) {
        self.tracks[alias as usize].must_confirm = true;
        self.dirty.insert(alias);
    }

    pub fn on_fate(&mut self, packet: PacketNumber, fate: Fate, versions: &mut Versions) {
        match fate {
            Fate::Acked => {
                // After this many rounds, newer versions may have pushed this one out of the client's history.
                let is_recent = self.round_starts.front().is_none_or(|&oldest| packet >= oldest);
                self.in_flight.remove(packet, |(alias, version)| {
                    let track = &mut self.tracks[alias as usize];
                    if packet >= track.relevant_from && (is_recent || packet == track.last_sent_in) {
                        track.relevant_from = packet + 1;
                        versions.release(track.baseline.replace(version));
                    } else {
                        versions.release(version);
                    }
                });
            }
            Fate::Overdue => {
                for &(alias, _) in self.in_flight.items(packet) {
                    let track = &self.tracks[alias as usize];
                    if packet == track.last_sent_in && packet >= track.relevant_from {
                        self.dirty.insert(alias);
                    }
                }
            }
            Fate::Forgotten => self.in_flight.remove(packet, |(_, version)| versions.release(version)),
        }
    }

    /// Takes in what the ordered lane has delivered, and reports each entity whose departure it was.
    pub fn on_deliveries(&mut self, lane: &OrderedSender, versions: &mut Versions, mut on_departed: impl FnMut(NetId)) {
        while let Some((_, alias, version)) =
            self.large_in_flight.pop_front_if(|(receipt, ..)| lane.is_delivered(*receipt))
        {
            let track = &mut self.tracks[alias as usize];
            track.awaits_large = false;
            versions.release(track.baseline.replace(version));
            self.dirty.insert(alias);
        }
        while let Some((_, alias)) = self.tombstones.pop_front_if(|(receipt, _)| lane.is_delivered(*receipt)) {
            let entity = self.tracks[alias as usize].entity;
            self.departing.remove(&entity);
            self.free.insert(alias);
            on_departed(entity);
        }
    }

    /// Queues the departures. Returns false if the aliases have run out.
    pub fn start_round(&mut self, tick: Tick, lane: &mut OrderedSender) -> bool {
        if self.round_starts.len() == MAX_UNNAMED_VERSIONS {
            self.round_starts.pop_front();
        }
        self.round_starts.push_back(self.next_packet);

        self.departures.sort_unstable();
        for aliases in self.departures.chunks(DEPARTURES_PER_MESSAGE) {
            let (mut message, mut heads) = (MessageKind::Departures.start_at(tick), Heads::default());
            aliases.iter().for_each(|&alias| heads.write_alias(alias, &mut message));
            let receipt = lane.push(message.finish().into(), Delivery::Prompt);
            self.tombstones.extend(aliases.iter().map(|&alias| (receipt, alias)));
        }
        self.departures.clear();
        !self.is_out_of_aliases
    }

    pub fn has_records(&self) -> bool {
        self.dirty.first_from(0).is_some()
    }

    pub fn write_records(
        &mut self,
        source: Source,
        round: Round,
        packet: PacketNumber,
        link: &mut Link,
        out: &mut BitWriter,
    ) {
        let Source { entities, versions, cache } = source;
        let (start_bits, mut heads) = (out.len_bits(), Heads::default());
        let mut next = self.dirty.first_from(self.cursor).or_else(|| self.dirty.first_from(0));
        while let Some(alias) = next {
            let track = &mut self.tracks[alias as usize];
            let request = track.request(entities);
            if !track.awaits_large && (track.baseline != Some(request.new) || track.must_confirm) {
                let body = cache.body(request, versions, round.schema, round.tick_rate);
                if body.bits > MAX_PACKET_BODY_BITS {
                    track.awaits_large = true;
                    self.large_waiting.push_back(alias);
                } else if out.len_bits() + MAX_HEAD_BITS + body.bits > MAX_DATAGRAM_BITS {
                    break;
                } else {
                    heads.write(alias, stamp(request, &body, versions, round), out);
                    out.append(body.bytes, body.bits);
                    link.counted_out.add_costs(body.costs);
                    self.in_flight.push(packet, (alias, versions.hold(request.new)));
                    (track.last_sent_in, track.was_sent, track.must_confirm) = (packet, true, false);
                }
            }
            self.dirty.remove(alias);
            next = self.dirty.first_from(alias);
        }
        self.cursor = next.unwrap_or(0);
        self.next_packet = packet + 1;
        link.counted_out.add_lane(Lane::Latest, out.len_bits() - start_bits);
        self.queue_large(Source { entities, versions, cache }, round, link);
    }

    /// Large records wait their turn unencoded, so a slow client skips to the present.
    fn queue_large(&mut self, Source { entities, versions, cache }: Source, round: Round, link: &mut Link) {
        while !link.outgoing.is_busy()
            && let Some(alias) = self.large_waiting.pop_front()
        {
            let track = &mut self.tracks[alias as usize];
            let request = track.request(entities);
            let body = cache.body(request, versions, round.schema, round.tick_rate);
            let mut message = MessageKind::Record.start_at(round.tick);
            Heads::default().write(alias, stamp(request, &body, versions, round), &mut message);
            message.append(body.bytes, body.bits);
            link.counted_out.add_costs(body.costs);
            let receipt = link.outgoing.push(message.finish().into(), Delivery::Patient);
            self.large_in_flight.push_back((receipt, alias, versions.hold(request.new)));
            (track.was_sent, track.relevant_from) = (true, self.next_packet);
        }
    }
}

impl Track {
    #[inline]
    fn request(&self, entities: &[Entity]) -> Request {
        let new = entities[self.entity.index as usize].published(self.view);
        Request { entity: self.entity, view: self.view, baseline: self.baseline, new }
    }
}

#[inline]
fn stamp(request: Request, body: &Body, versions: &Versions, round: Round) -> Stamp {
    Stamp { view: request.view, age: round.tick.since(versions[request.new].tick), span: body.span }
}
