//! One direction of a link.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;
use tradelane::Time;

use crate::bottleneck::Bottleneck;
use crate::link::{Chance, Distribution, Link};
use crate::queue::{Admission, Queue};

/// What QUIC, UDP and IP add to each datagram, which counts towards a link's rate.
pub const WIRE_OVERHEAD_BYTES: usize = 68;

const MAX_QUEUE_WAITS: usize = 65_536;

/// What has become of the packets put into a [`Pipe`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PipeStats {
    /// Packets put in.
    pub sent: u64,
    /// The bytes put in: the payload and the overhead of each packet.
    pub wire_bytes: u64,
    /// Packets taken out, duplicates included.
    pub delivered: u64,
    /// Packets dropped because of the limit.
    pub overflowed: u64,
    /// Packets dropped by the policer.
    pub policed: u64,
    /// The bytes taken out, overhead included.
    pub delivered_wire_bytes: u64,
    /// The time that the bottleneck has spent, or is booked to spend, transmitting this pipe's packets.
    pub bottleneck_time: Duration,
    /// The wire bytes that TCP flows at the same bottleneck had delivered when the last packet was put in.
    pub tcp_bytes: u64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct InFlight {
    arrival: Time,
    serial: u64,
    /// `None` if the packet was corrupted.
    payload: Option<Vec<u8>>,
}

/// Applies a [`Link`]'s faults to datagrams, with no clock of its own.
pub struct Pipe {
    /// The faults, which may be changed at any time. Packets in flight are not affected.
    pub link: Link,
    /// The bytes that each datagram takes on the wire besides its payload. The default is [`WIRE_OVERHEAD_BYTES`].
    pub overhead_bytes: usize,
    rng: Pcg64Mcg,
    /// The last outcome of loss, duplication, corruption and reordering.
    outcomes: [Option<bool>; 4],
    /// The last delay's distance from the mean, as a multiple of the jitter.
    deviation: Option<f64>,
    queue: Queue,
    /// A shared bottleneck, which is used in place of `queue`.
    bottleneck: Option<Bottleneck>,
    next_slot: Time,
    /// The changes to come, soonest first.
    schedule: VecDeque<(Time, Link)>,
    in_flight: BinaryHeap<Reverse<InFlight>>,
    serial: u64,
    stats: PipeStats,
    queue_waits: VecDeque<Duration>,
}

impl Pipe {
    /// An empty pipe, whose faults follow from `seed`.
    pub fn new(link: Link, seed: u64) -> Self {
        Self {
            link,
            overhead_bytes: WIRE_OVERHEAD_BYTES,
            rng: Pcg64Mcg::seed_from_u64(seed),
            outcomes: [None; 4],
            deviation: None,
            queue: Queue::new(!seed, None),
            bottleneck: None,
            next_slot: Time::ZERO,
            schedule: VecDeque::new(),
            in_flight: BinaryHeap::new(),
            serial: 0,
            stats: PipeStats::default(),
            queue_waits: VecDeque::new(),
        }
    }

    /// Routes packets through a bottleneck, in place of the link's own.
    pub fn set_bottleneck(&mut self, bottleneck: &Bottleneck) {
        self.bottleneck = Some(bottleneck.clone());
    }

    /// Changes the link for the datagrams that are sent from `at` on.
    pub fn schedule(&mut self, at: Time, link: Link) {
        self.schedule.insert(self.schedule.partition_point(|&(other, _)| other <= at), (at, link));
    }

    /// Sends a datagram.
    pub fn push(&mut self, now: Time, payload: &[u8]) {
        while let Some((_, link)) = self.schedule.pop_front_if(|(at, _)| *at <= now) {
            self.link = link;
        }
        let wire_bytes = (payload.len() + self.overhead_bytes) as u64;
        self.stats.sent += 1;
        self.stats.wire_bytes += wire_bytes;
        let Link { loss, duplicate, corrupt, reorder, limit_packets, .. } = self.link;
        if self.draw_fault(0, loss) {
            return;
        }
        for _ in 0..=u8::from(self.draw_fault(1, duplicate)) {
            // Packets that have arrived but were not taken out yet are no longer on the link.
            let on_link = || self.in_flight.iter().filter(|packet| packet.0.arrival > now).count();
            if self.in_flight.len() >= limit_packets && on_link() >= limit_packets {
                self.stats.overflowed += 1;
                continue;
            }
            let Some(crossed) = self.cross_bottleneck(now, wire_bytes) else { continue };
            let mut arrival = self.slot_for(crossed);
            if !self.draw_fault(3, reorder) {
                arrival += self.delay();
            }
            let payload = (!self.draw_fault(2, corrupt)).then(|| payload.to_vec());
            self.serial += 1;
            self.in_flight.push(Reverse(InFlight { arrival, serial: self.serial, payload }));
        }
    }

    /// When a packet has crossed the bottleneck, or `None` if it is dropped there.
    fn cross_bottleneck(&mut self, now: Time, wire_bytes: u64) -> Option<Time> {
        let admission = match &self.bottleneck {
            Some(bottleneck) => bottleneck.push(now, wire_bytes),
            None => self.queue.push(now, wire_bytes, &self.link),
        };
        match admission {
            Admission::NoBottleneck => return Some(now),
            Admission::Queued { from, until } => {
                self.stats.bottleneck_time += until.since(from);
                self.queue_waits.drain(..usize::from(self.queue_waits.len() == MAX_QUEUE_WAITS));
                self.queue_waits.push_back(from.since(now));
                return Some(until);
            }
            Admission::Policed => self.stats.policed += 1,
            Admission::Overflowed => self.stats.overflowed += 1,
        }
        None
    }

    /// When the first slot at or after `ready` releases its batch of packets.
    fn slot_for(&mut self, ready: Time) -> Time {
        let Some([least, most]) = self.link.slot.filter(|[_, most]| !most.is_zero()) else { return ready };
        // The slots of a long pause need not be drawn.
        if ready.since(self.next_slot) > most * 8 {
            self.next_slot = ready.since(Time::ZERO).saturating_sub(most * 8).into();
        }
        while self.next_slot < ready {
            self.next_slot += least + most.saturating_sub(least).mul_f64(self.rng.random());
        }
        self.next_slot
    }

    /// The next datagram that has arrived by `now`, and when it did.
    pub fn pop(&mut self, now: Time) -> Option<(Time, Vec<u8>)> {
        while self.in_flight.peek()?.0.arrival <= now {
            if let Reverse(InFlight { arrival, payload: Some(payload), .. }) = self.in_flight.pop()? {
                self.stats.delivered += 1;
                self.stats.delivered_wire_bytes += (payload.len() + self.overhead_bytes) as u64;
                return Some((arrival, payload));
            }
        }
        None
    }

    /// When the next datagram arrives, if any is on its way.
    pub fn next_arrival(&self) -> Option<Time> {
        self.in_flight.peek().map(|packet| packet.0.arrival)
    }

    /// What has become of the packets so far.
    pub fn stats(&self) -> PipeStats {
        let tcp_bytes = self.bottleneck.as_ref().map_or(self.queue.tcp_bytes, Bottleneck::tcp_bytes);
        PipeStats { tcp_bytes, ..self.stats }
    }

    /// How long each packet since the last call waited for the bottleneck, up to the last 65,536.
    pub fn take_queue_waits(&mut self) -> Vec<Duration> {
        std::mem::take(&mut self.queue_waits).into()
    }

    /// Draws whether a fault hits this packet. `fault` is an index into `outcomes`.
    fn draw_fault(&mut self, fault: usize, Chance { rate, correlation }: Chance) -> bool {
        if rate <= 0.0 || rate >= 1.0 {
            self.outcomes[fault] = None;
            return rate >= 1.0;
        }
        let repeated = self.outcomes[fault].filter(|_| self.rng.random::<f64>() < correlation);
        *self.outcomes[fault].insert(repeated.unwrap_or_else(|| self.rng.random::<f64>() < rate))
    }

    fn delay(&mut self) -> Duration {
        let Link { delay, jitter, jitter_correlation, distribution, .. } = self.link;
        if jitter.is_zero() {
            return delay;
        }
        let rng = &mut self.rng;
        let repeated = self.deviation.filter(|_| rng.random::<f64>() < jitter_correlation);
        let deviation = *self.deviation.insert(repeated.unwrap_or_else(|| match distribution {
            Distribution::Uniform => rng.random_range(-1.0..=1.0),
            Distribution::Normal => rng.sample(StandardNormal),
            Distribution::Pareto => pareto(rng),
            Distribution::ParetoNormal => 0.25 * rng.sample::<f64, _>(StandardNormal) + 0.75 * pareto(rng),
        }));
        Duration::from_secs_f64((delay.as_secs_f64() + jitter.as_secs_f64() * deviation).max(0.0))
    }
}

/// A Pareto draw of shape 3, shifted and scaled to a mean of 0 and a standard deviation of 1.
fn pareto(rng: &mut Pcg64Mcg) -> f64 {
    ((1.0 - rng.random::<f64>()).powf(-1.0 / 3.0) - 1.5) / 0.75f64.sqrt()
}
