//! The wire format of actions and verdicts.

use super::kind::MessageKind;
use super::view_time::ViewTime;
use crate::base::{MAX_ACTION_SPAWNS, MAX_PENDING_ACTIONS, MAX_REFUSAL_BYTES, NetId, Tick};
use crate::codec::{BitReader, BitWriter, Malformed, TypeIndex};
use crate::link::{OrderedSender, TrafficCounters, read_tick, write_tick};
use crate::schema::{Cost, Event, Role, Schema};
use crate::value::View;

const REASON_ORDER: u32 = 4;

/// Counts one client's actions from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ActionId(pub(crate) u64);

/// The server's answer to an action.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias("ack", "action result"))]
pub struct Verdict {
    /// What [`Client::act`](crate::Client::act) returned.
    pub action: ActionId,
    /// If it was refused, the server's reason. Show it with [`Printable`](crate::Printable).
    pub outcome: Result<(), String>,
}

/// All of an action but its value.
#[derive(Clone, Copy)]
pub(crate) struct ActionHeader {
    pub body: NetId,
    pub tick: Tick,
    pub view_time: ViewTime,
    pub target: Option<NetId>,
    /// Set if the target was drawn at another time than the other entities.
    pub target_view_time: Option<ViewTime>,
}

impl ActionHeader {
    pub fn encode(&self, (index, words): (TypeIndex, &[i64]), schema: &Schema, costs: &mut Vec<Cost>) -> BitWriter {
        let mut out = MessageKind::Action.start();
        index.write(&mut out);
        self.body.write(&mut out);
        write_tick(self.tick, &mut out);
        self.view_time.write(self.tick, &mut out);
        NetId::write_optional(self.target, &mut out);
        if self.target.is_some() && out.write_flag(self.target_view_time.is_some()) {
            self.target_view_time.inspect(|view_time| view_time.write(self.tick, &mut out));
        }
        schema[index].encode(View::Others, None, words, &mut out, costs);
        out
    }

    pub fn read(
        now: Tick,
        schema: &Schema,
        input: &mut BitReader,
        counters: &mut TrafficCounters,
    ) -> Result<(Self, Event), Malformed> {
        let (index, body) = (schema.read_index(input, &[Role::Action])?, NetId::read(input)?);
        let tick = read_tick(now, input)?;
        let (view_time, target) = (ViewTime::read(tick, input)?, NetId::read_optional(input)?);
        let target_view_time =
            (target.is_some() && input.read_flag()?).then(|| ViewTime::read(tick, input)).transpose()?;
        let mut words = Vec::new();
        schema[index].decode(View::Others, None, input, &mut words, counters)?;
        Ok((Self { body, tick, view_time, target, target_view_time }, Event::new(index, target, words)))
    }
}

/// A verdict, with all that a client needs to swap its prediction for the result.
pub(crate) struct VerdictMessage {
    pub action: ActionId,
    /// How many ticks after its intended tick the server ran the action.
    pub late_by: u64,
    /// The entities that the action spawned, with `None` for each that the client is not sent, or the reason for refusal.
    pub outcome: Result<Vec<Option<NetId>>, String>,
}

/// Starts a group of messages that a client applies together, unless a group is open already.
pub(crate) fn open_group(channel: &mut OrderedSender) {
    if !channel.has_open_group() {
        channel.open_group(group_end(&[]).finish());
    }
}

/// The message that ends a group, with its verdicts. A group's start is the same message with no verdicts.
pub(crate) fn group_end(verdicts: &[VerdictMessage]) -> BitWriter {
    let mut out = MessageKind::Group.start();
    for VerdictMessage { action, late_by, outcome } in verdicts {
        out.write_flag(true);
        out.write_varint(action.0, MessageKind::COUNT_ORDER);
        out.write_varint(*late_by, 0);
        out.write_flag(outcome.is_ok());
        match outcome {
            Ok(spawned) => {
                out.write_varint(spawned.len() as u64, 0);
                spawned.iter().for_each(|&entity| NetId::write_optional(entity, &mut out));
            }
            Err(reason) => {
                let reason = &reason[..reason.floor_char_boundary(MAX_REFUSAL_BYTES)];
                out.write_varint(reason.len() as u64, REASON_ORDER);
                out.write_bytes(reason.as_bytes());
            }
        }
    }
    out.write_flag(false);
    out
}

/// Reads a [`group_end`] message's verdicts. The message that starts a group has none, and the one that ends it may have none.
pub(crate) fn read_group(input: &mut BitReader) -> Result<Vec<VerdictMessage>, Malformed> {
    let mut verdicts = Vec::new();
    while input.read_flag()? {
        if verdicts.len() == MAX_PENDING_ACTIONS {
            return Err(Malformed::TooLarge("a list of verdicts"));
        }
        let action = ActionId(input.read_varint(MessageKind::COUNT_ORDER)?);
        let late_by = input.read_varint(0)?.min(u32::MAX.into());
        let outcome = if input.read_flag()? {
            let count = input.read_below(MAX_ACTION_SPAWNS + 1, 0, "the number of spawns")?;
            Ok((0..count).map(|_| NetId::read_optional(input)).collect::<Result<_, _>>()?)
        } else {
            let len = input.read_below(MAX_REFUSAL_BYTES + 1, REASON_ORDER, "the length of a reason")?;
            let mut reason = Vec::new();
            input.read_bytes(len, &mut reason)?;
            Err(String::from_utf8_lossy(&reason).into_owned())
        };
        verdicts.push(VerdictMessage { action, late_by, outcome });
    }
    Ok(verdicts)
}
