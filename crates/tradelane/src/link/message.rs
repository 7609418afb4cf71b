//! The messages of the ordered lane.

use std::num::NonZeroU8;
use std::sync::Arc;

use super::{Counters, Link};
use crate::Replicate;
use crate::error::SendError;
use crate::event::Event;
use crate::ids::NetId;
use crate::limits::{MAX_CREDENTIAL_BYTES, MAX_PLAYER_NAME_BYTES, MAX_UNRELIABLE_EVENT_BYTES};
use crate::schema::{Cost, Entry, Role, Schema, TypeIndex, write_plain};
use crate::time::{Calendar, Hertz, Tick};
use crate::value::{Adapter, ValueError, View};
use crate::wire::{BitReader, BitWriter, Malformed};

/// Leaves room to count in parts of a tick.
const MAX_TICK: u64 = 1 << 48;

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
    /// An owner's write to its fields, or the server's word that it has dealt with some.
    Write = 5,
    /// The start of messages that take effect together, or their end, with verdicts.
    Group = 6,
    Action = 7,
}

impl MessageKind {
    pub const COUNT_ORDER: u32 = 6;
    const BITS: u32 = 3;
    const TICK_ORDER: u32 = 16;

    pub fn start(self) -> BitWriter {
        let mut out = BitWriter::default();
        out.write(self as u64, Self::BITS);
        out
    }

    /// For the kinds that are about a tick. It is written whole, as the lane may be far behind.
    pub fn restart_at(self, tick: Tick, out: &mut BitWriter) {
        out.clear();
        out.write(self as u64, Self::BITS);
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

struct PerSecond;

impl Adapter<Hertz> for PerSecond {
    type Wire = u8;

    fn to_wire(rate: &Hertz) -> u8 {
        rate.per_second()
    }

    fn from_wire(per_second: u8) -> Hertz {
        NonZeroU8::new(per_second).unwrap_or(NonZeroU8::MIN).into()
    }
}

/// Neither send rate is above the tick rate.
#[derive(Replicate, Clone, Copy, Debug)]
pub(crate) struct Rates {
    #[replicate(with = PerSecond)]
    pub tick: Hertz,
    #[replicate(with = PerSecond)]
    pub server_send: Hertz,
    #[replicate(with = PerSecond)]
    pub client_send: Hertz,
}

impl Rates {
    /// The most ticks from one of the server's sends to the next.
    pub fn ticks_per_round(self) -> u64 {
        self.tick.per_second().div_ceil(self.server_send.per_second()).into()
    }
}

/// In the order in which they are sent. `Login` and `Downstream` are the client's, and only `Tables`, `Calendar`
/// and `Downstream` come again.
#[derive(Replicate, Debug)]
pub(crate) enum Handshake {
    Offer {
        #[replicate(max = MAX_TICK)]
        tick: u64,
        rates: Rates,
    },
    Tables(Vec<Entry>),
    AwaitingLogin,
    Login {
        #[replicate(max_len = MAX_PLAYER_NAME_BYTES)]
        name: String,
        #[replicate(max_len = MAX_CREDENTIAL_BYTES)]
        credentials: Vec<u8>,
        #[replicate(with = PerSecond)]
        send_rate: Hertz,
    },
    Calendar(Calendar),
    Welcome {
        client: u64,
    },
    Downstream {
        bytes_per_s: Option<u64>,
    },
}

impl Handshake {
    pub fn try_encode(&self) -> Result<Arc<[u8]>, ValueError> {
        let mut out = MessageKind::Handshake.start();
        write_plain(self, &mut out)?;
        Ok(out.finish().into())
    }

    /// For all but the login, whose size is the game's doing.
    pub fn encode(&self) -> Arc<[u8]> {
        self.try_encode().expect("table entries are checked to fit when they are registered")
    }
}

/// An event or settings value, coded once for any number of connections.
#[derive(Clone)]
pub(crate) struct ValueMessage {
    pub bytes: Arc<[u8]>,
    pub is_unreliable: bool,
    costs: Vec<Cost>,
}

impl ValueMessage {
    /// The tick travels only for a timed type.
    pub fn new(
        (index, words): (TypeIndex, &[i64]),
        target: Option<NetId>,
        tick: Tick,
        schema: &Schema,
    ) -> Result<Self, SendError> {
        let (mut out, mut costs, is_unreliable) =
            (MessageKind::Value.start(), Vec::new(), schema[index].declared.manner.is_unreliable);
        index.write(&mut out);
        NetId::write_optional(target, &mut out);
        if schema[index].declared.manner.is_timed {
            out.write_varint(tick.0, MessageKind::TICK_ORDER);
        }
        schema[index].encode(View::Others, None, words, &mut out, &mut costs);
        if is_unreliable && out.finish().len() > MAX_UNRELIABLE_EVENT_BYTES {
            return Err(SendError::UnreliableTooLarge);
        }
        Ok(Self { bytes: out.finish().into(), is_unreliable, costs })
    }

    pub fn queue(&self, link: &mut Link) {
        link.counted_out.add_costs(&self.costs);
        match self.is_unreliable {
            true => link.unreliable.push(self.bytes.clone()),
            false => link.outgoing.push_for_game(self.bytes.clone()),
        }
    }
}

/// Reads an event or settings value. `None` if its type is in none of `roles`, or if it names an asset
/// that is not known here, as an unreliable event that has overtaken the table may.
pub(crate) fn read_value(
    roles: &[Role],
    schema: &Schema,
    input: &mut BitReader,
    counters: &mut Counters,
) -> Result<Option<Event>, Malformed> {
    let (index, target) = (schema.read_any_index(input)?, NetId::read_optional(input)?);
    if !roles.contains(&schema[index].declared.role) {
        return Ok(None);
    }
    let tick =
        schema[index].declared.manner.is_timed.then(|| input.read_varint(MessageKind::TICK_ORDER)).transpose()?;
    let (tick, mut words) = (tick.map(|tick| Tick(tick.min(MAX_TICK))), Vec::new());
    let newest_asset = schema[index].decode(View::Others, None, input, &mut words, counters)?;
    Ok(schema.check_asset(newest_asset).is_ok().then(|| Event::new(index, target, words).on(tick)))
}
