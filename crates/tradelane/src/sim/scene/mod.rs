//! The world at one moment, as a game reads it.

#[cfg(feature = "hitboxes")]
mod hitbox;
mod left_out;
mod memory;
mod poses;
mod reach;

use smallvec::SmallVec;

#[cfg(feature = "hitboxes")]
pub use hitbox::{Hit, Hitbox, Ray, Touch, Volume};
use left_out::LeftOut;
pub(crate) use memory::SceneMemory;
pub(crate) use poses::{LocalPose, local_pose};
pub(crate) use reach::Reach;

use crate::base::{ClientSlot, NetId, Tick};
use crate::codec::TypeIndex;
use crate::messages::ViewTime;
use crate::schema::{Pose, Role, Schema};
use crate::sim::frame_time::FrameTime;
use crate::sim::interpolation_span::InterpolationSpan;
use crate::value::Replicate;

pub(crate) type Entities = SmallVec<[NetId; 64]>;

/// Which moment a scene shows.
#[derive(Clone, Copy)]
pub(crate) enum SceneTime {
    /// The state after a tick, which the next tick's steps collide with. A server has only that of its last tick.
    AfterTick(Tick),
    /// What a client draws in a frame.
    Drawn { frame: FrameTime, is_smoothed: bool },
    /// What a player had drawn, as the server rebuilds it.
    Rewound(Rewind),
}

/// A player's view of the past.
#[derive(Clone, Copy)]
pub(crate) struct Rewind {
    pub player: ClientSlot,
    pub view_time: ViewTime,
    /// An entity that was drawn at another time than the rest.
    pub target: Option<(NetId, ViewTime)>,
}

impl Rewind {
    pub fn view_time_of(&self, entity: NetId) -> ViewTime {
        self.target.filter(|&(target, _)| target == entity).map_or(self.view_time, |(_, view_time)| view_time)
    }
}

/// A server or a client, as the source of a scene's states.
pub(crate) trait SceneSource: Sync {
    fn schema(&self) -> &Schema;

    fn scene_memory(&self) -> &SceneMemory;

    /// A superset of the entities that have `component`, in the order of their ids.
    fn candidates(&self, time: &SceneTime, component: TypeIndex) -> Entities;

    /// A superset of the entities whose posed component is within `reach`, in the order of their ids.
    fn candidates_near(&self, time: &SceneTime, component: TypeIndex, _reach: Reach) -> Entities {
        self.candidates(time, component)
    }

    /// The two states that a component is between at a time.
    fn span(&self, time: &SceneTime, entity: NetId, component: TypeIndex) -> Option<InterpolationSpan<'_>>;

    fn has_entity(&self, time: &SceneTime, entity: NetId) -> bool;

    /// Where a parent that has just been despawned was in the world.
    fn lost_parent(&self, _time: &SceneTime, _entity: NetId) -> Option<Pose> {
        None
    }

    /// Adds to an entity's pose the remaining offset that smooths a change of parent.
    fn smooth_pose(&self, _entity: NetId, pose: Pose) -> Pose {
        pose
    }
}

/// The world at one moment: as a client [draws](crate::Client::drawn) it, as the server
/// [rewinds](crate::Server::rewind) it, or as a [step](crate::Step::others) collides with it.
///
/// Interpolated and predicted components are as of that moment, and all others are the newest. The default is empty.
#[derive(Clone, Copy)]
#[doc(alias("lag compensation", "snapshot interpolation"))]
pub struct Scene<'a> {
    /// `None` for the empty scene.
    source: Option<&'a dyn SceneSource>,
    time: SceneTime,
    left_out: LeftOut,
}

impl Default for Scene<'_> {
    fn default() -> Self {
        Self { source: None, time: SceneTime::AfterTick(Tick(0)), left_out: LeftOut::default() }
    }
}

impl<'a> Scene<'a> {
    pub(crate) fn new(source: &'a dyn SceneSource, time: SceneTime) -> Self {
        Self { source: Some(source), time, left_out: LeftOut::default() }
    }

    #[inline]
    fn leaves_out(&self, entity: NetId) -> bool {
        self.source.is_some_and(|source| self.left_out.contains(entity, &source.scene_memory().left_out))
    }

    /// Whether the scene smooths corrections and changes of parent.
    fn is_smoothed(&self) -> bool {
        matches!(self.time, SceneTime::Drawn { is_smoothed: true, .. })
    }

    /// The scene without one entity, such as a shooter. Calls add up.
    #[must_use]
    pub fn without(mut self, entity: NetId) -> Self {
        if let Some(source) = self.source {
            self.left_out.add(entity, &source.scene_memory().left_out);
        }
        self
    }

    /// A client's drawn scene as it would be if corrections snapped, for a debugging view.
    #[must_use]
    pub fn unsmoothed(mut self) -> Self {
        if let SceneTime::Drawn { is_smoothed, .. } = &mut self.time {
            *is_smoothed = false;
        }
        self
    }

    /// An entity's `T`, if it is in the scene and has one. Skipped fields are as in `T::default()`.
    pub fn get<T: Replicate + Default>(&self, entity: NetId) -> Option<T> {
        let mut value = T::default();
        self.get_into(entity, &mut value).then_some(value)
    }

    /// Like [`get`](Self::get), but keeps the skipped fields of `value`. Returns false, and leaves it alone, if
    /// there is no `T`.
    pub fn get_into<T: Replicate>(&self, entity: NetId, value: &mut T) -> bool {
        let Some(source) = self.source.filter(|_| !self.leaves_out(entity)) else { return false };
        let Some(component) = source.schema().find::<T>(Role::Component) else { return false };
        let Some(span) = source.span(&self.time, entity, component) else { return false };
        let is_here = |entity| source.has_entity(&self.time, entity);
        span.read((source.schema(), component), &is_here, |blended| blended.update(value));
        true
    }

    /// Every entity in the scene that has a `T`, in the order of their ids. For a type that is not interpolated,
    /// it looks at every entity, or in a rewound scene at every entity that the player sees.
    pub fn iter<T: Replicate + Default>(&self) -> impl Iterator<Item = (NetId, T)> + use<'a, T> {
        let candidates = self
            .source
            .and_then(|source| Some(source.candidates(&self.time, source.schema().find::<T>(Role::Component)?)));
        let scene = *self;
        candidates.into_iter().flatten().filter_map(move |entity| Some((entity, scene.get(entity)?)))
    }
}
