//! A bounding box of each posed entity's recent positions, so that a rewind can skip the entities that were nowhere near.

use glam::DVec3;

use super::loose_grid::{Aabb, LooseGrid};
use crate::base::{Hertz, MAX_CHAIN, MAX_EXTRAPOLATION, Tick};
use crate::schema::{AttachedTo, Pose};
use crate::sim::Reach;

/// The frame of reference of a box's positions.
#[derive(Clone, Copy, PartialEq)]
enum Axes {
    /// There are no positions.
    Any,
    Of(AttachedTo),
    Several,
}

/// A box around positions, and how far outside it interpolation and extrapolation can lead.
#[derive(Clone, Copy)]
struct Bounds {
    axes: Axes,
    least: DVec3,
    most: DVec3,
    slack_m: f64,
}

impl Bounds {
    const NOWHERE: Self = Self { axes: Axes::Any, least: DVec3::INFINITY, most: DVec3::NEG_INFINITY, slack_m: 0.0 };

    /// The box in the world, which is all of it unless the positions are the world's.
    #[inline]
    fn in_world(self) -> Option<Aabb> {
        match self.axes {
            Axes::Any => None,
            Axes::Of(AttachedTo(None)) => Some(Aabb { least: self.least, most: self.most }.grown(self.slack_m)),
            _ => Some(Aabb::EVERYWHERE),
        }
    }

    #[inline]
    fn with(self, other: Self) -> Self {
        Self {
            axes: match (self.axes, other.axes) {
                (Axes::Any, axes) | (axes, Axes::Any) => axes,
                (own, others) => {
                    if own == others {
                        own
                    } else {
                        Axes::Several
                    }
                }
            },
            least: self.least.min(other.least),
            most: self.most.max(other.most),
            slack_m: self.slack_m.max(other.slack_m),
        }
    }
}

#[derive(Clone, Copy)]
struct BoundsHistory {
    /// Covers every state that is still kept, and some older ones.
    whole: Bounds,
    /// Covers the states since a tick, and the one before. It replaces `whole` once all earlier states have expired.
    recent: (Tick, Bounds),
    newest: (Tick, Bounds),
}

impl BoundsHistory {
    const NONE: Self =
        Self { whole: Bounds::NOWHERE, recent: (Tick(0), Bounds::NOWHERE), newest: (Tick(0), Bounds::NOWHERE) };
}

pub(super) struct RecentBounds {
    /// By entity index.
    histories: Vec<BoundsHistory>,
    /// Has each entity's `whole` box.
    grid: LooseGrid,
    /// For how long a state is kept after it is replaced.
    past_ticks: u64,
    /// The longest that a state's velocity is followed for.
    blend_s: f64,
    /// The most times that a pose with no velocity repeats its last movement.
    extrapolated_steps: f64,
}

impl RecentBounds {
    pub fn new(past_ticks: u64, rate: Hertz) -> Self {
        Self {
            histories: Vec::new(),
            grid: LooseGrid::default(),
            past_ticks,
            blend_s: rate.time_of(Tick(past_ticks)).max(MAX_EXTRAPOLATION).as_secs_f64(),
            extrapolated_steps: (rate.ticks_in(MAX_EXTRAPOLATION) + 1) as f64,
        }
    }

    /// Must be called for each published state whose poses have changed.
    #[inline]
    pub fn add(&mut self, index: u32, poses: impl Iterator<Item = Pose>, tick: Tick) {
        let Self { histories, grid, past_ticks, blend_s, extrapolated_steps } = self;
        if histories.len() <= index as usize {
            histories.resize(index as usize + 1, BoundsHistory::NONE);
        }
        let (history, past_ticks) = (&mut histories[index as usize], *past_ticks);
        let before = history.newest.1;
        let reach_of = |Pose { position, velocity, parent, .. }: Pose| {
            // A pose with no velocity is extrapolated from its last movement.
            let step_m = if before.least.is_finite() { position.distance(before.least) } else { 0.0 };
            let slack_m = (velocity.length() * *blend_s).max(step_m * *extrapolated_steps);
            Bounds { axes: Axes::Of(parent), least: position, most: position, slack_m }
        };
        let reach = poses.map(reach_of).fold(Bounds::NOWHERE, Bounds::with);
        if tick.since(history.recent.0) > past_ticks {
            let is_idle = tick.since(history.newest.0) > past_ticks;
            (history.whole, history.recent) = (if is_idle { before } else { history.recent.1 }, (tick, before));
        }
        (history.whole, history.recent.1, history.newest) =
            (history.whole.with(reach), history.recent.1.with(reach), (tick, reach));
        grid.set(index, history.whole.in_world());
    }

    pub fn forget(&mut self, index: u32) {
        self.histories.get_mut(index as usize).into_iter().for_each(|history| *history = BoundsHistory::NONE);
        self.grid.set(index, None);
    }

    /// Calls `each` for every wanted entity that may have been within `reach` on a tick since `oldest`. The bounds rule nothing
    /// out for an entity that is attached to one which `is_unrewound`.
    pub fn query(
        &self,
        (reach, is_wanted): (Reach, impl Fn(u32) -> bool),
        oldest: Tick,
        is_unrewound: impl Fn(u32) -> bool,
        mut each: impl FnMut(u32),
    ) {
        self.grid.query(Aabb::of(reach), |index| {
            if is_wanted(index) && self.may_have_been_within(index, reach, oldest, &is_unrewound) {
                each(index);
            }
        });
    }

    #[inline]
    fn may_have_been_within(
        &self,
        mut index: u32,
        mut reach: Reach,
        oldest: Tick,
        is_unrewound: impl Fn(u32) -> bool,
    ) -> bool {
        for _ in 0..MAX_CHAIN {
            let Some(history) = self.histories.get(index as usize) else { break };
            let bounds = if history.newest.0 < oldest { history.newest.1 } else { history.whole };
            let Axes::Of(AttachedTo(Some(parent))) = bounds.axes else {
                return bounds.in_world().is_some_and(|in_world| in_world.may_meet(reach, Aabb::of(reach)));
            };
            if is_unrewound(parent.index) {
                break;
            }
            // The wider radius holds for any rotation of the parent.
            reach.within_m += bounds.least.abs().max(bounds.most.abs()).length() + 2.0 * bounds.slack_m;
            index = parent.index;
        }
        true
    }
}
