//! The packets that were sent: which were acked, which are lost, and how long they took.
//!
//! Loss is judged by time alone. On a link that reorders, a later packet's ack says nothing.

use std::collections::VecDeque;
use std::time::Duration;

use super::header::read_delay;
use super::rate::RateControl;
use super::received::{GAP_ORDER, RUN_ORDER, WINDOW};
use super::runs::Runs;
use super::{COUNTER_BITS, PacketNumber, expand};
use crate::prefetch;
use crate::time::Time;
use crate::wire::{BitReader, Malformed};

/// An ack that takes longer than this is ignored, so it is also the longest usable round trip.
const FORGET_AFTER: Duration = Duration::from_secs(4);
const FIRST_OVERDUE_AFTER: Duration = Duration::from_millis(400);
/// Keeps a perfectly steady link from having packets overdue by a hair.
const MIN_OVERDUE_MARGIN: Duration = Duration::from_millis(10);
/// The number of packets over which loss is averaged.
const LOSS_MEMORY: u64 = 128;

/// `Overdue` may come first; then comes exactly one of the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Acked,
    /// Probably lost, so what it carried should go again.
    Overdue,
    /// No ack will be taken for it any more.
    Forgotten,
}

/// The timing of one packet's journey.
#[derive(Clone, Copy)]
pub(crate) struct AckSample {
    pub sent_at: Time,
    /// How long the peer held it before sending the ack.
    pub held: Duration,
}

#[derive(Clone, Copy)]
struct Smoothed {
    mean: Duration,
    deviation: Duration,
}

fn smooth(estimate: &mut Option<Smoothed>, sample: Duration) {
    *estimate = Some(match *estimate {
        Some(Smoothed { mean, deviation }) => {
            Smoothed { mean: (mean * 15 + sample) / 16, deviation: (deviation * 15 + mean.abs_diff(sample)) / 16 }
        }
        None => Smoothed { mean: sample, deviation: sample / 4 },
    });
}

struct Sent {
    at: Time,
    wire_bytes: u32,
    acked: bool,
}

/// `first <= next_judged <= next_overdue <= first + packets.len()`
#[derive(Default)]
pub(super) struct SentPackets {
    packets: VecDeque<Sent>,
    first: PacketNumber,
    /// The next to count towards the loss rate.
    next_judged: PacketNumber,
    next_overdue: PacketNumber,
    newest_acked: PacketNumber,
    round_trip: Option<Smoothed>,
    /// From sending to the ack, with the peer's wait and lost acks included.
    ack_time: Option<Smoothed>,
    loss: f32,
    pub runs: Runs,
    pub rate: RateControl,
}

impl SentPackets {
    pub fn prefetch(&self) {
        prefetch::ends(&self.packets);
        self.rate.prefetch();
    }

    fn next_number(&self) -> PacketNumber {
        self.first + self.packets.len() as u64
    }

    pub fn push(&mut self, now: Time) -> PacketNumber {
        self.packets.push_back(Sent { at: now, wire_bytes: 0, acked: false });
        self.next_number() - 1
    }

    pub fn set_last_size(&mut self, wire_bytes: usize) {
        self.packets.back_mut().into_iter().for_each(|packet| packet.wire_bytes = wire_bytes as u32);
    }

    /// Running far ahead of the peer would make packet numbers ambiguous.
    pub fn may_burst(&self) -> bool {
        self.next_number() - self.newest_acked < WINDOW
    }

    pub fn round_trip(&self) -> Duration {
        self.round_trip.map_or(Duration::ZERO, |estimate| estimate.mean)
    }

    pub fn jitter(&self) -> Duration {
        self.round_trip.map_or(Duration::ZERO, |estimate| estimate.deviation)
    }

    pub fn loss(&self) -> f32 {
        self.loss
    }

    fn older_than(&self, number: PacketNumber, age: Duration, now: Time) -> Option<&Sent> {
        self.packets.get((number - self.first) as usize).filter(|packet| now.since(packet.at) > age)
    }

    pub fn expire(&mut self, now: Time, fates: &mut Vec<(PacketNumber, Fate)>) {
        self.rate.update(now, self.loss.into());
        let usual = |Smoothed { mean, deviation }| mean + MIN_OVERDUE_MARGIN.max(deviation * 4);
        let overdue_after = self.ack_time.map_or(FIRST_OVERDUE_AFTER, usual).min(FORGET_AFTER);
        while let Some(packet) = self.older_than(self.next_overdue, overdue_after, now) {
            fates.extend((!packet.acked).then_some((self.next_overdue, Fate::Overdue)));
            self.next_overdue += 1;
        }
        while let Some(packet) = self.older_than(self.next_judged, (overdue_after * 2).min(FORGET_AFTER), now) {
            let lost = f32::from(u8::from(!packet.acked));
            self.next_judged += 1;
            self.runs.add(lost > 0.0);
            self.loss += (lost - self.loss) / self.next_judged.min(LOSS_MEMORY) as f32;
        }
        while self.first < self.next_judged
            && let Some(packet) =
                self.packets.pop_front_if(|packet| packet.acked || now.since(packet.at) > FORGET_AFTER)
        {
            fates.extend((!packet.acked).then_some((self.first, Fate::Forgotten)));
            self.first += 1;
        }
    }

    /// Returns the timing of the newest packet acked, if this is its first ack.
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
        let newest =
            expand(input.read(COUNTER_BITS)?, self.next_number()).filter(|&number| number < self.next_number());
        let newest = newest.ok_or(never_sent)?;
        let held = read_delay(input)?;
        let unacked =
            newest.checked_sub(self.first).map(|place| &self.packets[place as usize]).filter(|sent| !sent.acked);
        let sample = unacked.map(|packet| AckSample { sent_at: packet.at, held });
        if let Some(sample) = sample {
            smooth(&mut self.round_trip, arrived.since(sample.sent_at).saturating_sub(held));
        }
        self.newest_acked = self.newest_acked.max(newest);

        let mut last = newest;
        loop {
            let first = last.checked_sub(input.read_varint(RUN_ORDER)?).ok_or(never_sent)?;
            (first.max(self.first)..=last).rev().for_each(|number| self.on_ack(number, arrived, held, fates));
            if !input.read_flag()? {
                return Ok(sample);
            }
            last = first.checked_sub(input.read_varint(GAP_ORDER)?.saturating_add(2)).ok_or(never_sent)?;
        }
    }

    fn on_ack(&mut self, number: PacketNumber, arrived: Time, held: Duration, fates: &mut Vec<(PacketNumber, Fate)>) {
        let packet = &mut self.packets[(number - self.first) as usize];
        if !std::mem::replace(&mut packet.acked, true) {
            smooth(&mut self.ack_time, arrived.since(packet.at));
            self.rate.on_ack(packet.at, arrived, held, packet.wire_bytes);
            fates.push((number, Fate::Acked));
        }
    }
}
