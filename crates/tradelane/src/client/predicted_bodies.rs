//! The steps of predicting a body and taking an action that need several of a client's parts at once.

use super::Session;
use super::confirmed::confirmed;
use super::prediction::{Confirmed, Track};
use crate::base::{MAX_REPLAY, NetId, Tick};
use crate::codec::TypeIndex;
use crate::error::PredictError;
use crate::messages::InputTarget;
use crate::schema::ServerControl;
use crate::sim::{BlendedValue, SceneSource, SceneTime};
use crate::value::View;

impl Session {
    pub fn is_ours(&self, entity: NetId) -> bool {
        self.replicas.get(entity).is_some_and(|shown| shown.is_owned() || entity.is_provisional())
    }

    pub fn may_step(&self, body: NetId, component: TypeIndex) -> bool {
        self.is_ours(body) && self.replicas.get(body).is_some_and(|shown| shown.latest.state.get(component).is_some())
    }

    /// Starts predicting a component, unless it is predicted already. Returns the track's index.
    pub fn start_track(&mut self, entity: NetId, component: TypeIndex) -> Result<usize, PredictError> {
        let place = match self.predictor.search(entity, component) {
            Ok(place) => return Ok(place),
            Err(place) => place,
        };
        self.schema[component].declared.check_predictable()?;
        let (tick, present) = self.timing.tick.zip(self.timing.present()).ok_or(PredictError::NoTick)?;
        let start = confirmed((entity, component), self.timing.heard, (&self.replicas, &self.inputs, &self.schema));
        let start = start.ok_or(PredictError::NotHere(entity))?;
        let spawned_after = self.actions.spawn_tick(entity).and_then(|tick| tick.checked_earlier_by(1));
        let oldest = tick.earlier_by(self.timing.rate().ticks_in(MAX_REPLAY));
        let start =
            Confirmed { tick: spawned_after.unwrap_or(start.tick).max(oldest).max(self.timing.resumed_on), ..start };

        let drawn = SceneSource::span(self, &SceneTime::Drawn { frame: present, is_smoothed: true }, entity, component);
        let drawn = drawn.filter(|drawn| drawn.view == start.view && !entity.is_provisional());
        let drawn = drawn.map(|drawn| BlendedValue::of(self.schema[component].plain_shape(drawn.view), drawn));
        self.predictor.insert(place, Track::new((entity, component), start, drawn))?;
        Ok(place)
    }

    /// Records a body's input for `tick`. A body whose input type is empty, or that the server does not know of, has
    /// none to send.
    pub fn give_input(&mut self, target: InputTarget, tick: Tick) -> Result<(), PredictError> {
        let is_owned = self.replicas.get(target.entity).is_some_and(|shown| shown.is_owned());
        let is_steered = is_owned && !self.schema[target.input].shape(View::Others).is_empty();
        if is_steered { self.inputs.record(target, tick, &self.schema) } else { Ok(()) }
    }

    pub fn tick_to_act_on(&mut self, body: NetId) -> Tick {
        let tick = self.timing.tick.unwrap_or(self.timing.heard);
        let has_moved = self.inputs.last_recorded(body) >= Some(tick)
            || self.predictor.tracks_of(body).any(|track| track.at() >= tick);
        if self.timing.is_in_tick && !has_moved { tick } else { tick.next() }
    }

    pub fn show_forecast(&mut self) {
        let overlay = std::mem::take(&mut self.actions.overlay);
        // This fails only once the connection has ended, when entities stay as they are.
        let shown = self.with_replicas(|replicas, context| {
            replicas.show_forecast(&overlay, context);
            Ok(())
        });
        shown.ok();
        self.actions.overlay = overlay;
    }

    /// Runs the pending actions again, on what the server has sent since.
    pub fn refresh_forecast(&mut self) {
        if self.actions.count() > 0 || !self.actions.overlay.is_empty() {
            self.actions.rerun((&self.schema, &self.replicas, &self.predictor));
            self.show_forecast();
        }
    }

    pub fn is_driven(&self, body: NetId, tick: Tick) -> bool {
        let shown = self.replicas.get(body).filter(|shown| shown.is_owned());
        shown
            .and_then(|shown| ServerControl::of(&shown.latest.state, &self.schema))
            .is_some_and(|control| control.covers(tick))
    }
}
