//! One predicted body on a client: its recent inputs and states, and replaying them.

use std::any::Any;
use std::collections::VecDeque;

use super::inputs::{MAX_RUN, Target};
use super::{Predicted, Step, restore_input, stands_in};
use crate::limits::MAX_REPLAY;
use crate::schema::Schema;
use crate::time::{Hertz, Tick};
use crate::value::{ValueError, View};

/// What a step needs besides the body.
pub(super) struct Rules<'a, T: Predicted> {
    pub schema: &'a Schema,
    pub tick_rate: Hertz,
    pub context: &'a T::Context,
}

#[derive(Default)]
pub(super) struct Frame {
    pub tick: Tick,
    pub input: Vec<i64>,
    /// False for a tick that the client skipped, whose input is the one the server will assume.
    pub is_given: bool,
    /// The state after the tick.
    state: Vec<i64>,
}

pub(super) struct Body {
    pub target: Target,
    /// A `T`, as it is after tick `at`.
    state: Box<dyn Any + Send + Sync>,
    pub at: Tick,
    /// For consecutive ticks up to `at`, which the server has not confirmed.
    frames: VecDeque<Frame>,
    spare: Vec<Frame>,
    last_given: Option<(Tick, Vec<i64>)>,
    /// The tick of the last server state that was compared.
    compared: Tick,
    /// The server has every input up to here that is of any use to it.
    pub acked: Tick,
}

impl Body {
    pub fn new<T: Predicted>(target: Target, confirmed: &[i64], at: Tick, schema: &Schema) -> Self {
        let mut state = Box::new(T::default());
        schema.restore(confirmed, View::Owner).update(&mut *state);
        Self {
            target,
            state,
            at,
            frames: VecDeque::new(),
            spare: Vec::new(),
            last_given: None,
            compared: at,
            acked: at,
        }
    }

    pub fn state<T: Predicted>(&self) -> Option<&T> {
        self.state.downcast_ref()
    }

    pub fn was_given(&self, tick: Tick) -> bool {
        self.last_given.as_ref().is_some_and(|(given_for, _)| *given_for == tick)
    }

    /// Compares the server's state after `tick` with the prediction. Returns whether it was wrong.
    pub fn reconcile<T: Predicted>(&mut self, tick: Tick, confirmed: &[i64], rules: &Rules<T>) -> bool {
        if tick <= self.compared {
            return false;
        }
        self.compared = tick;
        let mut was_wrong = false;
        while let Some(frame) = self.frames.pop_front_if(|frame| frame.tick <= tick) {
            was_wrong = frame.tick == tick && frame.state != confirmed;
            self.spare.push(frame);
        }
        if was_wrong {
            let state = typed::<T>(&mut self.state);
            rules.schema.restore(confirmed, View::Owner).update(state);
            for frame in &mut self.frames {
                // A state that cannot be captured is left unrounded, and differs when it is compared.
                run(state, frame, true, rules).ok();
            }
        }
        was_wrong
    }

    /// Steps up to and including `tick`, for which `input` was given.
    pub fn advance<T: Predicted>(&mut self, tick: Tick, input: &[i64], rules: &Rules<T>) -> Result<(), ValueError> {
        let history = rules.tick_rate.ticks_in(MAX_REPLAY);
        if tick.since(self.at) > history {
            self.spare.extend(self.frames.drain(..));
            self.at = Tick(tick.0 - 1);
        }
        let mut outcome = Ok(());
        while self.at < tick {
            self.at = self.at.next();
            let mut frame = self.spare.pop().unwrap_or_default();
            (frame.tick, frame.is_given) = (self.at, self.at == tick);
            let assumed = match &self.last_given {
                Some((given_for, last)) if stands_in(*given_for, self.at, rules.tick_rate) => last,
                _ => rules.schema[self.target.input].default_words(View::Others),
            };
            if frame.is_given { input } else { assumed }.clone_into(&mut frame.input);
            outcome = run(typed::<T>(&mut self.state), &mut frame, false, rules);
            self.frames.push_back(frame);
        }
        let (given_for, last) = self.last_given.get_or_insert_default();
        *given_for = tick;
        input.clone_into(last);
        self.spare.extend(self.frames.drain(..self.frames.len().saturating_sub(history as usize)));
        outcome
    }

    /// The newest run of given inputs that are for ticks after `tick`.
    pub fn given_after(&self, tick: Tick) -> impl ExactSizeIterator<Item = &Frame> + Clone {
        let count =
            self.frames.iter().rev().take(MAX_RUN).take_while(|frame| frame.is_given && frame.tick > tick).count();
        self.frames.range(self.frames.len() - count..)
    }

    pub fn count_given_after(&self, tick: Tick) -> u64 {
        self.frames.iter().filter(|frame| frame.is_given && frame.tick > tick).count() as u64
    }
}

fn typed<T: Predicted>(state: &mut Box<dyn Any + Send + Sync>) -> &mut T {
    state.downcast_mut().expect("a body's target names its type")
}

/// Steps with the frame's input, rounds the result as the server does, and stores it in the frame.
fn run<T: Predicted>(state: &mut T, frame: &mut Frame, is_replay: bool, rules: &Rules<T>) -> Result<(), ValueError> {
    let input = restore_input::<T>(&frame.input, rules.schema);
    state.step(&input, &mut Step { is_replay, ..Step::new(frame.tick, rules.tick_rate, rules.context) });
    rules.schema.capture(&mut frame.state, View::Owner).run(state)?;
    rules.schema.restore(&frame.state, View::Owner).keeping_hidden().update(state);
    Ok(())
}
