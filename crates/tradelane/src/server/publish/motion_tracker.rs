//! Keeping each interpolated entity's [`MotionState`], which tells clients whether silence means rest.

use crate::base::{BitSet, FastPath, Tick};
use crate::messages::Scratch;
use crate::schema::MotionState;
use crate::server::interest::TickContext;
use crate::server::lag_compensation::PublishedChange;
use crate::server::world::{Repeats, World};
use crate::value::View;

#[derive(Default)]
pub(super) struct MotionTracker {
    /// The entities that moved in the last round, whose watchers must be told if they stop.
    pub moving: BitSet,
    pub last_send: Tick,
    /// The entities published since the last send, in a version that most of their watchers will never get.
    published_early: BitSet,
    /// The entities in `published_early` that had moved by then.
    moved_early: BitSet,
    /// By entity index, the motion state that the entity has.
    states: Vec<MotionState>,
    words: Scratch,
}

impl MotionTracker {
    /// Runs just before an entity is published: at a send, or `is_early` between two. Returns what the rewind history needs.
    #[inline]
    pub fn update(&mut self, index: u32, is_early: bool, context: &mut TickContext) -> PublishedChange {
        let (World { entities, versions, .. }, round) = (&mut *context.world, context.round);
        let (entity, schema) = (&mut entities[index as usize], round.schema);
        let component = schema.motion.expect("it is registered with every interpolated type");
        let (published, new) = (entity.last_published(), entity.latest(View::Others, versions));
        // A new component counts as moving, as a client that predicts it must not assume that it rests.
        let has_moved = match entity.known_change(versions).filter(|_| FastPath::PublishKnownChange.is_on()) {
            Some(changed) => schema[changed].is_interpolated(),
            None => new.components().filter(|(one, _)| schema[*one].is_interpolated()).any(|(one, now)| {
                let was = published.and_then(|old| versions[old].state.get(one));
                was.is_none_or(|was| schema[one].is_update(View::Others, [was, now], &mut self.words))
            }),
        };

        if self.states.len() <= index as usize {
            self.states.resize(index as usize + 1, MotionState::default());
        }
        let (old, was_published_early) = (self.states[index as usize], self.published_early.contains(index));
        // Only a send empties `moving`, as only a whole interval between sends shows that something rests.
        let is_moving = has_moved || self.moving.contains(index) || self.moved_early.contains(index);
        if is_early {
            self.published_early.insert(index);
            if has_moved {
                self.moved_early.insert(index);
            }
        }
        if is_moving {
            self.moving.insert(index);
        }
        let motion = MotionState {
            is_moving,
            rested_until: if is_moving && !old.is_moving { self.last_send.0 as u16 } else { old.rested_until },
            teleports: old.teleports.wrapping_add(std::mem::take(&mut entity.has_teleported).into()),
        };
        if motion != old {
            self.states[index as usize] = motion;
            if !is_moving {
                entity.repeats = Repeats::Due;
            }
            let words = &mut self.words[0];
            schema.capture(words, View::Others).run(&motion).expect("a motion state is three small numbers");
            for &view in entity.distinct_views() {
                entity.draft(view, round.tick, versions).set(component, words);
            }
        }
        let replaced = published.filter(|_| !was_published_early).map(|version| (version, old));
        PublishedChange { index, replaced, has_moved }
    }

    pub fn forget(&mut self, index: u32) {
        self.moving.remove(index);
        self.states.get_mut(index as usize).into_iter().for_each(|state| *state = MotionState::default());
    }

    pub fn end_send(&mut self, tick: Tick) {
        self.last_send = tick;
        self.published_early.take_all(drop);
        self.moved_early.take_all(drop);
    }
}
