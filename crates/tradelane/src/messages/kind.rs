//! The first bits of each reliable message, which say what it is.

use crate::base::Tick;
use crate::codec::{BitReader, BitWriter, Malformed};

/// The highest tick that a peer may name. It leaves room in a `u64` for a `Moment`'s fraction bits.
pub(crate) const MAX_TICK: u64 = 1 << 48;

/// The first bits of a message. The discriminant is the code on the wire.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MessageKind {
    Handshake = 0,
    /// An event or settings.
    Value = 1,
    /// An entity's record that is too large for a packet.
    Record = 2,
    /// Entities that have left the client's view.
    Departures = 3,
    /// An entity's ordered components.
    OrderedState = 4,
    /// An owner's write to its fields, or the server's acknowledgement of such writes.
    Write = 5,
    /// The start of messages that take effect together, or their end, with verdicts.
    Group = 6,
    Action = 7,
}

impl MessageKind {
    pub const COUNT_ORDER: u32 = 6;
    const BITS: u32 = 3;
    pub(super) const TICK_ORDER: u32 = 16;

    pub fn start(self) -> BitWriter {
        let mut out = BitWriter::default();
        self.restart(&mut out);
        out
    }

    /// Clears `out`, and starts a message.
    pub fn restart(self, out: &mut BitWriter) {
        out.clear();
        out.write(self as u64, Self::BITS);
    }

    /// Clears `out`, and starts a message that is about a tick. The tick is written in full, as the channel may be far behind.
    pub fn restart_at(self, tick: Tick, out: &mut BitWriter) {
        self.restart(out);
        out.write_varint(tick.0, Self::TICK_ORDER);
    }

    pub fn read_tick(newest: Tick, input: &mut BitReader) -> Result<Tick, Malformed> {
        let tick = Tick(input.read_varint(Self::TICK_ORDER)?);
        if tick <= newest { Ok(tick) } else { Err(Malformed::OutOfRange("a message's tick")) }
    }

    pub fn read(input: &mut BitReader) -> Result<Self, Malformed> {
        use MessageKind::*;
        Ok([Handshake, Value, Record, Departures, OrderedState, Write, Group, Action][input.read(Self::BITS)? as usize])
    }
}
