//! The client's methods for inputs, and for bodies that step by themselves.

use crate::api::predicted::Predicted;
use crate::base::{NetId, Tick};
use crate::client::{Client, PredictionStats, Session, Timing};
use crate::codec::TypeIndex;
use crate::error::PredictError;
use crate::messages::InputTarget;
use crate::schema::{Event, RelayedInput, Role, ServersInput};
use crate::sim::{Emitted, Entities};
use crate::value::{Replicate, ValueError, View};

impl Client {
    /// Says what the player asks of a body that it owns, for every tick until this is called again. Call it once
    /// a frame, or within each tick. A `press` that is true here is true for exactly one tick, whether this frame has
    /// none or several.
    pub fn set_input<I: Replicate + Default>(&mut self, body: NetId, input: &I) -> Result<(), PredictError> {
        let is_owned = self.owns(body);
        let Session { schema, inputs, predictor, adjustments, .. } = &mut self.session;
        let target = InputTarget { entity: body, input: schema.require::<I>(Role::Input)? };
        is_owned.then_some(()).ok_or(PredictError::NotOwned(body))?;
        schema.capture(&mut predictor.words, View::Others).counting(adjustments).run(input)?;
        if schema[target.input].shape(View::Others).is_empty() {
            return Ok(());
        }
        inputs.set_pending(target, &mut predictor.words, schema)
    }

    /// Like [`set_input`](Self::set_input), for a game that keeps its input from frame to frame: it then sets the
    /// `press` fields of `input` back to false, and changes nothing else.
    pub fn take_input<I: Replicate + Default>(&mut self, body: NetId, input: &mut I) -> Result<(), PredictError> {
        self.set_input(body, input).map(|()| input.release_presses())
    }

    /// Steps a body that is this client's, or that its action has spawned, through this tick with its
    /// [input](Self::set_input), and queues that for the server. If the server has disagreed about an earlier tick,
    /// the body is first corrected and replayed, which happens at most once a frame.
    #[doc(alias("rollback", "resimulate"))]
    pub fn predict<T: Predicted>(&mut self, body: NetId, context: &T::Context) -> Result<(), PredictError> {
        let session = &mut self.session;
        let (tick, present) = session.timing.tick.zip(session.timing.present()).ok_or(PredictError::NoTick)?;
        let (component, input) = session.indices::<T>()?;
        if !session.may_step(body, component) {
            return Err(PredictError::NotOwned(body));
        }
        let place = session.start_track(body, component)?;
        let track = &session.predictor.tracks[place];
        if track.stepped_on == Some(tick) || session.predictor.replaying.is_some() {
            return Err(PredictError::NoTick);
        }
        let target = InputTarget { entity: body, input };
        session.give_input(target, tick)?;
        session.roll_back_and_step::<T>(place, target, (tick, present), context)
    }

    /// [Predicts](Self::predict) every entity with a `T` that is this client's or that its actions have spawned,
    /// such as its projectiles.
    pub fn predict_all<T: Predicted>(&mut self, context: &T::Context) -> Result<(), PredictError> {
        let (session, (component, _)) = (&self.session, self.session.indices::<T>()?);
        let candidates = session.replicas.owned().map(|(entity, _)| entity).chain(session.replicas.locals());
        let mut bodies: Entities = candidates.filter(|&body| session.may_step(body, component)).collect();
        bodies.sort_unstable();
        // A body that fails must not keep the rest from being stepped.
        bodies.into_iter().map(|body| self.predict::<T>(body, context)).reduce(Result::and).unwrap_or(Ok(()))
    }

    /// A predicted or [tracked](Self::track) component after the last tick that it was stepped through, or within a
    /// replay, as of that. It is exact, where [`drawn`](Self::drawn) is smooth.
    pub fn predicted<T: Replicate + Default>(&self, entity: NetId) -> Option<T> {
        let mut value = T::default();
        self.predicted_into(entity, &mut value).then_some(value)
    }

    /// Like [`predicted`](Self::predicted), but keeps the skipped fields of `value`. Returns false, and leaves it
    /// alone, if the component is not predicted.
    pub fn predicted_into<T: Replicate>(&self, entity: NetId, value: &mut T) -> bool {
        let (Session { schema, predictor, .. }, is_here) = (&self.session, |entity| self.contains(entity));
        let track = schema.find::<T>(Role::Component).and_then(|component| predictor.track(entity, component));
        let Some(track) = track else { return false };
        let words = track.state_after(predictor.replaying.unwrap_or(track.at()));
        schema.restore(words, track.view).resolving(&is_here).update(value);
        true
    }

    /// Whether the server [drives](crate::Server::drive) a body of this client's on the tick being predicted, so that
    /// the player's inputs are set aside.
    pub fn is_driven(&self, body: NetId) -> bool {
        self.session.is_driven(body, self.tick().unwrap_or(self.session.timing.heard))
    }

    /// Corrections, how many inputs were on time, and the delays that the link calls for.
    pub fn prediction(&self) -> PredictionStats {
        let Session { predictor, inputs, timing: Timing { clock, .. }, .. } = &self.session;
        let delays = clock.as_ref().map(|clock| (clock.input_earliness(), clock.view_delay()));
        let (input_lead, view_delay) = delays.unwrap_or_default();
        PredictionStats {
            corrections: predictor.corrections,
            replays: predictor.replays,
            inputs_due: inputs.inputs_due,
            inputs_on_time: inputs.inputs_on_time,
            input_lead,
            view_delay,
        }
    }
}

impl Session {
    fn indices<T: Predicted>(&self) -> Result<(TypeIndex, TypeIndex), PredictError> {
        Ok((self.schema.require::<T>(Role::Component)?, self.schema.require::<T::Input>(Role::Input)?))
    }

    fn servers_input<I: Replicate>(&self, body: NetId, tick: Tick) -> Option<I> {
        self.is_driven(body, tick).then_some(())?;
        let (words, view) = self.replicas.get(body)?.get(self.schema.find::<ServersInput<I>>(Role::Component)?)?;
        self.schema.restore(words, view).finite_only().build::<ServersInput<I>>().0
    }

    fn relayed_input<I: Replicate>(&self, body: NetId, tick: Tick) -> Option<I> {
        let (words, view) = self.replicas.get(body)?.get(self.schema.find::<RelayedInput<I>>(Role::Component)?)?;
        self.schema.restore(words, view).finite_only().build::<RelayedInput<I>>().on(tick)
    }

    pub(super) fn recall_input<I: Replicate>(&mut self, target: InputTarget, tick: Tick) -> I {
        if let Some(input) = self.servers_input(target.entity, tick).or_else(|| self.relayed_input(target.entity, tick))
        {
            return input;
        }
        self.inputs.input_for(target, (tick, self.timing.rate()), &self.schema, &mut self.predictor.words);
        self.schema.restore_input(&self.predictor.words)
    }

    pub(in crate::api) fn emit(&mut self, entity: NetId, tick: Tick, event: &dyn Emitted) -> Result<(), PredictError> {
        let (index, rate) = (event.index(&self.schema)?, self.timing.rate());
        match event.run(self.schema.capture(&mut self.predictor.words, View::Others)) {
            // This client lacks the asset name. The server's copy of the event brings the name, and fires instead.
            Err(ValueError::UnknownAsset(_)) => return Ok(()),
            outcome => outcome?,
        }
        let event = Event::new(index, Some(entity), self.predictor.words.as_slice()).emitted_on(Some(tick));
        // A driven body's events come only from the server, as the client cannot foresee the server's presses.
        if !self.is_driven(entity, tick)
            && let Some(event) = self.predictor.fired.on_predicted(event, (&self.schema, rate))
        {
            self.interpolator.deliver(event, &mut self.notices);
        }
        Ok(())
    }
}
