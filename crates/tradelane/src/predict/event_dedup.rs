//! Keeping a predicted event from firing twice.
//!
//! A correction can move a footstep by a few ticks, even into the future. So a replay frees the events that have
//! fired lately, and one of the same type that is emitted near a free one is taken for it.

use std::time::Duration;

use crate::ids::NetId;
use crate::schema::TypeIndex;
use crate::time::{Hertz, Tick};

const NEAR: Duration = Duration::from_millis(200);

struct Fired {
    entity: NetId,
    event: TypeIndex,
    tick: Tick,
    /// While it is free, the last tick whose event can be taken for it.
    free_until: Option<Tick>,
}

#[derive(Default)]
pub(crate) struct Echoes(Vec<Fired>);

impl Echoes {
    const EVER: Tick = Tick(u64::MAX);

    /// The entity's ticks after `start` are to be run again, up to `end`.
    pub fn rewind(&mut self, entity: NetId, [start, end]: [Tick; 2]) {
        for fired in self.0.iter_mut().filter(|fired| fired.entity == entity) {
            // An earlier one has most likely happened as it was heard, so it must not swallow what comes next.
            fired.free_until = fired.free_until.max(Some(if fired.tick > start { Self::EVER } else { end }));
        }
    }

    /// Whether an event that is emitted on `tick` is to fire.
    pub fn admit(&mut self, entity: NetId, event: TypeIndex, tick: Tick, rate: Hertz) -> bool {
        let distance = |fired: &Fired| fired.tick.0.abs_diff(tick.0);
        let alike = self.0.iter_mut().filter(|fired| (fired.entity, fired.event) == (entity, event));
        let near = alike.filter(|fired| fired.free_until >= Some(tick) && distance(fired) <= rate.ticks_in(NEAR));
        let echoed = near.min_by_key(|fired| (fired.free_until != Some(Self::EVER), distance(fired)));
        let is_new = echoed.map(|echoed| (echoed.tick, echoed.free_until) = (tick, None)).is_none();
        self.0.extend(is_new.then_some(Fired { entity, event, tick, free_until: None }));
        is_new
    }

    pub fn rename(&mut self, old: NetId, new: NetId) {
        self.0.iter_mut().filter(|fired| fired.entity == old).for_each(|fired| fired.entity = new);
    }

    pub fn forget_before(&mut self, tick: Tick) {
        self.0.retain(|fired| fired.tick >= tick);
    }
}
