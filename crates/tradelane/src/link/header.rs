//! The fields that follow a packet's acks, and the codes for times and ticks.

use std::time::Duration;

use super::{COUNTER_BITS, expand};
use crate::base::{Hertz, Tick, Time};
use crate::codec::{BitReader, BitWriter, Malformed, unzigzag, zigzag};

pub(crate) const REPORT_EVERY: Duration = Duration::from_millis(500);

const DELAY_UNIT_MICROS: u64 = 250;
const HELD_ORDER: u32 = 6;
const LATENESS_ORDER: u32 = 1;
const REPORT_ORDER: u32 = 6;
const AHEAD_ORDER: u32 = 3;
const WAITED_ORDER: u32 = 4;

fn write_span(span: Duration, order: u32, out: &mut BitWriter) {
    out.write_varint((span.as_micros() as u64 + DELAY_UNIT_MICROS / 2) / DELAY_UNIT_MICROS, order);
}

/// Capped at about 12 days, which keeps later sums from overflowing.
fn read_span(order: u32, input: &mut BitReader) -> Result<Duration, Malformed> {
    Ok(Duration::from_micros(input.read_varint(order)?.min(u32::MAX.into()) * DELAY_UNIT_MICROS))
}

pub(super) fn write_delay(held: Duration, out: &mut BitWriter) {
    write_span(held, HELD_ORDER, out);
}

pub(super) fn read_delay(input: &mut BitReader) -> Result<Duration, Malformed> {
    read_span(HELD_ORDER, input)
}

pub(crate) fn write_tick(tick: Tick, out: &mut BitWriter) {
    out.write(tick.0, COUNTER_BITS);
}

pub(crate) fn read_tick(near: Tick, input: &mut BitReader) -> Result<Tick, Malformed> {
    expand(input.read(COUNTER_BITS)?, near.0).map(Tick).ok_or(Malformed::OutOfRange("a tick"))
}

/// The client's clock in each of its packets. Only the low bits travel, so the server follows the clock from packet to packet.
#[derive(Default)]
pub(crate) struct ClientClock {
    /// The client's clock less the server's, as of the last packet's arrival.
    offset: i64,
}

impl ClientClock {
    const UNIT_NANOS: i64 = 2_000_000;
    /// One packet's delay may differ from the last one's by up to a second.
    const BITS: u32 = 10;

    pub fn write(now: Time, out: &mut BitWriter) {
        out.write((now.nanos() / Self::UNIT_NANOS) as u64, Self::BITS);
    }

    /// When a packet was sent, by the client's clock and give or take a constant.
    pub fn read(&mut self, arrived: Time, input: &mut BitReader) -> Result<Time, Malformed> {
        let (arrived, unused) = (arrived.nanos() / Self::UNIT_NANOS, i64::BITS - Self::BITS);
        self.offset += (input.read(Self::BITS)? as i64 - arrived - self.offset) << unused >> unused;
        Ok(Time::from_nanos((arrived + self.offset).saturating_mul(Self::UNIT_NANOS)))
    }
}

/// A running count that only the sender knows, sent now and then: from the server, the inputs that
/// were on time; from a client, its corrections.
pub(crate) fn write_report(count: Option<u64>, out: &mut BitWriter) {
    out.write_flag(count.is_some());
    count.inspect(|&count| out.write_varint(count, REPORT_ORDER));
}

pub(crate) fn read_report(input: &mut BitReader) -> Result<Option<u64>, Malformed> {
    input.read_flag()?.then(|| input.read_varint(REPORT_ORDER)).transpose()
}

/// Tells a client how early its input arrived.
#[derive(Clone, Copy)]
pub(crate) struct InputReport {
    /// The newest input's tick, in the client's packet that arrived last.
    pub tick: Tick,
    /// How long that packet had been on the server when the report was sent. It travels in milliseconds.
    pub waited: Duration,
}

impl InputReport {
    fn write(self, now: Tick, out: &mut BitWriter) {
        out.write_varint(zigzag(self.tick.0.wrapping_sub(now.0) as i64), AHEAD_ORDER);
        out.write_varint((self.waited.as_micros() as u64 + 500) / 1000, WAITED_ORDER);
    }

    fn read(now: Tick, input: &mut BitReader) -> Result<Self, Malformed> {
        Ok(Self {
            tick: Tick(now.0.saturating_add_signed(unzigzag(input.read_varint(AHEAD_ORDER)?))),
            waited: Duration::from_millis(input.read_varint(WAITED_ORDER)?.min(u32::MAX.into())),
        })
    }
}

/// The fields that follow the acks in each of a server's packets.
#[derive(Clone, Copy)]
pub(crate) struct ServerHeader {
    /// The last tick run. The packet's records are the state after it.
    pub tick: Tick,
    /// How long after that tick was due the packet was sent.
    pub lateness: Duration,
    pub last_input: Option<InputReport>,
    pub inputs_on_time: Option<u64>,
    /// The low bits of the number of actions run, sent while the client may lack any of their verdicts.
    pub actions_run: Option<u8>,
}

impl ServerHeader {
    /// When the packet was sent, counted from the server's tick zero.
    pub fn sent_at(&self, tick_rate: Hertz) -> Time {
        Time::from_nanos(tick_rate.due_nanos(self.tick)) + self.lateness
    }

    pub fn write(&self, out: &mut BitWriter) {
        write_tick(self.tick, out);
        write_span(self.lateness, LATENESS_ORDER, out);
        if out.write_flag(self.last_input.is_some() || self.inputs_on_time.is_some() || self.actions_run.is_some()) {
            out.write_flag(self.last_input.is_some());
            self.last_input.inspect(|report| report.write(self.tick, out));
            write_report(self.inputs_on_time, out);
            out.write_flag(self.actions_run.is_some());
            self.actions_run.inspect(|&count| out.write(count.into(), u8::BITS));
        }
    }

    /// `near` is a recent tick, to expand the header's tick from. Without one, the header is skipped.
    pub fn read(near: Option<Tick>, input: &mut BitReader) -> Result<Option<Self>, Malformed> {
        let tick = read_tick(near.unwrap_or(Tick(1 << COUNTER_BITS)), input)?;
        let mut header = Self {
            tick,
            lateness: read_span(LATENESS_ORDER, input)?,
            last_input: None,
            inputs_on_time: None,
            actions_run: None,
        };
        if input.read_flag()? {
            header.last_input = input.read_flag()?.then(|| InputReport::read(tick, input)).transpose()?;
            header.inputs_on_time = read_report(input)?;
            header.actions_run = input.read_flag()?.then(|| input.read(u8::BITS)).transpose()?.map(|count| count as u8);
        }
        Ok(near.map(|_| header))
    }
}
