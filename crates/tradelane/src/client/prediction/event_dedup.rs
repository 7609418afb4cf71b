//! Firing each emitted event once on a client, which can get it from a predicted tick, from a replay of that tick, and from
//! the server.
//!
//! A correction can move a footstep by a few ticks, even into the future, so copies are matched by nearness. A replay
//! marks recently fired events as *free*, and an event that it emits near a free one is a duplicate. The server's copies
//! are matched to the predicted events one to one, and a copy that is left over is one that no prediction foresaw.

use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::base::{Hertz, MAX_TIMEOUT, NetId, Tick};
use crate::codec::{Kind, TypeIndex};
use crate::schema::{Event, EventWords, Schema};
use crate::value::View;

const NEAR: Duration = Duration::from_millis(200);

/// How unlike two copies are: the discrete fields that differ, and then the ticks between them.
type Distance = (usize, u64);

/// Whether the server's copy of a fired event has arrived.
enum Confirmation {
    Awaited,
    /// The server's likeliest copy so far. A likelier one displaces it.
    Likely(Event),
    Settled,
}

struct Fired {
    event: TypeIndex,
    words: EventWords,
    tick: Tick,
    /// The tick that the event may have moved to, after a pause or a late action. Otherwise the same as `tick`.
    postponed_to: Tick,
    /// While the event is free, the last tick on which a replayed event can match it.
    free_until: Option<Tick>,
    confirmation: Confirmation,
}

impl Fired {
    /// `None` if `other` cannot be a copy of this: it is of another type or variant, or too far away.
    fn distance(&self, other: &Event, (schema, rate): (&Schema, Hertz)) -> Option<Distance> {
        let (shape, Tick(tick)) = (schema[self.event].shape(View::Others), other.emitted_on?);
        let ticks = self.tick.0.abs_diff(tick).min(self.postponed_to.0.abs_diff(tick));
        (self.event == other.index && ticks <= rate.ticks_in(NEAR)).then_some(())?;
        (!matches!(shape.kind, Kind::Enum(_)) || self.words[0] == other.words[0]).then_some(())?;
        let mut differing = 0;
        shape.each_leaf([&self.words, &other.words], &mut |leaf| {
            differing += usize::from(!leaf.is_continuous() && leaf.differs())
        });
        Some((differing, ticks))
    }

    /// The distance to a copy from the server, unless a nearer copy is matched already. A copy with other discrete
    /// values must be of the same tick.
    fn takes(&self, copy: &Event, context: (&Schema, Hertz)) -> Option<Distance> {
        self.distance(copy, context).filter(|&(differing, ticks)| differing == 0 || ticks == 0).filter(|&distance| {
            match &self.confirmation {
                Confirmation::Awaited => true,
                Confirmation::Likely(held) => self.distance(held, context).is_none_or(|held| distance < held),
                Confirmation::Settled => false,
            }
        })
    }
}

/// The events that have fired lately, by the entity that emitted them.
#[derive(Default)]
pub(crate) struct PredictedEventDedup(FxHashMap<NetId, Vec<Fired>>);

impl PredictedEventDedup {
    const EVER: Tick = Tick(u64::MAX);

    /// The entity's ticks after `start` are to be run again, up to `end`.
    pub fn roll_back(&mut self, entity: NetId, [start, end]: [Tick; 2]) {
        for fired in self.0.get_mut(&entity).into_iter().flatten() {
            // An event from before the replay most likely happened as it fired, so it must not swallow events after `end`.
            fired.free_until = fired.free_until.max(Some(if fired.postponed_to > start { Self::EVER } else { end }));
        }
    }

    /// Returns an event of a predicted or replayed tick if it is to fire.
    pub fn on_predicted(&mut self, event: Event, context: (&Schema, Hertz)) -> Option<Event> {
        let Some((entity, tick)) = event.target().zip(event.emitted_on) else { return Some(event) };
        let all = self.0.entry(entity).or_default();
        let free = all.iter_mut().filter(|fired| fired.free_until >= Some(tick));
        let near = free.filter_map(|fired| {
            Some(((fired.free_until != Some(Self::EVER), fired.distance(&event, context)?), fired))
        });
        if let Some((_, repeated)) = near.min_by_key(|&(rank, _)| rank) {
            (repeated.tick, repeated.postponed_to) = (tick, tick);
            (repeated.free_until, repeated.words) = (None, event.words);
            return None;
        }
        let (words, confirmation) = (event.words.clone(), Confirmation::Awaited);
        all.push(Fired { event: event.index, words, tick, postponed_to: tick, free_until: None, confirmation });
        Some(event)
    }

    /// Returns the server's event, or one that it displaces, if that is to fire. `present` is the last predicted tick.
    pub fn on_received(&mut self, mut event: Event, present: Tick, context: (&Schema, Hertz)) -> Option<Event> {
        loop {
            let Some((entity, tick)) = event.target().zip(event.emitted_on) else { return Some(event) };
            let all = self.0.entry(entity).or_default();
            let takers = all.iter_mut().filter_map(|fired| Some((fired.takes(&event, context)?, fired)));
            let Some((distance, fired)) = takers.min_by_key(|&(distance, _)| distance) else {
                // The event stays free, as a replay of the ticks up to the present may still emit it.
                let (words, free_until) = (event.words.clone(), Some(present.max(tick)));
                all.push(Fired {
                    event: event.index,
                    words,
                    tick,
                    postponed_to: tick,
                    free_until,
                    confirmation: Confirmation::Settled,
                });
                return Some(event);
            };
            let confirmation = if distance == (0, 0) { Confirmation::Settled } else { Confirmation::Likely(event) };
            let Confirmation::Likely(displaced) = std::mem::replace(&mut fired.confirmation, confirmation) else {
                return None;
            };
            event = displaced;
        }
    }

    /// An action has moved from one tick to a later one, and with it what its body emitted there.
    pub fn postpone_action(&mut self, body: NetId, [from, to]: [Tick; 2]) {
        let all = self.0.get_mut(&body).into_iter().flatten();
        all.filter(|fired| [fired.tick, fired.postponed_to].contains(&from)).for_each(|fired| fired.postponed_to = to);
    }

    /// The server spawns an entity `late_by` ticks after it was predicted to, so all of its events come as much later.
    pub fn postpone_spawn(&mut self, entity: NetId, late_by: u64) {
        self.0.get_mut(&entity).into_iter().flatten().for_each(|fired| fired.postponed_to = fired.tick + late_by);
    }

    /// The game was paused after `from`, so what was predicted for later ticks comes after `to`.
    pub fn postpone_for_pause(&mut self, [from, to]: [Tick; 2]) {
        for fired in self.0.values_mut().flatten().filter(|fired| fired.postponed_to > from) {
            fired.postponed_to = fired.postponed_to + to.since(from);
        }
    }

    pub fn rename(&mut self, old: NetId, new: NetId) {
        if let Some(moved) = self.0.remove(&old) {
            self.0.entry(new).or_default().extend(moved);
        }
    }

    /// No replay goes back before `oldest`, but the server's copy can be held up for as long as a connection lasts.
    pub fn forget_before(&mut self, oldest: Tick, rate: Hertz) {
        let oldest_awaited = oldest.earlier_by(rate.ticks_in(MAX_TIMEOUT));
        self.0.retain(|_, all| {
            all.retain(|fired| {
                fired.postponed_to
                    >= if let Confirmation::Settled = fired.confirmation { oldest } else { oldest_awaited }
            });
            !all.is_empty()
        });
    }
}
