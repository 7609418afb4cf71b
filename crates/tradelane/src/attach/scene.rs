//! Finding a scene's entities in the world, through their parents.

use glam::DVec3;

use super::pose::{AttachedTo, Pose, Posed};
use super::seams::Sighting;
use crate::history::{Scene, Stretch};
use crate::ids::NetId;
use crate::limits::MAX_CHAIN;
use crate::replicate::Position;
use crate::schema::{Role, Schema, TypeIndex};

/// Reads a component that is posed.
pub(crate) type PoseFn = fn(&Schema, TypeIndex, Stretch) -> Pose;

pub(crate) fn pose_of<T: Posed>(schema: &Schema, component: TypeIndex, stretch: Stretch) -> Pose {
    let mut value = T::default();
    stretch.read_into(&mut value, (schema, component), &|_| true);
    value.pose()
}

/// `None` if the component is not posed.
pub(crate) fn local_pose(schema: &Schema, component: TypeIndex, stretch: Stretch) -> Option<Sighting> {
    let pose = schema[component].declared.pose?(schema, component, stretch);
    Some(Sighting { pose, component, is_predicted: stretch.is_predicted, teleports: stretch.teleports })
}

fn is_out_of_reach<T: Posed>(schema: &Schema, stretch: Stretch, centre: DVec3, within_m: f64) -> bool {
    let end = |side: usize| schema.restore(stretch.ends[side], stretch.view).build::<T>().pose();
    let (to, beyond_s) = (end(1), stretch.elapsed_s - stretch.span_s);
    if stretch.span_s == 0.0 || (beyond_s >= 0.0 && to.velocity != DVec3::ZERO) {
        // It is at the end of this way if its position has a rate, and otherwise somewhere along it.
        let (way, offset) = (to.velocity * beyond_s, centre - to.position);
        let along = (offset.dot(way) / way.length_squared().max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
        return to.parent == AttachedTo::NOTHING && offset.distance(way * along) > within_m;
    }
    let (from, seconds) = (end(0), stretch.span_s + beyond_s.max(0.0));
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
            pose = self.smooth_local(parent).or_else(|| self.stage()?.lost_parent(parent))?.carry(&pose);
        }
        None
    }

    /// The same place and motion, relative to another parent or to none. This is all that boarding and leaving take.
    /// `None` if a parent is not there, or if the new one rides on an entity that the scene is without.
    pub fn reattach(&self, pose: &Pose, to: AttachedTo) -> Option<Pose> {
        let in_world = self.in_world(pose)?;
        let Some(parent) = to.0 else { return Some(in_world) };
        self.carriers(parent).all(|carrier| !self.leaves_out(carrier)).then_some(())?;
        Some(self.in_world(&self.smooth_local(parent)?)?.take_aboard(parent, &in_world))
    }

    /// The entities with a `T` that are within a distance of a point, with their poses in the world, in the order of
    /// their ids. It looks at each that has one, but is several times as quick as [`iter`](Self::iter).
    pub fn near<T: Posed>(&self, centre: Position, within_m: f64) -> impl Iterator<Item = (NetId, Pose)> + use<'a, T> {
        let (scene, centre) = (*self, DVec3::from(centre.0));
        let component = self.stage().and_then(|stage| stage.schema().find::<T>(Role::Component));
        let candidates =
            self.stage().zip(component).map(|(stage, component)| stage.candidates_near(component, centre, within_m));
        candidates.into_iter().flatten().filter_map(move |entity| {
            let (stage, component) = scene.stage().zip(component).filter(|_| !scene.leaves_out(entity))?;
            let (schema, stretch) = (stage.schema(), stage.stretch(entity, component)?);
            // Blending takes most of the time, so what is far from both states is ruled out without it.
            if !stage.is_smoothed() && is_out_of_reach::<T>(schema, stretch, centre, within_m) {
                return None;
            }
            let pose = scene.in_world(&stage.smooth(entity, pose_of::<T>(schema, component, stretch)))?;
            (pose.position.distance(centre) <= within_m).then_some((entity, pose))
        })
    }

    /// The entity that carries this one and is carried by none, or else itself.
    pub(crate) fn topmost(&self, entity: NetId) -> NetId {
        self.carriers(entity).last().unwrap_or(entity)
    }

    /// The entity, and then its parents.
    fn carriers(&self, entity: NetId) -> impl Iterator<Item = NetId> {
        std::iter::successors(Some(entity), |&entity| self.local(entity)?.pose.parent.0).take(MAX_CHAIN)
    }

    /// An entity that the scene leaves out still carries others.
    pub(crate) fn local(&self, entity: NetId) -> Option<Sighting> {
        let stage = self.stage()?;
        let schema = stage.schema();
        schema.posed.iter().find_map(|&component| local_pose(schema, component, stage.stretch(entity, component)?))
    }

    fn smooth_local(&self, entity: NetId) -> Option<Pose> {
        Some(self.stage()?.smooth(entity, self.local(entity)?.pose))
    }
}
