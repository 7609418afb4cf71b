//! A bounding box of each posed entity's recent positions, so that a rewind can skip the entities that were nowhere near.

use glam::DVec3;

use crate::base::{Hertz, MAX_CHAIN, MAX_EXTRAPOLATION, NetId, Tick};
use crate::schema::{AttachedTo, Pose};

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

/// By entity index.
#[derive(Default)]
pub(super) struct RecentBounds(Vec<BoundsHistory>);

impl RecentBounds {
    /// Must be called for each published state. States are kept for `past_ticks` after they are replaced.
    pub fn add(&mut self, index: u32, poses: impl Iterator<Item = Pose>, (tick, rate): (Tick, Hertz), past_ticks: u64) {
        self.0.resize(self.0.len().max(index as usize + 1), BoundsHistory::NONE);
        let history = &mut self.0[index as usize];
        let (before, blend_s) = (history.newest.1, rate.time_of(Tick(past_ticks)).max(MAX_EXTRAPOLATION).as_secs_f64());
        let reach_of = |Pose { position, velocity, parent, .. }: Pose| {
            // A pose with no velocity is extrapolated from its last movement.
            let step_m = if before.least.is_finite() { position.distance(before.least) } else { 0.0 };
            let slack_m = (velocity.length() * blend_s).max(step_m * (rate.ticks_in(MAX_EXTRAPOLATION) + 1) as f64);
            Bounds { axes: Axes::Of(parent), least: position, most: position, slack_m }
        };
        let reach = poses.map(reach_of).fold(Bounds::NOWHERE, Bounds::with);
        if tick.since(history.recent.0) > past_ticks {
            let is_idle = tick.since(history.newest.0) > past_ticks;
            (history.whole, history.recent) = (if is_idle { before } else { history.recent.1 }, (tick, before));
        }
        (history.whole, history.recent.1, history.newest) =
            (history.whole.with(reach), history.recent.1.with(reach), (tick, reach));
    }

    pub fn forget(&mut self, index: u32) {
        self.0.get_mut(index as usize).into_iter().for_each(|history| *history = BoundsHistory::NONE);
    }

    /// `oldest` is the first tick whose state is still kept. The bounds rule nothing out for an entity that `is_unrewound`.
    #[inline]
    pub fn may_have_been_near(
        &self,
        mut id: NetId,
        (centre, mut within_m): (DVec3, f64),
        oldest: Tick,
        is_unrewound: impl Fn(NetId) -> bool,
    ) -> bool {
        for _ in 0..MAX_CHAIN {
            let Some(history) = self.0.get(id.index as usize).filter(|_| !is_unrewound(id)) else { break };
            let Bounds { axes, least, most, slack_m } =
                if history.newest.0 < oldest { history.newest.1 } else { history.whole };
            match axes {
                Axes::Any => return false,
                Axes::Of(AttachedTo(None)) => {
                    return (least - centre).max(centre - most).max_element() <= within_m + slack_m;
                }
                // The wider radius holds for any rotation of the parent.
                Axes::Of(AttachedTo(Some(parent))) => {
                    (id, within_m) = (parent, within_m + least.abs().max(most.abs()).length() + 2.0 * slack_m);
                }
                Axes::Several => break,
            }
        }
        true
    }
}
