//! The wire format of actions and verdicts.

use super::ActionId;
use crate::event::Event;
use crate::history::Glance;
use crate::ids::NetId;
use crate::limits::{MAX_ACTION_SPAWNS, MAX_PENDING_ACTIONS, MAX_REFUSAL_BYTES};
use crate::link::{Counters, MessageKind, read_tick, write_tick};
use crate::schema::{Cost, Role, Schema, TypeIndex};
use crate::time::Tick;
use crate::value::View;
use crate::wire::{BitReader, BitWriter, Malformed};

const REASON_ORDER: u32 = 4;

/// All of an action but its value.
#[derive(Clone, Copy)]
pub(crate) struct Attempt {
    pub body: NetId,
    pub tick: Tick,
    pub glance: Glance,
    pub target: Option<NetId>,
    /// If the target was drawn otherwise than the rest.
    pub targets_glance: Option<Glance>,
}

impl Attempt {
    pub fn encode(&self, (index, words): (TypeIndex, &[i64]), schema: &Schema, costs: &mut Vec<Cost>) -> BitWriter {
        let mut out = MessageKind::Action.start();
        index.write(&mut out);
        self.body.write(&mut out);
        write_tick(self.tick, &mut out);
        self.glance.write(self.tick, &mut out);
        NetId::write_optional(self.target, &mut out);
        if self.target.is_some() && out.write_flag(self.targets_glance.is_some()) {
            self.targets_glance.inspect(|glance| glance.write(self.tick, &mut out));
        }
        schema[index].encode(View::Others, None, words, &mut out, costs);
        out
    }

    pub fn read(
        now: Tick,
        schema: &Schema,
        input: &mut BitReader,
        counters: &mut Counters,
    ) -> Result<(Self, Event), Malformed> {
        let (index, body) = (schema.read_index(input, &[Role::Action])?, NetId::read(input)?);
        let tick = read_tick(now, input)?;
        let (glance, target) = (Glance::read(tick, input)?, NetId::read_optional(input)?);
        let targets_glance = (target.is_some() && input.read_flag()?).then(|| Glance::read(tick, input)).transpose()?;
        let mut words = Vec::new();
        schema[index].decode(View::Others, None, input, &mut words, counters)?;
        Ok((Self { body, tick, glance, target, targets_glance }, Event::new(index, target, words)))
    }
}

/// A verdict, with all that a client needs to swap its prediction for the result.
pub(crate) struct Ruling {
    pub action: ActionId,
    /// Ticks from the one that it was for to the one that it ran on.
    pub late_by: u64,
    /// What it spawned, with `None` for one that the client is not sent. Or else why it was refused.
    pub outcome: Result<Vec<Option<NetId>>, String>,
}

pub(crate) fn group_start() -> BitWriter {
    let mut out = MessageKind::Group.start();
    out.write_flag(false);
    out
}

pub(crate) fn group_end(rulings: &[Ruling]) -> BitWriter {
    let mut out = MessageKind::Group.start();
    for Ruling { action, late_by, outcome } in rulings {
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

/// None at the start of a group, and at least one at its end.
pub(crate) fn read_group(input: &mut BitReader) -> Result<Vec<Ruling>, Malformed> {
    let mut rulings = Vec::new();
    while input.read_flag()? {
        if rulings.len() == MAX_PENDING_ACTIONS {
            return Err(Malformed::TooLarge("a list of verdicts"));
        }
        let action = ActionId(input.read_varint(MessageKind::COUNT_ORDER)?);
        let late_by = input.read_varint(0)?.min(u32::MAX.into());
        let outcome = if input.read_flag()? {
            let count = input.read_below(MAX_ACTION_SPAWNS + 1, 0, "the number of spawns")?;
            Ok((0..count).map(|_| NetId::read_optional(input)).collect::<Result<_, _>>()?)
        } else {
            let len = input.read_below(MAX_REFUSAL_BYTES + 1, REASON_ORDER, "the length of a reason")?;
            Err(String::from_utf8_lossy(&input.read_bytes(len)?).into_owned())
        };
        rulings.push(Ruling { action, late_by, outcome });
    }
    Ok(rulings)
}
