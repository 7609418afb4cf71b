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
    is_free: bool,
}

#[derive(Default)]
pub(crate) struct Echoes(Vec<Fired>);

impl Echoes {
    /// The entity's ticks after `tick` are to be run again.
    pub fn rewind(&mut self, entity: NetId, tick: Tick, rate: Hertz) {
        let replayed = self.0.iter_mut().filter(|fired| fired.entity == entity);
        replayed.for_each(|fired| fired.is_free |= tick.since(fired.tick) <= rate.ticks_in(NEAR));
    }

    /// Whether an event that is emitted on `tick` is to fire. One that a replay finds long after its time is not.
    pub fn admit(&mut self, entity: NetId, event: TypeIndex, [tick, present]: [Tick; 2], rate: Hertz) -> bool {
        let distance = |fired: &Fired| fired.tick.0.abs_diff(tick.0);
        let alike =
            self.0.iter_mut().filter(|fired| (fired.entity, fired.event, fired.is_free) == (entity, event, true));
        match alike.filter(|fired| distance(fired) <= rate.ticks_in(NEAR)).min_by_key(|fired| distance(fired)) {
            Some(echoed) => (echoed.tick, echoed.is_free) = (tick, false),
            None => {
                self.0.push(Fired { entity, event, tick, is_free: false });
                return present.since(tick) <= rate.ticks_in(NEAR);
            }
        }
        false
    }

    pub fn rename(&mut self, old: NetId, new: NetId) {
        self.0.iter_mut().filter(|fired| fired.entity == old).for_each(|fired| fired.entity = new);
    }

    pub fn forget_before(&mut self, tick: Tick) {
        self.0.retain(|fired| fired.tick >= tick);
    }
}
