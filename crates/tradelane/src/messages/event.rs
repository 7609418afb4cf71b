//! The message that carries an event, a command or settings.

use super::assets::Recipient;
use super::kind::{MAX_TICK, MessageKind};
use crate::base::{MAX_ASSETS, MAX_UNRELIABLE_EVENT_BYTES, NetId, Tick};
use crate::codec::{BitReader, BitWriter, Malformed, TypeIndex};
use crate::error::SendError;
use crate::link::{Link, Message, TrafficCounters};
use crate::schema::{Costs, Event, Role, Schema};
use crate::value::View;

/// An unreliable event goes with the next send or not at all, so the low bits of its tick are enough.
const SHORT_TICK_BITS: u32 = 12;

/// The fields of a message that come before its value.
#[derive(Clone, Copy)]
pub(crate) struct ValueHead {
    pub index: TypeIndex,
    pub target: Option<NetId>,
    /// Sent only for a timed type or an emitted event.
    pub tick: Tick,
    /// Whether the target's step emitted it, so that a client may have predicted it.
    pub is_emitted: bool,
}

impl ValueHead {
    pub fn new(index: TypeIndex, target: Option<NetId>, tick: Tick) -> Self {
        Self { index, target, tick, is_emitted: false }
    }

    /// `out` is scratch space.
    fn encode(self, words: &[i64], schema: &Schema, out: &mut BitWriter) -> (Message, Costs) {
        let (registered, mut costs) = (&schema[self.index], Costs::new());
        MessageKind::Value.restart(out);
        self.index.write(out);
        NetId::write_optional(self.target, out);
        if self.target.is_some() && registered.declared.role == Role::ServerEvent {
            out.write_flag(self.is_emitted);
        }
        if registered.declared.flags.is_timed || self.is_emitted {
            write_tick(self.tick, registered.declared.flags.is_unreliable, out);
        }
        registered.encode(View::Others, None, words, out, &mut costs);
        (out.finish().into(), costs)
    }
}

fn write_tick(tick: Tick, is_short: bool, out: &mut BitWriter) {
    match is_short {
        true => out.write(tick.0 % (1 << SHORT_TICK_BITS), SHORT_TICK_BITS),
        false => out.write_varint(tick.0, MessageKind::TICK_ORDER),
    }
}

fn read_tick(near: Tick, is_short: bool, input: &mut BitReader) -> Result<Tick, Malformed> {
    if !is_short {
        return Ok(Tick(input.read_varint(MessageKind::TICK_ORDER)?.min(MAX_TICK)));
    }
    let unused_bits = u64::BITS - SHORT_TICK_BITS;
    let ahead = (input.read(SHORT_TICK_BITS)?.wrapping_sub(near.0) << unused_bits) as i64 >> unused_bits;
    Ok(Tick(near.0.saturating_add_signed(ahead)))
}

/// A message that is coded once for any number of connections, unless it has private asset names.
#[derive(Clone)]
pub(crate) struct ValueMessage {
    /// If the value has private asset names, these bytes have the longest id in place of each, and only bound the size.
    pub bytes: Message,
    pub is_unreliable: bool,
    costs: Costs,
    /// The head and the words to encode for each client, if the value has private asset names.
    per_client: Option<(ValueHead, Vec<i64>)>,
}

impl ValueMessage {
    /// `scratch` is left in any state.
    pub fn new(head: ValueHead, words: &[i64], schema: &Schema, scratch: &mut BitWriter) -> Result<Self, SendError> {
        let shape = schema[head.index].shape(View::Others);
        if !shape.has_assets {
            return Self::with_wire_ids(head, words, schema, scratch);
        }
        let (mut longest, mut is_private) = (words.to_vec(), false);
        shape.each_asset(&mut longest, &mut |id| {
            if *id > 0 {
                (*id, is_private) = (MAX_ASSETS as i64, true);
            }
        });
        let per_client = is_private.then(|| (head, words.to_vec()));
        Ok(Self { per_client, ..Self::with_wire_ids(head, &longest, schema, scratch)? })
    }

    /// For words whose asset ids are those of the wire already, as a client's are.
    pub fn with_wire_ids(
        head: ValueHead,
        words: &[i64],
        schema: &Schema,
        scratch: &mut BitWriter,
    ) -> Result<Self, SendError> {
        let ((bytes, costs), is_unreliable) =
            (head.encode(words, schema, scratch), schema[head.index].declared.flags.is_unreliable);
        if is_unreliable && bytes.len() > MAX_UNRELIABLE_EVENT_BYTES {
            return Err(SendError::UnreliableTooLarge);
        }
        Ok(Self { bytes, is_unreliable, costs, per_client: None })
    }

    /// Whether two messages have the same value. They must have the same head.
    pub fn has_value_of(&self, other: &Self) -> bool {
        let [own_words, other_words] = [self, other].map(|one| one.per_client.as_ref().map(|(_, words)| words));
        *self.bytes == *other.bytes && own_words == other_words
    }

    /// On the server, queues the message for one client, with that client's asset ids.
    #[inline]
    pub fn queue_for(&self, recipient: &mut Recipient, schema: &Schema) {
        let Some((head, words)) = &self.per_client else { return self.queue(recipient.link) };
        let mut words = words.clone();
        recipient.translate_for_client(schema[head.index].shape(View::Others), &mut words, schema);
        let (bytes, costs) = head.encode(&words, schema, &mut BitWriter::default());
        Self { bytes, costs, per_client: None, ..*self }.queue(recipient.link);
    }

    /// For a message whose asset ids are those of the wire.
    pub fn queue(&self, link: &mut Link) {
        link.counted_out.add_costs(&self.costs);
        match self.is_unreliable {
            true => link.unreliable.push(self.bytes.clone()),
            false => link.ordered_out.push_for_game(self.bytes.clone()),
        }
    }
}

/// Reads a value message. `None` if its type is in none of `roles`. `near` is the newest tick that the reader knows of, and
/// `words` is scratch space.
pub(crate) fn read_value(
    roles: &[Role],
    near: Tick,
    schema: &Schema,
    input: &mut BitReader,
    (words, counters): (&mut Vec<i64>, &mut TrafficCounters),
) -> Result<Option<Event>, Malformed> {
    let (index, target) = (schema.read_any_index(input)?, NetId::read_optional(input)?);
    let (role, flags) = (schema[index].declared.role, schema[index].declared.flags);
    if !roles.contains(&role) {
        return Ok(None);
    }
    let is_emitted = target.is_some() && role == Role::ServerEvent && input.read_flag()?;
    let tick = (flags.is_timed || is_emitted).then(|| read_tick(near, flags.is_unreliable, input)).transpose()?;
    schema[index].decode(View::Others, None, input, words, counters)?;
    Ok(Some(
        Event::new(index, target, words.as_slice())
            .on(tick.filter(|_| flags.is_timed))
            .emitted_on(tick.filter(|_| is_emitted)),
    ))
}
