//! The server as the source of a scene: before this tick's steps, or as a player saw it.

use super::Server;
use super::lag_compensation::Aabb;
use super::world::Chain;
use crate::base::{FastPath, NetId};
use crate::codec::TypeIndex;
use crate::schema::{Pose, Schema};
use crate::sim::{Entities, InterpolationSpan, Reach, Rewind, Scene, SceneMemory, SceneSource, SceneTime};
use crate::value::View;

fn in_order(mut entities: Entities) -> Entities {
    entities.sort_unstable();
    entities.dedup();
    entities
}

impl Server {
    /// The box in the world around an entity's poses before this tick's steps. `None` if it has none.
    fn box_around_poses(&self, time: &SceneTime, index: u32) -> Option<Aabb> {
        let entity = &self.world.entities[index as usize];
        let posed = self.schema.posed.iter().filter(|&&component| self.world.has_interpolated(index, component));
        let poses = posed.filter_map(|&component| self.span(time, entity.id, component)?.pose(&self.schema, component));
        // An entity is filed again when what it is now attached to moves. That does not do if a step has just changed a parent.
        let scene = Scene::new(self, *time);
        let parents_now = std::iter::successors(Some(self.world.chain(index)), |chain| chain.parent());
        let is_followed = |pose: &Pose| {
            pose.parent.0.is_none() || scene.self_and_ancestors(entity.id).eq(parents_now.clone().map(Chain::id))
        };
        let in_world = |pose: Pose| scene.in_world(&Some(pose).filter(is_followed)?);
        let position = |pose| in_world(pose).map(|pose| pose.position).filter(|position| position.is_finite());
        poses.map(|pose| position(pose).map_or(Aabb::EVERYWHERE, Aabb::around)).reduce(Aabb::with)
    }
}

impl SceneSource for Server {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn scene_memory(&self) -> &SceneMemory {
        &self.scene_memory
    }

    fn candidates(&self, time: &SceneTime, component: TypeIndex) -> Entities {
        let is_interpolated = self.schema[component].is_interpolated();
        let SceneTime::Rewound(Rewind { player, .. }) = *time else {
            return match is_interpolated {
                true => self.world.with_interpolated(component).collect(),
                false => self.world.iter().map(|entity| entity.id).collect(),
            };
        };
        let mut found = Entities::new();
        let mut add = |index| {
            let may_have_it = !is_interpolated || self.world.has_interpolated(index, component);
            found.extend(may_have_it.then(|| self.world.entities[index as usize].id));
        };
        let seen = self.peers[player].outbox.entities().chain(self.history.lately_seen_by(player));
        seen.for_each(|id| add(id.index));
        self.world.for_each_owned_by(player, &mut add);
        in_order(found)
    }

    fn candidates_near(&self, time: &SceneTime, component: TypeIndex, reach: Reach) -> Entities {
        let is_rewound = matches!(time, SceneTime::Rewound(_));
        let is_indexed = self.schema[component].declared.pose.is_some() && (!is_rewound || self.history.keeps_past());
        if !(is_indexed && FastPath::SceneIndex.is_on()) {
            return self.candidates(time, component);
        }
        let (world, mut found) = (&self.world, Entities::new());
        let has_it = |index| world.has_interpolated(index, component);
        let mut add = |index: u32| found.push(world.entities[index as usize].id);
        if let SceneTime::Rewound(Rewind { player, .. }) = *time {
            // A player's own entities are as they were last written, which may not be published yet.
            world.for_each_owned_by(player, &mut |index| {
                Some(index).filter(|&own| has_it(own)).into_iter().for_each(&mut add)
            });
            self.history.query((reach, has_it), |index| world.chain(index).owner() == Some(player), add);
        } else {
            self.before_step.positions.query((reach, has_it), (world, |index| self.box_around_poses(time, index)), add);
        }
        in_order(found)
    }

    fn span(&self, time: &SceneTime, id: NetId, component: TypeIndex) -> Option<InterpolationSpan<'_>> {
        let (entity, versions) = (self.world.get(id)?, &self.world.versions);
        let newest = |view| Some(InterpolationSpan::still(entity.written(component, view, versions)?, view));
        let SceneTime::Rewound(rewind) = time else {
            let before_step =
                self.before_step.get(id, component).map(|words| InterpolationSpan::still(words, View::Others));
            return before_step.or_else(|| newest(View::Others));
        };
        // A player predicts its own entities, and so saw them as they are.
        if self.world.owner(id) == Some(rewind.player) {
            return newest(View::Owner);
        }
        let view_time = rewind.view_time_of(id);
        if !self.history.was_seen_by(id, rewind.player, view_time.at.tick(), &self.world) {
            return None;
        }
        match self.schema[component].is_interpolated() {
            true => self.history.rewound((entity, component), view_time, versions, (&self.schema, self.ticker.rates)),
            false => newest(View::Others),
        }
    }

    fn has_entity(&self, time: &SceneTime, id: NetId) -> bool {
        let SceneTime::Rewound(rewind) = time else { return self.world.contains(id) };
        self.world.owner(id) == Some(rewind.player)
            || self.history.was_seen_by(id, rewind.player, rewind.view_time_of(id).at.tick(), &self.world)
    }

    fn lost_parent(&self, time: &SceneTime, id: NetId) -> Option<Pose> {
        self.before_step.lost_parent(id).filter(|_| !matches!(time, SceneTime::Rewound(_)))
    }
}
