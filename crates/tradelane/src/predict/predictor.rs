//! All of a client's predicted bodies, and sending their inputs.

use super::Predicted;
use super::body::{Body, Rules};
use super::inputs::{Target, max_input_words, write_run};
use crate::ids::NetId;
use crate::limits::{MAX_INPUT_BYTES, MAX_PREDICTED_BODIES};
use crate::link::{Counters, Fate, PacketLog, PacketNumber};
use crate::replicate::Mirror;
use crate::schema::{Cost, Role, Schema, Unregistered};
use crate::time::{Hertz, Tick};
use crate::value::{Adjustments, ValueError, View};
use crate::wire::{BitWriter, Elapsed};

/// One input and its run's header always fit, and four such runs leave room for the ordered lane.
const MAX_RUN_BITS: usize = (MAX_INPUT_BYTES + 32) * 8;

/// Why a body was not predicted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PredictError {
    /// No tick is being run, or this body was already stepped in it.
    #[error("call `predict` once per body for each tick that `Client::next_tick` returns")]
    NoTick,
    /// The entity is not here, is another's, or lacks the component.
    #[error("this client does not own an entity {0} with that component")]
    NotOwned(NetId),
    /// The client is at [`MAX_PREDICTED_BODIES`].
    #[error("a client predicts at most {MAX_PREDICTED_BODIES} bodies at once")]
    TooManyBodies,
    /// The input is beyond [`MAX_INPUT_BYTES`].
    #[error("an input is at most {MAX_INPUT_BYTES} bytes: send large things as events")]
    InputTooLarge,
    /// The type is not registered as predicted.
    #[error(transparent)]
    Unregistered(#[from] Unregistered),
    /// The input cannot be sent, or the state after the step could not be.
    #[error(transparent)]
    Value(#[from] ValueError),
}

/// How well a client's prediction is going.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PredictionStats {
    /// Times that the server's state differed from the prediction, and inputs were replayed.
    pub corrections: u64,
    /// Inputs whose tick had passed at the server's last report, which comes twice a second.
    pub inputs_due: u64,
    /// Those of them that the server used on their own tick.
    pub inputs_on_time: u64,
}

/// What predicting needs from the rest of the client.
#[derive(Clone, Copy)]
pub(crate) struct Situation<'a> {
    pub schema: &'a Schema,
    pub mirror: &'a Mirror,
    pub tick_rate: Hertz,
    /// The tick being run.
    pub tick: Tick,
    /// The newest tick that the server is known to have run.
    pub heard: Tick,
}

#[derive(Default)]
pub(crate) struct Predictor {
    bodies: Vec<Body>,
    /// The newest input of each run sent.
    in_flight: PacketLog<(Target, Tick)>,
    inputs_given: u64,
    pub stats: PredictionStats,
    words: Vec<i64>,
    run: BitWriter,
    costs: Vec<Cost>,
    /// The runs for the packet being written, and what is in them.
    runs: BitWriter,
    staged: Vec<(Target, Tick)>,
}

impl Predictor {
    pub fn state<T: Predicted>(&self, entity: NetId) -> Option<&T> {
        self.bodies.iter().filter(|body| body.target.entity == entity).find_map(Body::state)
    }

    pub fn predict<T: Predicted>(
        &mut self,
        entity: NetId,
        input: &T::Input,
        context: &T::Context,
        adjustments: &mut Adjustments,
        Situation { schema, mirror, tick_rate, tick, heard }: Situation,
    ) -> Result<(), PredictError> {
        let target = Target { entity, input: schema.require::<T>(Role::Input)? };
        let component = schema.require::<T>(Role::Component)?;
        let shown = mirror.get(entity).filter(|shown| shown.is_owned());
        let confirmed = shown.and_then(|shown| Some((shown.as_of, shown.latest.snapshot.get(component)?)));
        let (confirmed_at, confirmed) = confirmed.ok_or(PredictError::NotOwned(entity))?;
        schema.capture(&mut self.words, View::Others).counting(adjustments).run(input)?;
        self.check_input_size(target, schema)?;

        let place = self.bodies.iter().position(|body| body.target == target).unwrap_or(self.bodies.len());
        if place == MAX_PREDICTED_BODIES {
            return Err(PredictError::TooManyBodies);
        }
        match self.bodies.get(place) {
            Some(body) if body.was_given(tick) => return Err(PredictError::NoTick),
            Some(_) => {}
            // A resting body's last record may be old, but it is still true.
            None => self.bodies.push(Body::new::<T>(target, confirmed, confirmed_at.max(heard), schema)),
        }
        let (body, rules) = (&mut self.bodies[place], Rules::<T> { schema, tick_rate, context });
        self.stats.corrections += u64::from(body.reconcile(confirmed_at, confirmed, &rules));
        self.inputs_given += 1;
        Ok(body.advance(tick, &self.words, &rules)?)
    }

    fn check_input_size(&mut self, target: Target, schema: &Schema) -> Result<(), PredictError> {
        let (registered, default) = (&schema[target.input], schema[target.input].default_words(View::Others));
        self.run.clear();
        self.costs.clear();
        registered.encode(
            View::Others,
            Some((default, Elapsed::default())),
            &self.words,
            &mut self.run,
            &mut self.costs,
        );
        let fits = self.run.len_bits() <= MAX_INPUT_BYTES * 8 && self.words.len() <= max_input_words(default);
        if fits { Ok(()) } else { Err(PredictError::InputTooLarge) }
    }

    /// Forgets bodies that are no longer this client's, or that the server's state has overtaken.
    pub fn drop_finished(&mut self, mirror: &Mirror, heard: Tick) {
        self.bodies
            .retain(|body| body.at >= heard && mirror.get(body.target.entity).is_some_and(|shown| shown.is_owned()));
    }

    /// The server had used this many inputs on time by `tick`, which is the newest heard.
    pub fn on_report(&mut self, tick: Tick, on_time: u64) {
        let not_due: u64 = self.bodies.iter().map(|body| body.count_given_after(tick)).sum();
        self.stats.inputs_due = self.inputs_given - not_due;
        self.stats.inputs_on_time = on_time.min(self.stats.inputs_due);
    }

    /// Encodes the inputs that the server may still lack and use, and returns their size in bits.
    pub fn stage(&mut self, server_tick: Tick, schema: &Schema, counters: &mut Counters) -> usize {
        self.runs.clear();
        self.staged.clear();
        for body in &self.bodies {
            let mut frames = body.given_after(body.acked.max(server_tick));
            while let Some(first) = frames.clone().next() {
                self.run.clear();
                self.costs.clear();
                let inputs = frames.clone().map(|frame| frame.input.as_slice());
                write_run(body.target, first.tick, inputs, schema, &mut self.run, &mut self.costs);
                let bits = self.run.len_bits();
                if bits <= MAX_RUN_BITS {
                    self.runs.append(self.run.finish(), bits);
                    self.staged.push((body.target, body.at));
                    counters.add_costs(&self.costs);
                    break;
                }
                // The older inputs have been sent before.
                frames.nth(frames.len() / 4);
            }
        }
        self.runs.len_bits()
    }

    pub fn write_staged(&mut self, packet: PacketNumber, out: &mut BitWriter) {
        let bits = self.runs.len_bits();
        out.append(self.runs.finish(), bits);
        self.runs.clear();
        self.staged.drain(..).for_each(|newest| self.in_flight.push(packet, newest));
    }

    pub fn on_fate(&mut self, packet: PacketNumber, fate: Fate) {
        if fate == Fate::Overdue {
            return;
        }
        self.in_flight.remove(packet, |(target, newest)| {
            for body in self.bodies.iter_mut().filter(|body| body.target == target && fate == Fate::Acked) {
                body.acked = body.acked.max(newest);
            }
        });
    }
}
