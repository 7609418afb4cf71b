//! Finding a scene's entities in the world, through their parents.

use glam::DVec3;

use super::{Reach, Scene};
use crate::base::{MAX_CHAIN, NetId, Position};
use crate::codec::TypeIndex;
use crate::schema::{AttachedTo, Pose, Posed, Role, Schema};
use crate::sim::interpolation_span::InterpolationSpan;

/// An entity's pose as its component gives it.
#[derive(Clone, Copy)]
pub(crate) struct LocalPose {
    pub pose: Pose,
    pub component: TypeIndex,
    pub is_predicted: bool,
    pub teleports: u8,
}

/// `None` if the component is not posed.
pub(crate) fn local_pose(schema: &Schema, component: TypeIndex, span: InterpolationSpan) -> Option<LocalPose> {
    let pose = span.pose(schema, component)?;
    Some(LocalPose { pose, component, is_predicted: span.is_predicted, teleports: span.teleports })
}

/// Whether the blended position is certainly further than `within_m` from `centre`, judged without blending.
fn is_out_of_reach<T: Posed>(schema: &Schema, span: InterpolationSpan, centre: DVec3, within_m: f64) -> bool {
    let end = |side: usize| schema.restore(span.ends[side], span.view).build::<T>().pose();
    let (to, beyond_s) = (end(1), span.elapsed_s - span.span_s);
    if span.span_s == 0.0 || (beyond_s >= 0.0 && to.velocity != DVec3::ZERO) {
        // The entity is extrapolated to the end of this segment if its position has a rate, and is otherwise somewhere along it.
        let (way, offset) = (to.velocity * beyond_s, centre - to.position);
        let along = (offset.dot(way) / way.length_squared().max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
        return to.parent == AttachedTo::NOTHING && offset.distance(way * along) > within_m;
    }
    let (from, seconds) = (end(0), span.span_s + beyond_s.max(0.0));
    let slack = from.position.distance(to.position) + (from.velocity.length() + to.velocity.length()) * seconds;
    [from.parent, to.parent] == [AttachedTo::NOTHING; 2] && to.position.distance(centre) > within_m + slack
}

impl<'a> Scene<'a> {
    /// Where an entity with a [posed](crate::Protocol::posed) component is in the world, and how it moves there.
    /// `None` while it, or any parent above it, is not in the scene.
    ///
    /// Draw this rather than the component: where a client draws, it also smooths a change of parent.
    pub fn pose(&self, entity: NetId) -> Option<Pose> {
        self.in_world(&self.smooth_local(entity).filter(|_| !self.leaves_out(entity))?)
    }

    /// A pose that may be relative to a parent, as it is in the world. On the server, a parent that has
    /// [just been despawned](crate::limits::LOST_PARENT_TICKS) counts as being where it last was.
    pub fn in_world(&self, pose: &Pose) -> Option<Pose> {
        let mut pose = *pose;
        for _ in 0..MAX_CHAIN {
            let Some(parent) = pose.parent.0 else { return Some(pose) };
            pose = self.smooth_local(parent).or_else(|| self.source?.lost_parent(&self.time, parent))?.carry(&pose);
        }
        None
    }

    /// The same place and motion, relative to another parent or to none. This is all that boarding and leaving take.
    /// `None` if a parent is not in the scene, or if the new parent or any above it was left out with [`without`](Self::without).
    pub fn reattach(&self, pose: &Pose, to: AttachedTo) -> Option<Pose> {
        let in_world = self.in_world(pose)?;
        let Some(parent) = to.0 else { return Some(in_world) };
        self.self_and_ancestors(parent).all(|ancestor| !self.leaves_out(ancestor)).then_some(())?;
        Some(self.in_world(&self.smooth_local(parent)?)?.take_aboard(parent, &in_world))
    }

    /// The entities with a `T` that are within a distance of a point, with their poses in the world, in the order of
    /// their ids. A server finds them by a spatial index. A client looks at each that it has, but is several times as quick as
    /// with [`iter`](Self::iter).
    pub fn near<T: Posed>(&self, centre: Position, within_m: f64) -> impl Iterator<Item = (NetId, Pose)> + use<'a, T> {
        let (scene, centre) = (*self, DVec3::from(centre.0));
        let component = self.source.and_then(|source| source.schema().find::<T>(Role::Component));
        let candidates = self
            .source
            .zip(component)
            .map(|(source, component)| source.candidates_near(&self.time, component, Reach::around(centre, within_m)));
        candidates.into_iter().flatten().filter_map(move |entity| {
            let (source, component) = scene.source.zip(component).filter(|_| !scene.leaves_out(entity))?;
            let (schema, span) = (source.schema(), source.span(&scene.time, entity, component)?);
            // Blending takes most of the time, so what is far from both states is ruled out without it.
            if !scene.is_smoothed() && is_out_of_reach::<T>(schema, span, centre, within_m) {
                return None;
            }
            let pose = scene.in_world(&scene.smooth(entity, span.pose(schema, component)?))?;
            (pose.position.distance(centre) <= within_m).then_some((entity, pose))
        })
    }

    /// The root of the entity's chain of parents, which is the entity itself if it has no parent.
    pub(crate) fn topmost(&self, entity: NetId) -> NetId {
        self.self_and_ancestors(entity).last().unwrap_or(entity)
    }

    /// The entity, and then its parents.
    pub(crate) fn self_and_ancestors(&self, entity: NetId) -> impl Iterator<Item = NetId> {
        std::iter::successors(Some(entity), |&entity| self.local(entity)?.pose.parent.0).take(MAX_CHAIN)
    }

    /// The entity's pose relative to its parent. This ignores `without`, as a left-out entity can still be a parent.
    pub(crate) fn local(&self, entity: NetId) -> Option<LocalPose> {
        let source = self.source?;
        let schema = source.schema();
        schema
            .posed
            .iter()
            .find_map(|&component| local_pose(schema, component, source.span(&self.time, entity, component)?))
    }

    fn smooth_local(&self, entity: NetId) -> Option<Pose> {
        Some(self.smooth(entity, self.local(entity)?.pose))
    }

    fn smooth(&self, entity: NetId, pose: Pose) -> Pose {
        self.source.filter(|_| self.is_smoothed()).map_or(pose, |source| source.smooth_pose(entity, pose))
    }
}
