//! The world at one moment, as a game reads it.

use smallvec::SmallVec;

use super::left_out::{LeftOut, LeftOutArena};
use super::stretch::Stretch;
use crate::attach::Pose;
use crate::client::ClientStage;
use crate::ids::NetId;

use crate::replicate::ServerStage;
use crate::schema::{Role, Schema, TypeIndex};
use crate::value::Replicate;

pub(crate) type Entities = SmallVec<[NetId; 64]>;

/// Where a scene's states come from.
pub(crate) trait Stage {
    fn schema(&self) -> &Schema;
    /// In order, and with at least all that have the component.
    fn candidates(&self, component: TypeIndex) -> Entities;
    fn stretch(&self, entity: NetId, component: TypeIndex) -> Option<Stretch<'_>>;
    fn contains(&self, entity: NetId) -> bool;

    /// Likewise, of a posed component, with at least all that are within a distance of a point.
    fn candidates_near(&self, component: TypeIndex, _centre: glam::DVec3, _within_m: f64) -> Entities {
        self.candidates(component)
    }

    /// Where a parent that has just been despawned was in the world.
    fn lost_parent(&self, _entity: NetId) -> Option<Pose> {
        None
    }

    /// Whether it hides corrections and changes of parent.
    fn is_smoothed(&self) -> bool {
        false
    }

    /// An entity's pose with what is left of a change of parent.
    fn smooth(&self, _entity: NetId, pose: Pose) -> Pose {
        pose
    }
}

#[derive(Clone, Copy, Default)]
enum Source<'a> {
    #[default]
    Empty,
    Client(ClientStage<'a>),
    Server(ServerStage<'a>),
}

/// The world at one moment: as a client [draws](crate::Client::drawn) it, as the server
/// [rewinds](crate::Server::rewind) it, or as a [step](crate::Step::others) collides with it.
///
/// Interpolated and predicted components are as of that moment, and all others are the newest. The default is empty.
#[derive(Clone, Copy, Default)]
pub struct Scene<'a> {
    source: Source<'a>,
    left_out: LeftOut,
}

impl<'a> From<ClientStage<'a>> for Scene<'a> {
    fn from(stage: ClientStage<'a>) -> Self {
        Self { source: Source::Client(stage), ..Self::default() }
    }
}

impl<'a> From<ServerStage<'a>> for Scene<'a> {
    fn from(stage: ServerStage<'a>) -> Self {
        Self { source: Source::Server(stage), ..Self::default() }
    }
}

impl<'a> Scene<'a> {
    /// `None` for the empty scene.
    #[inline]
    fn left_out_arena(&self) -> Option<&'a LeftOutArena> {
        match self.source {
            Source::Empty => None,
            Source::Client(stage) => Some(stage.left_out),
            Source::Server(stage) => Some(stage.left_out),
        }
    }

    #[inline]
    pub(crate) fn leaves_out(&self, entity: NetId) -> bool {
        self.left_out_arena().is_some_and(|arena| self.left_out.contains(entity, arena))
    }

    pub(crate) fn stage(&self) -> Option<&dyn Stage> {
        match &self.source {
            Source::Empty => None,
            Source::Client(stage) => Some(stage),
            Source::Server(stage) => Some(stage),
        }
    }

    /// The scene without one entity, such as a shooter. Calls add up.
    #[must_use]
    pub fn without(mut self, entity: NetId) -> Self {
        if let Some(arena) = self.left_out_arena() {
            self.left_out.add(entity, arena);
        }
        self
    }

    /// A client's drawn scene as it would be if corrections snapped, for a debugging view.
    #[must_use]
    pub fn unsmoothed(mut self) -> Self {
        if let Source::Client(stage) = &mut self.source {
            stage.is_smoothed = false;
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
        let Some(stage) = self.stage().filter(|_| !self.leaves_out(entity)) else { return false };
        let Some(component) = stage.schema().find::<T>(Role::Component) else { return false };
        let Some(stretch) = stage.stretch(entity, component) else { return false };
        stretch.read_into(value, (stage.schema(), component), &|entity| stage.contains(entity));
        true
    }

    /// Every entity in the scene that has a `T`, in the order of their ids. For a type that is not interpolated,
    /// it looks at every entity.
    pub fn iter<T: Replicate + Default>(&self) -> impl Iterator<Item = (NetId, T)> + use<'a, T> {
        let candidates =
            self.stage().and_then(|stage| Some(stage.candidates(stage.schema().find::<T>(Role::Component)?)));
        let scene = *self;
        candidates.into_iter().flatten().filter_map(move |entity| Some((entity, scene.get(entity)?)))
    }
}
