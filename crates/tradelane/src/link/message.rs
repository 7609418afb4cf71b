//! The messages of the ordered lane.

use std::any::Any;
use std::num::NonZeroU8;
use std::sync::Arc;

use super::{Counters, Delivery, Link};
use crate::Replicate;
use crate::limits::{MAX_CREDENTIAL_BYTES, MAX_PLAYER_NAME_BYTES};
use crate::schema::{Cost, Declared, Entry, Role, Schema, TypeIndex, write_plain};
use crate::time::{Hertz, Tick};
use crate::value::{Adapter, Restore, ValueError, View};
use crate::wire::{BitReader, BitWriter, Malformed};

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
}

impl MessageKind {
    const BITS: u32 = 2;
    const TICK_ORDER: u32 = 16;

    pub fn start(self) -> BitWriter {
        let mut out = BitWriter::default();
        out.write(self as u64, Self::BITS);
        out
    }

    /// For the kinds that are about a tick. It is written whole, as the lane may be far behind.
    pub fn start_at(self, tick: Tick) -> BitWriter {
        let mut out = self.start();
        out.write_varint(tick.0, Self::TICK_ORDER);
        out
    }

    pub fn read_tick(newest: Tick, input: &mut BitReader) -> Result<Tick, Malformed> {
        let tick = Tick(input.read_varint(Self::TICK_ORDER)?);
        if tick <= newest { Ok(tick) } else { Err(Malformed::OutOfRange("a message's tick")) }
    }

    pub fn read(input: &mut BitReader) -> Result<Self, Malformed> {
        Ok([Self::Handshake, Self::Value, Self::Record, Self::Departures][input.read(Self::BITS)? as usize])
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

/// In the order in which they are sent. Only `Login` is the client's, and only `Tables` comes again.
#[derive(Replicate, Debug)]
pub(crate) enum Handshake {
    Offer {
        #[replicate(max = 1u64 << 48)]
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
    },
    Welcome {
        client: u64,
    },
}

impl Handshake {
    pub fn try_encode(&self) -> Result<Arc<[u8]>, ValueError> {
        let mut out = MessageKind::Handshake.start();
        write_plain(self, &mut out)?;
        Ok(out.finish().into())
    }

    /// For the messages that the server makes.
    pub fn encode(&self) -> Arc<[u8]> {
        self.try_encode().expect("table entries are checked to fit when they are registered")
    }
}

/// An event or settings value, coded once for any number of connections.
#[derive(Clone)]
pub(crate) struct ValueMessage {
    pub bytes: Arc<[u8]>,
    costs: Vec<Cost>,
}

impl ValueMessage {
    pub fn new(index: TypeIndex, words: &[i64], schema: &Schema) -> Self {
        let (mut out, mut costs) = (MessageKind::Value.start(), Vec::new());
        index.write(&mut out);
        schema[index].encode(View::Others, None, words, &mut out, &mut costs);
        Self { bytes: out.finish().into(), costs }
    }

    /// Returns false, and queues nothing, if the lane's backlog is at its limit.
    pub fn queue(&self, link: &mut Link) -> bool {
        let has_room = link.outgoing.has_room_for(&self.bytes);
        if has_room {
            link.outgoing.push(self.bytes.clone(), Delivery::Prompt);
            link.counted_out.add_costs(&self.costs);
        }
        has_room
    }
}

/// An event or settings value that has arrived.
pub(crate) struct ReceivedValue<'a> {
    pub declared: &'a Declared,
    pub value: Box<dyn Any + Send + Sync>,
    /// A rough figure for the memory that it holds.
    pub heap_bytes: usize,
}

impl<'a> ReceivedValue<'a> {
    pub fn read(
        roles: &[Role],
        schema: &'a Schema,
        input: &mut BitReader,
        counters: &mut Counters,
    ) -> Result<Self, Malformed> {
        let registered = &schema[schema.read_index(input, roles)?];
        let (mut words, mut costs) = (Vec::new(), Vec::new());
        schema.check_asset(registered.decode(View::Others, None, input, &mut words, &mut costs)?)?;
        counters.add_costs(&costs);
        let (declared, restore) = (&registered.declared, Restore::new(&words, View::Others, &schema.assets));
        let restore = if declared.role == Role::ClientEvent { restore.finite_only() } else { restore };
        let build = declared.restore_boxed.expect("events and settings are declared with a builder");
        Ok(Self { declared, value: build(restore), heap_bytes: size_of_val(words.as_slice()) })
    }
}
