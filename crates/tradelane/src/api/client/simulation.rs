//! The client's methods for a game that runs its own predicted ticks, and its own replays.

use crate::base::{NetId, Tick};
use crate::client::{Client, Session};
use crate::error::PredictError;
use crate::messages::InputTarget;
use crate::schema::Role;
use crate::sim::{Scene, Simulation, StepMessage};
use crate::value::Replicate;

impl Client {
    /// Adds a component of any entity that is here to what the game predicts by its own [`Simulation`]. The next
    /// replay brings it from the server's state up to the present.
    ///
    /// Call it on every frame, before [`next_replay`](Self::next_replay). It does nothing if the component is tracked
    /// already, and tracking ends with a pause, a long stall or a change of owner.
    ///
    /// A body that is not the player's, like a crate, should be [interpolated](crate::Protocol::interpolated) and sent
    /// at the full rate. Its replay starts from what others than an owner are sent, so give it one fine `step`, and no
    /// `owner_step` or `to = owner` fields.
    pub fn track<T: Replicate>(&mut self, entity: NetId) -> Result<(), PredictError> {
        let component = self.session.schema.require::<T>(Role::Component)?;
        if self.session.schema[component].declared.flags.is_ordered {
            return Err(PredictError::Ordered(T::name()));
        }
        match self.session.start_track(entity, component) {
            Ok(_) | Err(PredictError::NoTick) => Ok(()),
            Err(cause) => Err(cause),
        }
    }

    /// Stops predicting a component, which is then drawn as any other. Returns whether it was predicted.
    pub fn untrack<T: Replicate>(&mut self, entity: NetId) -> bool {
        let (present, Session { schema, predictor, interpolator, .. }) =
            (self.session.timing.present(), &mut self.session);
        let place = schema.find::<T>(Role::Component).and_then(|component| predictor.search(entity, component).ok());
        let Some((track, present)) = place.map(|place| predictor.tracks.remove(place)).zip(present) else {
            return false;
        };
        interpolator.take_over(&track, present, schema);
        interpolator.smooth_handovers(schema);
        true
    }

    /// If anything [tracked](Self::track) needs correcting, puts all of it back to an earlier tick, and then starts
    /// each tick since. Run them all before [`next_tick`](Self::next_tick). There is at most one replay for each
    /// [`receive`](Self::receive), and none during a tick.
    pub fn next_replay(&mut self) -> Option<Tick> {
        let session = &mut self.session;
        let (last, present) = (session.timing.tick.filter(|_| session.timing.may_replay)?, session.timing.present()?);
        let tick = session.predictor.next_replay(last, present, &session.schema);
        session.timing.may_replay = tick.is_some();
        session.timing.has_replayed |= tick.is_some();
        tick
    }
}

impl Simulation for Client {
    fn current_tick(&self) -> Tick {
        self.tick().unwrap_or_default()
    }

    fn is_replay(&self) -> bool {
        self.session.predictor.replaying.is_some()
    }

    fn input<I: Replicate + Default>(&mut self, body: NetId) -> Result<I, PredictError> {
        let target = InputTarget { entity: body, input: self.session.schema.require::<I>(Role::Input)? };
        let tick = self.tick().ok_or(PredictError::NoTick)?;
        if !self.is_replay() {
            self.session.give_input(target, tick)?;
        }
        Ok(self.session.recall_input(target, tick))
    }

    fn commands<M: Replicate>(&self, entity: NetId) -> impl Iterator<Item = &M> {
        StepMessage::of(self.session.predictor.schedule.on(self.current_tick(), entity), false)
    }

    fn actions<A: Replicate>(&self, body: NetId) -> impl Iterator<Item = &A> {
        StepMessage::of(self.session.predictor.schedule.on(self.current_tick(), body), true)
    }

    fn others(&self) -> Scene<'_> {
        self.session.scene_after(self.current_tick().earlier_by(1))
    }

    fn commit<T: Replicate>(&mut self, entity: NetId, value: &mut T) -> Result<(), PredictError> {
        let tick = self.tick().ok_or(PredictError::NoTick)?;
        let Session { schema, predictor, adjustments, .. } = &mut self.session;
        let place = predictor.search(entity, schema.require::<T>(Role::Component)?).ok();
        let track = place.map(|place| &mut predictor.tracks[place]).filter(|track| !track.is_stepped);
        let track = track.ok_or(PredictError::NotTracked(entity))?;
        track.carry_to(tick.earlier_by(1), &mut predictor.words);
        schema.capture(&mut predictor.words, track.view).counting(adjustments).run(value)?;
        track.write(tick, &predictor.words);
        schema.restore(track.state_after(tick), track.view).keeping_hidden().update(value);
        Ok(())
    }

    fn emit<E: Replicate + Send + Sync>(&mut self, entity: NetId, event: &E) -> Result<(), PredictError> {
        let tick = self.tick().ok_or(PredictError::NoTick)?;
        if self.session.is_ours(entity) { self.session.emit(entity, tick, event) } else { Ok(()) }
    }

    fn mark_teleport(&mut self, entity: NetId) {
        self.session.predictor.tracks_of(entity).for_each(|track| track.mark_teleport());
    }
}
