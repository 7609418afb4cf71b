//! The server as the source of a scene: before this tick's steps, or as a player saw it.

use glam::DVec3;

use super::Server;
use crate::base::NetId;
use crate::codec::TypeIndex;
use crate::schema::{Pose, Schema};
use crate::sim::{Entities, InterpolationSpan, LeftOutArena, Rewind, SceneSource, SceneTime};
use crate::value::View;

impl SceneSource for Server {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn left_out_arena(&self) -> &LeftOutArena {
        &self.left_out
    }

    fn candidates(&self, component: TypeIndex) -> Entities {
        match self.schema[component].is_interpolated() {
            true => self.world.with_interpolated(component).collect(),
            false => self.world.iter().map(|entity| entity.id).collect(),
        }
    }

    fn candidates_near(&self, time: &SceneTime, component: TypeIndex, centre: DVec3, within_m: f64) -> Entities {
        let near = (centre, within_m);
        if self.schema[component].declared.pose.is_none() {
            return self.candidates(component);
        }
        if let SceneTime::Rewound(Rewind { player, .. }) = *time {
            // A player's own entities are as they were last written, which may not be published yet.
            let is_own = |id| self.world.owner(id) == Some(player);
            let candidates = self.world.with_interpolated(component);
            return candidates.filter(|&id| self.history.may_have_been_near(id, near, is_own)).collect();
        }
        // An attached entity has no position here, as its own is relative to its parent.
        let id_and_position = |id| {
            let pose = self.span(time, id, component)?.pose(&self.schema, component)?;
            Some((id, pose.parent.0.is_none().then_some(pose.position)))
        };
        self.before_step
            .positions
            .find(component, near, || self.world.with_interpolated(component).filter_map(id_and_position))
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
