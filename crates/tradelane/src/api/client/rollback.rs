//! Rolling back a body that steps by itself, and replaying it up to the present.

use crate::api::predicted::Predicted;
use crate::base::Tick;
use crate::client::Session;
use crate::error::PredictError;
use crate::messages::InputTarget;
use crate::sim::{FrameTime, Outcome, Step};
use crate::value::View;

impl Session {
    /// Steps the track at `place` through `tick`. If the server has disagreed, it first goes back to the server's state.
    pub(super) fn roll_back_and_step<T: Predicted>(
        &mut self,
        place: usize,
        target: InputTarget,
        (tick, present): (Tick, FrameTime),
        context: &T::Context,
    ) -> Result<(), PredictError> {
        let Self { schema, predictor, .. } = self;
        let track = &mut predictor.tracks[place];
        (track.is_stepped, track.stepped_on) = (true, Some(tick));
        if track.needs_replay {
            predictor.replays += u64::from(track.value.is_some());
            predictor.fired.roll_back(target.entity, [track.replay_start(), track.newest()]);
            track.roll_back(track.replay_start(), present, schema);
        }
        let mut value = track.value.take().and_then(|value| value.downcast::<T>().ok()).unwrap_or_default();
        let mut outcome = Ok(());
        while self.predictor.tracks[place].at() < tick {
            outcome = self.step(place, target, &mut *value, context).and(outcome);
        }
        let track = &mut self.predictor.tracks[place];
        track.value = Some(value);
        track.end_replay(present, &self.schema);
        outcome
    }

    /// Runs a track's next tick, and rounds the result as the server does.
    fn step<T: Predicted>(
        &mut self,
        place: usize,
        target: InputTarget,
        value: &mut T,
        context: &T::Context,
    ) -> Result<(), PredictError> {
        let last = self.predictor.tracks[place].at();
        let (tick, input) = (last.next(), self.recall_input::<T::Input>(target, last.next()));
        self.schema.restore(self.predictor.tracks[place].state_after(last), View::Owner).keeping_hidden().update(value);
        let mut step = Step {
            is_replay: Some(tick) != self.timing.tick,
            others: self.scene_after(last).without(target.entity),
            messages: self.predictor.schedule.on(tick, target.entity),
            ..Step::new(tick, self.timing.rate(), context)
        };
        value.step(&input, &mut step);
        let Outcome { events, is_teleport } = step.outcome;

        let Self { schema, predictor, adjustments, .. } = self;
        let captured = schema.capture(&mut predictor.words, View::Owner).counting(adjustments).run(value);
        let track = &mut predictor.tracks[place];
        match captured {
            Ok(()) => track.write(tick, &predictor.words),
            Err(_) => track.carry_to(tick, &mut predictor.words),
        }
        if is_teleport {
            track.mark_teleport();
        }
        events.iter().try_for_each(|event| self.emit(target.entity, tick, &**event)).and(captured.map_err(Into::into))
    }
}
