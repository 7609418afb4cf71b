//! A client's entities at one moment: as drawn, or as of a predicted tick.

use crate::attach::Pose;
use crate::history::LeftOutArena;
use crate::history::{Entities, Playback, Stage, Stretch};
use crate::ids::NetId;
use crate::link::Rates;
use crate::predict::{Predictor, Present};
use crate::replicate::Mirror;
use crate::schema::{Schema, TypeIndex};
use crate::time::Tick;

#[derive(Clone, Copy)]
pub(super) enum When {
    Drawn(Present),
    After(Tick),
}

#[derive(Clone, Copy)]
pub(crate) struct ClientStage<'a> {
    pub(super) schema: &'a Schema,
    pub(super) mirror: &'a Mirror,
    pub(super) playback: &'a Playback,
    pub(super) predictor: &'a Predictor,
    pub(super) rates: Rates,
    pub(super) when: When,
    pub left_out: &'a LeftOutArena,
    pub is_smoothed: bool,
}

impl Stage for ClientStage<'_> {
    fn schema(&self) -> &Schema {
        self.schema
    }

    fn candidates(&self, component: TypeIndex) -> Entities {
        let mut entities: Entities = self.playback.bearers(component).chain(self.mirror.locals()).collect();
        if !self.schema[component].is_interpolated() {
            entities.extend(self.playback.entities());
            entities.extend(self.mirror.iter().filter(|(_, shown)| shown.get(component).is_some()).map(|(id, _)| id));
        }
        entities.sort_unstable();
        entities.dedup();
        entities
    }

    fn stretch(&self, entity: NetId, component: TypeIndex) -> Option<Stretch<'_>> {
        let Self { schema, mirror, playback, predictor, rates, when, is_smoothed, .. } = *self;
        let shown = mirror.get(entity);
        let is_played = schema[component].is_interpolated() && shown.is_none_or(|shown| !shown.is_local);
        let newest = || shown?.get(component).map(|(words, view)| Stretch::still(words, view));
        let smooth = |drawn| if is_smoothed { drawn } else { Stretch { offset: None, ..drawn } };
        match (predictor.track(entity, component).filter(|_| shown.is_some()), when) {
            (Some(track), When::After(tick)) => Some(Stretch::still(track.state_after(tick), track.view)),
            (Some(track), When::Drawn(present)) => Some(smooth(track.drawn(present))),
            (None, When::After(tick)) if is_played => playback.posed(entity, component, tick, rates),
            (None, When::After(_)) => newest(),
            _ if playback.is_still_to_appear(entity) && !predictor.predicts(entity) => None,
            _ if is_played => playback.drawn(entity, component).map(smooth),
            _ => newest().or_else(|| playback.remains(entity, component)),
        }
    }

    fn contains(&self, entity: NetId) -> bool {
        self.mirror.get(entity).is_some() || self.playback.has_left(entity)
    }

    fn is_smoothed(&self) -> bool {
        self.is_smoothed && matches!(self.when, When::Drawn(_))
    }

    fn smooth(&self, entity: NetId, pose: Pose) -> Pose {
        if Stage::is_smoothed(self) { self.playback.seams.smooth(entity, pose) } else { pose }
    }
}
