//! The server's store of one client's inputs, which gives each body one input per tick.

use std::collections::VecDeque;
use std::time::Duration;

use super::inputs::{Target, read_run};
use super::stands_in;
use crate::ids::NetId;
use crate::limits::{MAX_INPUT_LEAD, MAX_PREDICTED_BODIES};
use crate::link::Counters;
use crate::schema::{Schema, TypeIndex};
use crate::time::{Hertz, Tick};
use crate::wire::{BitReader, Malformed};

/// A body with no input for this long is no longer being predicted.
const IDLE_AFTER: Duration = Duration::from_secs(1);

struct Queue {
    target: Target,
    /// Sorted by tick.
    waiting: VecDeque<(Tick, Vec<i64>)>,
    last_used: Option<(Tick, Vec<i64>)>,
    /// The newest tick that an input came for, or arrived on.
    active_until: Tick,
}

#[derive(Default)]
pub(crate) struct InputQueues {
    queues: Vec<Queue>,
    spare: Vec<Vec<i64>>,
    scratch: [Vec<i64>; 2],
    /// Inputs that were used on their own tick.
    pub on_time: u64,
    /// Inputs for another's entity, for too many bodies, or too far ahead. Repeats count again.
    pub ignored: u64,
}

impl InputQueues {
    /// Reads runs to the end of `input`. `now` is the last tick run.
    pub fn read(
        &mut self,
        (now, tick_rate): (Tick, Hertz),
        schema: &Schema,
        input: &mut BitReader,
        counters: &mut Counters,
        owns: impl Fn(NetId) -> bool,
    ) -> Result<(), Malformed> {
        self.queues.retain(|queue| {
            owns(queue.target.entity) && now.since(queue.active_until) <= tick_rate.ticks_in(IDLE_AFTER)
        });
        let (furthest, mut scratch) = (now + tick_rate.ticks_in(MAX_INPUT_LEAD), std::mem::take(&mut self.scratch));
        for _ in 0..MAX_PREDICTED_BODIES {
            if input.at_padding() {
                break;
            }
            read_run(now, schema, input, counters, &mut scratch, |target, tick, words| {
                let is_taken = owns(target.entity) && tick <= furthest && self.add(target, now, tick, words);
                self.ignored += u64::from(!is_taken);
            })?;
        }
        self.scratch = scratch;
        if input.at_padding() { Ok(()) } else { Err(Malformed::TooLarge("the list of bodies")) }
    }

    /// The first input for a tick stands. Returns false if there is no room for the body.
    fn add(&mut self, target: Target, now: Tick, tick: Tick, words: &[i64]) -> bool {
        let place = self.queues.iter().position(|queue| queue.target == target).unwrap_or(self.queues.len());
        if place == self.queues.len() && place < MAX_PREDICTED_BODIES {
            self.queues.push(Queue { target, waiting: VecDeque::new(), last_used: None, active_until: now });
        }
        let Some(queue) = self.queues.get_mut(place) else { return false };
        queue.active_until = queue.active_until.max(now).max(tick);
        // Inputs pile up for a body that the game does not step.
        while let Some((_, unused)) = queue.waiting.pop_front_if(|(given_for, _)| *given_for < now) {
            self.spare.push(unused);
        }
        if tick > now
            && let Err(place) = queue.waiting.binary_search_by_key(&tick, |(given_for, _)| *given_for)
        {
            let mut stored = self.spare.pop().unwrap_or_default();
            words.clone_into(&mut stored);
            queue.waiting.insert(place, (tick, stored));
        }
        true
    }

    /// The input to step with, or `None` for the default.
    pub fn take(&mut self, entity: NetId, input: TypeIndex, tick: Tick, tick_rate: Hertz) -> Option<&[i64]> {
        let queue = self.queues.iter_mut().find(|queue| queue.target == Target { entity, input })?;
        while let Some(due) = queue.waiting.pop_front_if(|(given_for, _)| *given_for <= tick) {
            self.on_time += u64::from(due.0 == tick);
            self.spare.extend(queue.last_used.replace(due).map(|(_, words)| words));
        }
        let (given_for, words) = queue.last_used.as_ref()?;
        stands_in(*given_for, tick, tick_rate).then_some(words)
    }

    /// The entities that the client is predicting.
    pub fn driven(&self, now: Tick, tick_rate: Hertz) -> impl Iterator<Item = NetId> {
        let active =
            self.queues.iter().filter(move |queue| now.since(queue.active_until) <= tick_rate.ticks_in(IDLE_AFTER));
        active.map(|queue| queue.target.entity)
    }
}
