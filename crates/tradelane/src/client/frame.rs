//! Bringing the clocks, the predictions and the drawn world up to date in each frame.

use super::Session;
use super::confirmed::confirmed;

impl Session {
    pub fn close_tick(&mut self) {
        self.timing.is_in_tick = false;
        if let Some((tick, present)) =
            self.timing.tick.filter(|_| !self.predictor.tracks.is_empty()).zip(self.timing.present())
        {
            self.predictor.close_tick(tick, present, &self.schema);
        }
    }

    /// Brings the clocks, the predictions and the drawn world up to date with what has been received.
    pub fn advance(&mut self) {
        let Self { timing, replicas, predictor, inputs, interpolator, schema, notices, .. } = self;
        let Some(clock) = &mut timing.clock else { return };
        clock.advance(timing.now, &self.connection.link, timing.is_playing);
        let Some(frame) = timing.present().filter(|_| self.connection.has_joined()) else { return };
        let (due, heard, rate, mut ended) = (frame.moment.tick(), timing.heard, frame.rate, Vec::new());
        timing.is_playing = true;

        if timing.must_restart(due) {
            timing.tick.take().inspect(|_| inputs.take_back_after(heard));
            ended.append(&mut predictor.tracks);
        }
        if timing.tick.is_none() {
            inputs.drop_presses(schema);
        }
        if !timing.calendar.is_paused {
            let tick = timing.catch_up(due);
            let (quiet, sources) = (interpolator.quiet_until(), (&*replicas, &*inputs, &*schema));
            let overtaken = predictor.compare(
                |track| confirmed((track.entity, track.component), quiet, sources),
                heard,
                schema,
                notices,
            );
            ended.extend(overtaken);
            let oldest = predictor.forget_old(heard, tick, rate);
            inputs.forget_before(oldest, rate);
            inputs.keep_owned(heard, |entity| replicas.get(entity).is_some_and(|shown| shown.is_owned()));
        }
        let clock = timing.clock.as_ref().expect("a frame's time comes from the clock");
        interpolator.advance(frame.now, (clock, schema), |entity| predictor.predicts(entity), notices);
        for track in &ended {
            interpolator.take_over(track, frame, schema);
        }
        interpolator.smooth_handovers(schema);
        self.smooth_reparenting();
    }

    /// Notes the drawn pose of each entity that may change its parent, and smooths any such change since the last frame.
    pub fn smooth_reparenting(&mut self) {
        let tracked = self.predictor.tracks.iter().map(|track| (track.entity, track.component));
        let ahead = tracked.chain(self.overrides.0.keys().copied());
        for (entity, _) in ahead.filter(|&(_, component)| self.schema[component].can_attach()) {
            self.interpolator.reparenting.watch(entity, None, self.timing.now);
        }
        // A second pass, as a child may have been visited before its parent.
        for _ in 0..2 {
            let mut has_changed = false;
            for entity in self.interpolator.reparenting.watched() {
                let frame = self.interpolator.reparenting.frame_of(entity, self.timing.now, self.drawn(), &self.schema);
                has_changed |= self.interpolator.reparenting.set_frame(entity, frame);
            }
            if !has_changed {
                break;
            }
        }
    }
}
