//! The packets that were sent: which were acked, which are lost, and how long they took.
//!
//! As in RACK (RFC 8985), a packet is lost once the peer has had a later one, and has gone without this one for longer than
//! the link reorders packets. So a packet whose ack is only late, for a queue or the peer's slow frame, is never lost.

use std::collections::VecDeque;
use std::time::Duration;

use super::PacketNumber;
use super::congestion::{CongestionController, InFlight, Rounds};
use super::header::read_delay;
use super::loss_bursts::LossBursts;
use super::received::{ACK_BITS, GAP_ORDER, PACKET_WINDOW, RUN_ORDER};
use super::round_trip::RoundTrip;
use crate::base::{Time, prefetch};
use crate::codec::{BitReader, Malformed};

/// The contents of a packet whose ack takes longer than this are given up, so it is also the longest usable round trip.
const FORGET_AFTER: Duration = Duration::from_secs(4);
/// Until this age, a packet that may still be queued counts as in flight, and its ack is timed. Otherwise a sender would
/// take a very long queue for an empty link, and fill it again.
const IN_FLIGHT_FOR: Duration = Duration::from_secs(60);
/// The number of packets over which loss is averaged.
const LOSS_MEMORY: u64 = 128;

/// What became of a sent packet. `Overdue` may come first; then comes exactly one of the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Acked,
    /// Probably lost, so its contents should be sent again.
    Overdue,
    /// Given up: a later ack of the packet is not reported.
    Forgotten,
}

/// The timing of one packet's journey.
#[derive(Clone, Copy)]
pub(crate) struct AckSample {
    pub sent_at: Time,
    /// The ack delay: how long the peer held the packet before sending the ack.
    pub held: Duration,
}

#[derive(Clone, Copy)]
struct Timing {
    packet: PacketNumber,
    sent_at: Time,
    arrived: Time,
    round_trip: Duration,
    /// When the ack was sent, by the peer's clock.
    acked_at: Option<Time>,
}

struct Sent {
    at: Time,
    /// The total size of all earlier packets.
    wire_bytes_before: u64,
    wire_bytes: u32,
    acked: bool,
}

/// Loss detection for outgoing packets. `first <= next_forgotten <= next_judged <= next_overdue <= first + packets.len()`
pub(super) struct SentPackets {
    packets: VecDeque<Sent>,
    first: PacketNumber,
    /// Every earlier packet has had its last fate.
    next_forgotten: PacketNumber,
    /// The next packet to count towards the loss rate.
    next_judged: PacketNumber,
    next_overdue: PacketNumber,
    /// One more than the highest acked number.
    acked_end: PacketNumber,
    /// The total size of all packets sent, and of those before `acked_end`.
    wire_bytes: [u64; 2],
    /// The acks so far tell of every packet that was sent by this time and was not overtaken.
    acks_cover: Time,
    /// An RTT sample that is held back in case the next ack has the same arrival time, as happens after a long frame on
    /// a transport without timestamps. Only the last such sample is right.
    latest_sample: Option<Timing>,
    last_timed: Option<PacketNumber>,
    pub round_trip: RoundTrip,
    loss: f32,
    pub loss_bursts: LossBursts,
    pub congestion: CongestionController,
}

impl SentPackets {
    pub fn new(now: Time) -> Self {
        Self {
            packets: VecDeque::new(),
            first: 0,
            next_forgotten: 0,
            next_judged: 0,
            next_overdue: 0,
            acked_end: 0,
            wire_bytes: [0; 2],
            acks_cover: now,
            latest_sample: None,
            last_timed: None,
            round_trip: RoundTrip::default(),
            loss: 0.0,
            loss_bursts: LossBursts::default(),
            congestion: CongestionController::default(),
        }
    }

    pub fn prefetch(&self) {
        prefetch::ends(&self.packets);
        self.get(self.acked_end).inspect(|&oldest_unacked| prefetch::one(oldest_unacked));
    }

    fn next_number(&self) -> PacketNumber {
        self.first + self.packets.len() as u64
    }

    fn get(&self, number: PacketNumber) -> Option<&Sent> {
        self.packets.get(number.checked_sub(self.first)? as usize)
    }

    pub fn push(&mut self, now: Time) -> PacketNumber {
        self.packets.push_back(Sent { at: now, wire_bytes_before: self.wire_bytes[0], wire_bytes: 0, acked: false });
        self.next_number() - 1
    }

    pub fn set_last_size(&mut self, wire_bytes: usize, bulk_share: f64) {
        self.packets.back_mut().into_iter().for_each(|packet| packet.wire_bytes = wire_bytes as u32);
        self.wire_bytes[0] += wire_bytes as u64;
        self.congestion.on_sent(wire_bytes as u32, bulk_share);
    }

    /// Running far ahead of the peer would make packet numbers ambiguous.
    pub fn may_burst(&self) -> bool {
        self.next_number() - self.acked_end < PACKET_WINDOW
    }

    pub fn loss(&self) -> f32 {
        self.loss
    }

    /// Judges which packets are lost, and works out what the next round may send.
    pub fn start_round(&mut self, now: Time, rounds: Rounds, fates: &mut Vec<(PacketNumber, Fate)>) {
        self.take_sample();
        let reordering = self.round_trip.reordering();
        while let Some(packet) = self.acked_or_lost(self.next_overdue, reordering, now) {
            fates.extend((!packet.acked).then_some((self.next_overdue, Fate::Overdue)));
            self.next_overdue += 1;
        }
        // An early retransmission costs little, but a false loss would mislead congestion control, so this waits twice as long.
        while self.next_judged < self.next_overdue
            && let Some(&Sent { at, wire_bytes, acked, .. }) = self.acked_or_lost(self.next_judged, reordering * 2, now)
        {
            self.next_judged += 1;
            if self.next_judged <= self.acked_end {
                self.loss_bursts.add(!acked);
                self.loss += (f32::from(!acked) - self.loss) / self.next_judged.min(LOSS_MEMORY) as f32;
                self.congestion.on_judged(now, at, wire_bytes, !acked);
            }
        }
        while self.next_forgotten < self.next_judged
            && let Some(packet) = self.get(self.next_forgotten)
            && (packet.acked || now.since(packet.at) > FORGET_AFTER)
        {
            fates.extend((!packet.acked).then_some((self.next_forgotten, Fate::Forgotten)));
            self.next_forgotten += 1;
        }
        // Packets are kept a while longer, as the peer may still report the ack delay of its newest or of an overtaken one.
        let is_done = |packet: &mut Sent| {
            self.acks_cover.since(packet.at) > reordering * 2 + rounds.interval * 2
                || now.since(packet.at) > IN_FLIGHT_FOR
        };
        while self.first < self.next_forgotten && self.packets.pop_front_if(is_done).is_some() {
            self.first += 1;
        }
        let since = self.get(self.acked_end.max(self.first)).map_or(now, |packet| packet.at);
        let in_flight = InFlight { wire_bytes: self.wire_bytes[0] - self.wire_bytes[1], since };
        self.congestion.start_round(now, rounds, in_flight);
    }

    /// The packet, if it is acked or counts as lost.
    fn acked_or_lost(&self, number: PacketNumber, reordering: Duration, now: Time) -> Option<&Sent> {
        self.get(number).filter(|packet| {
            let is_passed_over = number < self.acked_end && self.acks_cover.since(packet.at) >= reordering;
            packet.acked || is_passed_over || now.since(packet.at) > FORGET_AFTER
        })
    }

    fn take_sample(&mut self) {
        let Some(Timing { packet, sent_at, arrived, round_trip, acked_at }) = self.latest_sample.take() else { return };
        self.round_trip.add(round_trip, self.last_timed > Some(packet));
        // A peer that gets nothing new goes on timing the same packet, which says nothing of the present queue.
        if self.last_timed.replace(packet) != Some(packet) {
            self.congestion.on_round_trip(sent_at, arrived, round_trip, acked_at);
        }
    }

    /// One more than the highest packet number that has been acked.
    pub fn acked_end(&self) -> PacketNumber {
        self.acked_end
    }

    /// Says when the acks that were just read had been sent, by the peer's clock.
    pub fn date_acks(&mut self, acked_at: Time) {
        self.latest_sample.iter_mut().for_each(|sample| sample.acked_at = Some(acked_at));
    }

    /// Returns the timing of the packet that reached the peer last.
    pub fn read_acks(
        &mut self,
        arrived: Time,
        input: &mut BitReader,
        fates: &mut Vec<(PacketNumber, Fate)>,
    ) -> Result<Option<AckSample>, Malformed> {
        if !input.read_flag()? {
            return Ok(None);
        }
        let never_sent = Malformed::Unexpected("an ack of a packet that was never sent");
        let last_sent = self.next_number().checked_sub(1).ok_or(never_sent)?;
        let behind = last_sent.wrapping_sub(input.read(ACK_BITS)?) % (1 << ACK_BITS);
        let newest = last_sent.checked_sub(behind).ok_or(never_sent)?;
        let timed = newest.checked_sub(input.read_varint(0)?).ok_or(never_sent)?;
        let held = read_delay(input)?;
        let sample = self.get(timed).map(|packet| AckSample { sent_at: packet.at, held });
        if let Some(AckSample { sent_at, held }) = sample {
            if self.latest_sample.is_some_and(|latest| latest.arrived != arrived) {
                self.take_sample();
            }
            let round_trip = arrived.since(sent_at).saturating_sub(held);
            self.latest_sample = Some(Timing { packet: timed, sent_at, arrived, round_trip, acked_at: None });
            self.acks_cover = self.acks_cover.max((sent_at + held).min(arrived));
        }
        if newest >= self.acked_end {
            self.acked_end = newest + 1;
            self.wire_bytes[1] =
                self.get(self.acked_end.max(self.first)).map_or(self.wire_bytes[0], |next| next.wire_bytes_before);
        }

        let mut last = newest;
        loop {
            let first = last.checked_sub(input.read_varint(RUN_ORDER)?).ok_or(never_sent)?;
            (first.max(self.first)..=last).rev().for_each(|number| self.on_ack(number, fates));
            if !input.read_flag()? {
                return Ok(sample);
            }
            last = first.checked_sub(input.read_varint(GAP_ORDER)?.saturating_add(2)).ok_or(never_sent)?;
        }
    }

    fn on_ack(&mut self, number: PacketNumber, fates: &mut Vec<(PacketNumber, Fate)>) {
        let packet = &mut self.packets[(number - self.first) as usize];
        if !std::mem::replace(&mut packet.acked, true) {
            self.congestion.on_acked(packet.wire_bytes);
            fates.extend((number >= self.next_forgotten).then_some((number, Fate::Acked)));
        }
    }
}
