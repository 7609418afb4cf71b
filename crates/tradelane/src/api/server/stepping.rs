//! The server's methods for predicted bodies: stepping them, and commanding them.

use std::sync::Arc;

use crate::api::predicted::Predicted;
use crate::base::{MAX_COMMAND_LEAD, NetId, Tick};
use crate::error::{EntityError, PredictError, SendError};
use crate::messages::{InputTarget, ValueHead};
use crate::schema::{Event, RelayedInput, Role, To};
use crate::server::{Peer, Server};
use crate::sim::{Emitted, Outcome, Scene, SceneTime, Simulation, Step, StepMessage};
use crate::value::{Replicate, View};

impl Server {
    /// Runs this tick for `body` with its owner's input, rounds it to the owner's precision, and
    /// [`set`](Self::set)s it. A body that has no owner and is not [driven](Self::drive) gets the default input.
    /// If the result cannot be set, as when it would close a cycle of parents, the body goes back to what it was.
    pub fn step<T: Predicted>(&mut self, entity: NetId, body: &mut T, context: &T::Context) -> Result<(), EntityError> {
        let target = InputTarget { entity, input: self.schema.require::<T::Input>(Role::Input)? };
        let (tick, input) = (self.tick(), self.take_input::<T::Input>(target)?);
        let mut step = Step {
            others: self.scene().without(entity),
            messages: self.schedule.on(tick, entity),
            ..Step::new(tick, self.tick_rate(), context)
        };
        body.step(&input, &mut step);
        let Outcome { events, is_teleport } = step.outcome;
        self.round_and_set(entity, body)?;
        if is_teleport {
            self.world.mark_teleport(entity)?;
        }
        Ok(events.iter().try_for_each(|event| self.emit_from(entity, &**event))?)
    }

    /// Has a body's step apply `command` on the next tick: a teleport, an impulse, a change of mode. Its present owner is
    /// sent it, and applies it on that tick in every replay, so it is no correction. But the owner has predicted
    /// past that tick already, so the change is smoothed in, unless it is a teleport.
    pub fn command<M: Replicate>(&mut self, body: NetId, command: &M) -> Result<(), SendError> {
        self.command_at(body, self.tick().next(), command)
    }

    /// Like [`command`](Self::command), for a later tick. From [`unpredicted_tick`](Self::unpredicted_tick) on, the
    /// owner applies it in its first run of the tick, and nothing is replayed.
    pub fn command_at<M: Replicate>(&mut self, body: NetId, tick: Tick, command: &M) -> Result<(), SendError> {
        let index = self.schema.require::<M>(Role::Command)?;
        if !self.contains(body) {
            return Err(SendError::NoSuchTarget(body));
        }
        if !(1..=self.tick_rate().ticks_in(MAX_COMMAND_LEAD)).contains(&tick.since(self.tick())) {
            return Err(SendError::CommandTick);
        }
        self.capture(command, View::Others)?;
        let mut value = Event::new(index, Some(body), self.quantiser.words(View::Others));
        if let Some(owner) = self.owner(body) {
            self.queue_captured(ValueHead::new(index, Some(body), tick), To::Client(owner))?;
        }
        value.build(&self.schema, &|entity| self.contains(entity));
        self.schedule.add(tick, body, StepMessage { value: Arc::new(value), action: None });
        Ok(())
    }

    /// The first tick that a body's owner is unlikely to have predicted by the time that a command reaches it.
    pub fn unpredicted_tick(&self, body: NetId) -> Tick {
        let Some(peer) = self.world.owner(body).map(|slot| &self.peers[slot]) else {
            return self.tick().next();
        };
        let on_its_way = peer.worst_round_trip(self.ticker.rates).min(MAX_COMMAND_LEAD / 2);
        peer.inputs.newest().unwrap_or_default().max(self.tick()) + (self.tick_rate().ticks_in(on_its_way) + 1)
    }

    fn take_input<I: Replicate>(&mut self, target: InputTarget) -> Result<I, EntityError> {
        if !self.contains(target.entity) {
            return Err(EntityError::NoSuchEntity(target.entity));
        }
        let (clock, schema) = ((self.tick(), self.tick_rate()), &self.schema);
        let given = self.world.owner(target.entity).and_then(|slot| match &mut self.peers[slot] {
            Peer { host_inputs: Some(inputs), .. } => inputs.take(target, clock.0),
            Peer { inputs, .. } => inputs.take(target, clock, schema),
        });
        let players = schema.restore_input(given.unwrap_or(schema[target.input].default_words(View::Others)));
        let driven = self.driven_input(target)?;
        let is_players = driven.is_none();
        let input = driven.unwrap_or(players);
        if self.schema.find::<RelayedInput<I>>(Role::Component).is_some() {
            self.relay(target, &input, is_players)?;
        }
        Ok(input)
    }

    fn relay<I: Replicate>(&mut self, target: InputTarget, input: &I, is_players: bool) -> Result<(), EntityError> {
        self.capture(input, View::Others)?;
        let without_presses = |words| {
            let mut steady: I = self.schema.restore_input(words);
            steady.release_presses();
            steady
        };
        let owner = self.world.owner(target.entity).filter(|_| is_players);
        let upcoming = owner.and_then(|slot| self.peers[slot].inputs.upcoming(target));
        let relayed = RelayedInput {
            current: Some(without_presses(self.quantiser.words(View::Others))),
            upcoming: upcoming.map(|(start, words)| (start.0, without_presses(words))),
        };
        self.set(target.entity, &relayed)
    }

    fn round_and_set<T: Replicate>(&mut self, entity: NetId, value: &mut T) -> Result<(), EntityError> {
        let component = self.schema.require::<T>(Role::Component)?;
        self.before_step.keep(entity, component, &self.world);
        let outcome = self.capture(value, View::Owner).map_err(EntityError::from).and_then(|()| {
            self.schema.restore(self.quantiser.words(View::Owner), View::Owner).keeping_hidden().update(value);
            let has_two_views = self.schema[component].has_two_views;
            if has_two_views {
                self.capture(value, View::Others)?;
            }
            self.set_captured(entity, component, [if has_two_views { View::Others } else { View::Owner }, View::Owner])
        });
        // Restores the last good state. Otherwise every later step would start from the refused one, and fail too.
        if let Some(words) = outcome.is_err().then(|| self.world.written(entity, component, View::Owner)).flatten() {
            self.schema.restore(words, View::Owner).keeping_hidden().update(value);
        }
        outcome
    }

    /// Sends an emitted event to all who see the entity, including its owner, as only a client knows whether it
    /// predicted the event.
    fn emit_from(&mut self, entity: NetId, event: &dyn Emitted) -> Result<(), SendError> {
        let index = event.index(&self.schema)?;
        event.run(self.quantiser.start(View::Others, &mut self.schema))?;
        self.queue_captured(ValueHead { is_emitted: true, ..ValueHead::new(index, Some(entity), self.tick()) }, To::All)
    }

    /// Every entity as it was before this tick's steps, as players other than its owner are sent it.
    pub fn scene(&self) -> Scene<'_> {
        Scene::new(self, SceneTime::AfterTick(self.tick().earlier_by(1)))
    }
}

impl Simulation for Server {
    fn current_tick(&self) -> Tick {
        self.tick()
    }

    fn is_replay(&self) -> bool {
        false
    }

    fn input<I: Replicate + Default>(&mut self, body: NetId) -> Result<I, PredictError> {
        Ok(self.take_input(InputTarget { entity: body, input: self.schema.require::<I>(Role::Input)? })?)
    }

    fn commands<M: Replicate>(&self, entity: NetId) -> impl Iterator<Item = &M> {
        StepMessage::of(self.schedule.on(self.tick(), entity), false)
    }

    fn actions<A: Replicate>(&self, body: NetId) -> impl Iterator<Item = &A> {
        StepMessage::of(self.schedule.on(self.tick(), body), true)
    }

    fn others(&self) -> Scene<'_> {
        self.scene()
    }

    fn commit<T: Replicate>(&mut self, entity: NetId, value: &mut T) -> Result<(), PredictError> {
        Ok(self.round_and_set(entity, value)?)
    }

    fn emit<E: Replicate + Send + Sync>(&mut self, entity: NetId, event: &E) -> Result<(), PredictError> {
        self.contains(entity).then_some(()).ok_or(EntityError::NoSuchEntity(entity))?;
        Ok(self.emit_from(entity, event)?)
    }

    fn mark_teleport(&mut self, entity: NetId) {
        // A despawned entity is not drawn, so the error does not matter.
        self.world.mark_teleport(entity).ok();
    }
}
