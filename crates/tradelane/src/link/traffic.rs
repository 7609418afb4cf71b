//! Where a connection's bytes go.

use std::ops::{Add, Sub};
use std::time::Duration;

use crate::base::{Bandwidth, prefetch};
use crate::schema::{COUNTERS_PER_BLOCK, Cost, CostBlock, Role, Schema, Tally};

/// An amount of payload. Fields do not end on byte boundaries, so it is counted in bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bits(pub u64);

impl Bits {
    /// The amount in bytes.
    pub fn bytes(self) -> f64 {
        self.0 as f64 / 8.0
    }
}

impl Add for Bits {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Sub for Bits {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self(self.0.saturating_sub(earlier.0))
    }
}

/// A way of delivering things within a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lane {
    /// The newest wins: entities' records, inputs and unreliable events.
    Latest,
    /// Once and in order: events, actions, ordered components, settings, despawns, tables, and records too large for a packet.
    Ordered,
    /// Large payloads, in the bandwidth that is left.
    Bulk,
}

/// A connection's health.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[doc(alias("RTT", "ping", "latency", "packet loss", "congestion control"))]
pub struct LinkStats {
    /// What most recent packets and their acks took, without the time that the peer held them.
    pub round_trip: Duration,
    /// The share of recent packets from this side that were not acked, from 0 to 1.
    pub loss_out: f32,
    /// The share of recent packets from the peer that did not arrive, from 0 to 1.
    pub loss_in: f32,
    /// All payload handed to the transport.
    pub bytes_out: u64,
    /// All payload taken from the transport.
    pub bytes_in: u64,
    /// What this side believes that the link can take. It is never far above what has been tried.
    pub allowed_out: Bandwidth,
    /// Unreliable events that this side dropped for want of room.
    pub events_dropped: u64,
}

/// Everything that a connection, or all of a server's, have carried.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// From this side.
    pub sent: Flow,
    /// From the peer.
    pub received: Flow,
}

/// What has travelled in one direction. The lanes and the overhead add up to the payload.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Flow {
    /// Datagrams.
    pub packets: u64,
    /// Their payload, without the transport's own headers.
    pub bytes: u64,
    lanes: [Bits; 3],
    /// The bits of the lanes that were values, by type. What the ordered lane repeats counts once here.
    pub types: Vec<TypeFlow>,
}

impl Flow {
    /// All that the lane carried, with its ids and repeats.
    pub fn lane(&self, lane: Lane) -> Bits {
        self.lanes[lane as usize]
    }

    /// Headers, acks, padding, and duplicates that were not read.
    pub fn overhead(&self) -> Bits {
        self.lanes.iter().fold(Bits(self.bytes * 8), |rest, &lane| rest - lane)
    }

    /// What the registered type called `name` took in a role.
    pub fn of(&self, role: Role, name: &str) -> Option<&TypeFlow> {
        self.types.iter().find(|flow| flow.role == role && flow.name == name)
    }
}

/// What one registered type's values took.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TypeFlow {
    /// What the type is registered as.
    pub role: Role,
    /// Its name in the handshake.
    pub name: String,
    /// Its fields, and the flags that say which changed.
    pub total: Bits,
    /// Each of a struct's own fields, with all that is nested in it.
    pub fields: Vec<(&'static str, Bits)>,
}

impl TypeFlow {
    /// What the field called `name` took.
    pub fn field(&self, name: &str) -> Option<Bits> {
        self.fields.iter().find(|(field, _)| *field == name).map(|(_, bits)| *bits)
    }
}

/// Running totals for one direction, from which a [`Flow`] is made.
#[derive(Clone, Default)]
pub(crate) struct TrafficCounters {
    packets: u64,
    pub(super) bytes: u64,
    lanes: [Bits; 3],
    /// By [`Cost::counter`].
    blocks: Vec<[u64; COUNTERS_PER_BLOCK]>,
}

impl Tally for TrafficCounters {
    fn add(&mut self, Cost { counter, bits }: Cost) {
        self.block(counter as usize / COUNTERS_PER_BLOCK)[counter as usize % COUNTERS_PER_BLOCK] += u64::from(bits);
    }

    #[inline]
    fn add_block(&mut self, first: u32, bits: [u32; COUNTERS_PER_BLOCK]) {
        let block = self.block(first as usize / COUNTERS_PER_BLOCK);
        *block = std::array::from_fn(|place| block[place] + u64::from(bits[place]));
    }
}

impl TrafficCounters {
    pub fn prefetch(&self) {
        prefetch::up_to(&self.blocks, 16);
    }

    pub fn add_datagram(&mut self, datagram: &[u8]) {
        self.packets += 1;
        self.bytes += datagram.len() as u64;
    }

    pub fn add_all(&mut self, other: &Self) {
        (self.packets, self.bytes) = (self.packets + other.packets, self.bytes + other.bytes);
        self.lanes = std::array::from_fn(|lane| self.lanes[lane] + other.lanes[lane]);
        for (number, block) in other.blocks.iter().enumerate() {
            self.block(number).iter_mut().zip(block).for_each(|(own, bits)| *own += bits);
        }
    }

    pub fn add_lane(&mut self, lane: Lane, bits: usize) {
        self.lanes[lane as usize].0 += bits as u64;
    }

    #[inline]
    fn block(&mut self, number: usize) -> &mut [u64; COUNTERS_PER_BLOCK] {
        if number >= self.blocks.len() {
            self.blocks.resize(number + 1, Default::default());
        }
        &mut self.blocks[number]
    }

    pub fn add_costs(&mut self, costs: &[Cost]) {
        costs.iter().for_each(|&cost| self.add(cost));
    }

    #[inline]
    pub fn add_cost_block(&mut self, costs: &CostBlock) {
        self.add_block(costs.first, costs.bits);
    }

    pub fn flow(&self, schema: &Schema) -> Flow {
        let bits = |counter: u32| Bits(self.blocks.as_flattened().get(counter as usize).copied().unwrap_or(0));
        let types = schema.types().iter().map(|registered| TypeFlow {
            role: registered.declared.role,
            name: registered.declared.name.clone(),
            total: bits(registered.counter),
            fields: registered.field_names.iter().copied().zip((registered.counter + 1..).map(bits)).collect(),
        });
        Flow { packets: self.packets, bytes: self.bytes, lanes: self.lanes, types: types.collect() }
    }
}
