//! A client as the source of a scene: as it is drawn, or as of a predicted tick.

use super::Session;
use crate::base::{NetId, Tick};
use crate::codec::TypeIndex;
use crate::schema::{Pose, Schema};
use crate::sim::{Entities, InterpolationSpan, Scene, SceneMemory, SceneSource, SceneTime};

impl Session {
    /// The world as it is to be drawn in this frame.
    pub fn drawn(&self) -> Scene<'_> {
        let drawn = |frame| Scene::new(self, SceneTime::Drawn { frame, is_smoothed: true });
        self.timing.present().map(drawn).unwrap_or_default()
    }

    /// The best guess at the world after a tick.
    pub fn scene_after(&self, tick: Tick) -> Scene<'_> {
        self.timing.rates().map(|_| Scene::new(self, SceneTime::AfterTick(tick))).unwrap_or_default()
    }
}

impl SceneSource for Session {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn scene_memory(&self) -> &SceneMemory {
        &self.scene_memory
    }

    fn candidates(&self, _: &SceneTime, component: TypeIndex) -> Entities {
        let mut entities: Entities =
            self.interpolator.with_component(component).chain(self.replicas.locals()).collect();
        if !self.schema[component].is_interpolated() {
            entities.extend(self.interpolator.entities());
            entities.extend(self.replicas.iter().filter(|(_, shown)| shown.get(component).is_some()).map(|(id, _)| id));
        }
        entities.sort_unstable();
        entities.dedup();
        entities
    }

    fn span(&self, time: &SceneTime, entity: NetId, component: TypeIndex) -> Option<InterpolationSpan<'_>> {
        let Self { replicas, interpolator, predictor, .. } = self;
        let shown = replicas.get(entity);
        let track = predictor.track(entity, component).filter(|_| shown.is_some());
        let is_interpolated = self.schema[component].is_interpolated() && shown.is_none_or(|shown| !shown.is_local);
        let newest = || shown?.get(component).map(|(words, view)| InterpolationSpan::still(words, view));
        match *time {
            SceneTime::AfterTick(tick) => match track {
                Some(track) => Some(InterpolationSpan::still(track.state_after(tick), track.view)),
                None if is_interpolated => interpolator.posed(entity, component, tick, self.timing.rates()?),
                None => newest(),
            },
            SceneTime::Drawn { frame, is_smoothed } => {
                let span = match track {
                    _ if let Some(span) = self.overrides.span(entity, component) => span,
                    Some(track) => track.drawn(frame),
                    None if interpolator.is_still_to_appear(entity) && !predictor.predicts(entity) => return None,
                    None if is_interpolated => interpolator.drawn(entity, component)?,
                    None => newest().or_else(|| interpolator.remains(entity, component))?,
                };
                Some(InterpolationSpan { offset: span.offset.filter(|_| is_smoothed), ..span })
            }
            // Only a server keeps what its players saw.
            SceneTime::Rewound(_) => None,
        }
    }

    fn has_entity(&self, _: &SceneTime, entity: NetId) -> bool {
        self.replicas.get(entity).is_some() || self.interpolator.has_left(entity)
    }

    fn smooth_pose(&self, entity: NetId, pose: Pose) -> Pose {
        self.interpolator.reparenting.smooth(entity, pose)
    }
}
