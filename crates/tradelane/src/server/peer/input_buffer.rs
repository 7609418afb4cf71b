//! The server's store of one client's inputs, which gives each body one input per tick.

use std::collections::VecDeque;
use std::time::Duration;

use smallvec::SmallVec;

use crate::base::{Hertz, MAX_DRIVEN_BODIES, MAX_INPUT_LEAD, NetId, Tick, prefetch};
use crate::codec::{BitReader, Malformed};
use crate::link::PacketNumber;
use crate::messages::{InputTarget, Recipient, read_run};
use crate::schema::Schema;
use crate::server::delta_cache::Round;
use crate::sim::{presses, stands_in};
use crate::value::View;

/// A body with no input for this long is no longer being predicted.
const IDLE_AFTER: Duration = Duration::from_secs(1);

/// An input. Most are small enough to lie in their queue, which spares a wait for memory.
type Words = SmallVec<[i64; 10]>;

struct Queue {
    target: InputTarget,
    /// Sorted by tick.
    waiting: VecDeque<(Tick, Words)>,
    last_used: Option<(Tick, Words)>,
    /// The last tick that took an input from this queue.
    used_on: Tick,
    /// The newest tick that an input came for, or arrived on.
    active_until: Tick,
}

/// The allocations of large inputs that are done with.
#[derive(Default)]
struct Spares(Vec<Words>);

impl Spares {
    #[inline]
    fn push(&mut self, words: Words) {
        self.0.extend(words.spilled().then_some(words));
    }

    #[inline]
    fn copy_of(&mut self, words: &[i64]) -> Words {
        let mut copy = self.0.pop().unwrap_or_default();
        copy.clear();
        copy.extend_from_slice(words);
        copy
    }
}

/// One client's inputs that wait for their ticks, in a queue for each body and input type.
#[derive(Default)]
pub(crate) struct InputBuffer {
    queues: SmallVec<[Queue; 1]>,
    spare: Spares,
    /// The newest packet that had inputs.
    newest_packet: PacketNumber,
    /// Inputs that were used on their own tick.
    pub on_time: u64,
    /// Inputs for another's entity, for too many bodies, or too far ahead. Repeats count again.
    pub ignored: u64,
}

impl InputBuffer {
    #[inline]
    pub fn prefetch(&self) {
        self.queues.iter().for_each(|queue| prefetch::ends(&queue.waiting));
    }

    /// Reads runs to the end of `input`, and returns the newest tick in them. The round's tick is the last that was run.
    pub fn read(
        &mut self,
        Round { tick: now, tick_rate, schema }: Round,
        (input, scratch): (&mut BitReader, &mut [Vec<i64>; 3]),
        sender: &mut Recipient,
        owns: impl Fn(NetId) -> bool,
    ) -> Result<Option<Tick>, Malformed> {
        let mut newest = None;
        self.queues.retain(|queue| {
            owns(queue.target.entity) && now.since(queue.active_until) <= tick_rate.ticks_in(IDLE_AFTER)
        });
        let furthest = now + tick_rate.ticks_in(MAX_INPUT_LEAD);
        for _ in 0..MAX_DRIVEN_BODIES {
            if input.at_padding() {
                break;
            }
            read_run(now, schema, input, sender, scratch, |target, tick, words| {
                let is_taken =
                    owns(target.entity) && tick <= furthest && self.add(target, (now, tick_rate), tick, words);
                newest = newest.max(Some(tick));
                self.ignored += u64::from(!is_taken);
            })?;
        }
        if input.at_padding() { Ok(newest) } else { Err(Malformed::TooLarge("the list of bodies")) }
    }

    /// A packet's inputs go up to `newest`. If earlier packets went further, the client has set its clock back, as after a stall
    /// of the server, and will give those ticks other inputs.
    pub fn on_packet(&mut self, number: PacketNumber, newest: Tick) {
        if number > self.newest_packet {
            self.newest_packet = number;
            for Queue { waiting, .. } in &mut self.queues {
                while let Some((_, words)) = waiting.pop_back_if(|(tick, _)| *tick > newest) {
                    self.spare.push(words);
                }
            }
        }
    }

    /// The first input for a tick stands. Returns false if there is no room for the body.
    fn add(&mut self, target: InputTarget, (now, tick_rate): (Tick, Hertz), tick: Tick, words: &[i64]) -> bool {
        let place = self.queues.iter().position(|queue| queue.target == target).unwrap_or(self.queues.len());
        if place == self.queues.len() && place < MAX_DRIVEN_BODIES {
            self.queues.push(Queue {
                target,
                waiting: VecDeque::new(),
                last_used: None,
                used_on: now,
                active_until: now,
            });
        }
        let Some(queue) = self.queues.get_mut(place) else { return false };
        queue.active_until = queue.active_until.max(now).max(tick);
        // Inputs pile up for a body that the game does not step.
        let is_of_use = |given_for| stands_in(given_for, now.next(), tick_rate);
        while let Some((_, unused)) = queue.waiting.pop_front_if(|(given_for, _)| !is_of_use(*given_for)) {
            self.spare.push(unused);
        }
        // A slightly late input is a better substitute than repeating the last, and its presses still count.
        if is_of_use(tick)
            && queue.last_used.as_ref().is_none_or(|(used, _)| tick > *used)
            && let Err(place) = queue.waiting.binary_search_by_key(&tick, |(given_for, _)| *given_for)
        {
            queue.waiting.insert(place, (tick, self.spare.copy_of(words)));
        }
        true
    }

    /// The input to step with, or `None` for the default.
    pub fn take(&mut self, target: InputTarget, (tick, tick_rate): (Tick, Hertz), schema: &Schema) -> Option<&[i64]> {
        let queue = self.queues.iter_mut().find(|queue| queue.target == target)?;
        let (shape, mut is_unused) = (schema[target.input].shape(View::Others), false);
        while let Some((given_for, mut words)) = queue.waiting.pop_front_if(|(given_for, _)| *given_for <= tick) {
            self.on_time += u64::from(given_for == tick);
            if let Some((earlier, passed)) = queue.last_used.take() {
                if is_unused && stands_in(earlier, tick, tick_rate) {
                    presses::carry_over(shape, &passed, &mut words);
                }
                self.spare.push(passed);
            }
            (queue.last_used, is_unused) = (Some((given_for, words)), true);
        }
        let (given_for, words) = queue.last_used.as_mut()?;
        if std::mem::replace(&mut queue.used_on, tick) != tick && !is_unused {
            presses::release(shape, words);
        }
        stands_in(*given_for, tick, tick_rate).then_some(words.as_slice())
    }

    /// The newest waiting input and the tick that it starts on, unless it only repeats the one in use.
    pub fn upcoming(&self, target: InputTarget) -> Option<(Tick, &[i64])> {
        let queue = self.queues.iter().find(|queue| queue.target == target)?;
        let (_, newest) = queue.waiting.back()?;
        let inputs = queue.last_used.iter().chain(&queue.waiting);
        let (start, _) = inputs.rev().take_while(|(_, words)| words == newest).last()?;
        queue.last_used.as_ref().is_none_or(|(used, _)| used < start).then_some((*start, newest.as_slice()))
    }

    /// The newest tick that an input has come for.
    pub fn newest(&self) -> Option<Tick> {
        self.queues.iter().map(|queue| queue.active_until).max()
    }

    /// The entities that the client is predicting.
    pub fn predicted_bodies(&self, now: Tick, tick_rate: Hertz) -> impl Iterator<Item = NetId> {
        let active =
            self.queues.iter().filter(move |queue| now.since(queue.active_until) <= tick_rate.ticks_in(IDLE_AFTER));
        active.map(|queue| queue.target.entity)
    }
}
