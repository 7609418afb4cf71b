//! A client's inputs for each body: the pending one, and those of recent ticks, which are kept for replays and sent until
//! they are acked. A *run* is one body's inputs for consecutive ticks.

use std::collections::VecDeque;
use std::time::Duration;

use crate::base::{Hertz, MAX_DRIVEN_BODIES, MAX_INPUT_BYTES, NetId, Tick};
use crate::codec::{BitWriter, Elapsed};
use crate::error::PredictError;
use crate::link::{Fate, PacketLog, PacketNumber, TrafficCounters};
use crate::messages::{InputTarget, MAX_RUN, max_input_words, write_run};
use crate::schema::{Cost, Schema};
use crate::sim::{presses, stands_in};
use crate::value::View;

/// One input and its run's header always fit, and four such runs leave room for the ordered lane.
const MAX_RUN_BITS: usize = (MAX_INPUT_BYTES + 32) * 8;
/// An input can stand in for later ticks, so it is kept a little longer than their states are.
const KEPT_LONGER: Duration = Duration::from_millis(100);

struct Stream {
    target: InputTarget,
    /// The input for the next tick.
    pending: Vec<i64>,
    /// Whether no tick has taken `pending` since it was set.
    is_fresh: bool,
    /// Sorted by tick.
    recorded: VecDeque<(Tick, Vec<i64>)>,
    /// Inputs up to this tick need not be sent again.
    acked: Tick,
}

impl Stream {
    /// The newest inputs that are for consecutive ticks after `tick`.
    fn run_after(&self, tick: Tick) -> impl ExactSizeIterator<Item = &(Tick, Vec<i64>)> + Clone {
        let newest = self.recorded.back().map_or(tick, |(newest, _)| *newest);
        let in_run = |((input_tick, _), back): &(&(Tick, _), u64)| *input_tick > tick && *input_tick + *back == newest;
        let count = self.recorded.iter().rev().zip(0..MAX_RUN as u64).take_while(in_run).count();
        self.recorded.range(self.recorded.len() - count..)
    }
}

/// The recent inputs of each body, kept for replays and sent until they are acked.
#[derive(Default)]
pub(crate) struct InputHistory {
    streams: Vec<Stream>,
    spare: Vec<Vec<i64>>,
    /// The newest input of each run sent.
    in_flight: PacketLog<(InputTarget, Tick)>,
    inputs_recorded: u64,
    pub inputs_due: u64,
    pub inputs_on_time: u64,
    scratch: BitWriter,
    costs: Vec<Cost>,
    /// The runs for the packet being written, and what is in them.
    staged_bits: BitWriter,
    staged: Vec<(InputTarget, Tick)>,
}

impl InputHistory {
    fn stream(&mut self, target: InputTarget, schema: &Schema) -> Result<&mut Stream, PredictError> {
        if let Some(place) = self.streams.iter().position(|stream| stream.target == target) {
            return Ok(&mut self.streams[place]);
        }
        if self.streams.len() == MAX_DRIVEN_BODIES {
            let idle = self.streams.iter().position(|stream| stream.recorded.is_empty() && !stream.is_fresh);
            self.streams.remove(idle.ok_or(PredictError::TooManyBodies)?);
        }
        let pending = schema[target.input].default_words(View::Others).into();
        Ok(self.streams.push_mut(Stream {
            target,
            pending,
            is_fresh: false,
            recorded: VecDeque::new(),
            acked: Tick(0),
        }))
    }

    /// Replaces the input for ticks to come, keeping the presses that none has taken.
    pub fn set_pending(
        &mut self,
        target: InputTarget,
        input: &mut Vec<i64>,
        schema: &Schema,
    ) -> Result<(), PredictError> {
        let (registered, default) = (&schema[target.input], schema[target.input].default_words(View::Others));
        // Encoded only to measure its size.
        self.scratch.clear();
        self.costs.clear();
        registered.encode(View::Others, Some((default, Elapsed::default())), input, &mut self.scratch, &mut self.costs);
        if self.scratch.len_bits() > MAX_INPUT_BYTES * 8 || input.len() > max_input_words(default) {
            return Err(PredictError::InputTooLarge);
        }
        let stream = self.stream(target, schema)?;
        if std::mem::replace(&mut stream.is_fresh, true) {
            presses::carry_over(registered.shape(View::Others), &stream.pending, input);
        }
        std::mem::swap(&mut stream.pending, input);
        Ok(())
    }

    /// Clears the pending presses, for when no ticks are running to take them.
    pub fn drop_presses(&mut self, schema: &Schema) {
        for stream in &mut self.streams {
            presses::release(schema[stream.target.input].shape(View::Others), &mut stream.pending);
        }
    }

    /// Records the pending input for `tick`, unless that tick has an input already.
    pub fn record(&mut self, target: InputTarget, tick: Tick, schema: &Schema) -> Result<(), PredictError> {
        let mut words = self.spare.pop().unwrap_or_default();
        let stream = self.stream(target, schema)?;
        if stream.recorded.back().is_some_and(|(newest, _)| *newest >= tick) {
            self.spare.push(words);
            return Ok(());
        }
        words.clone_from(&stream.pending);
        stream.recorded.push_back((tick, words));
        if std::mem::take(&mut stream.is_fresh) {
            presses::release(schema[target.input].shape(View::Others), &mut stream.pending);
        }
        self.inputs_recorded += 1;
        Ok(())
    }

    /// Fills `input` with what was given for `tick`, or else with what the server assumes.
    pub fn input_for(&self, target: InputTarget, (tick, rate): (Tick, Hertz), schema: &Schema, input: &mut Vec<i64>) {
        let given =
            self.streams.iter().find(|stream| stream.target == target).and_then(|Stream { recorded, .. }| {
                recorded.get(recorded.partition_point(|(input_tick, _)| *input_tick <= tick).checked_sub(1)?)
            });
        match given.filter(|(input_tick, _)| stands_in(*input_tick, tick, rate)) {
            Some((input_tick, words)) => {
                input.clone_from(words);
                if *input_tick != tick {
                    presses::release(schema[target.input].shape(View::Others), input);
                }
            }
            None => schema[target.input].default_words(View::Others).clone_into(input),
        }
    }

    /// The last tick for which the body was given an input, if that was lately.
    pub fn last_recorded(&self, body: NetId) -> Option<Tick> {
        let streams = self.streams.iter().filter(|stream| stream.target.entity == body);
        streams.filter_map(|stream| Some(stream.recorded.back()?.0)).max()
    }

    /// Forgets bodies that are no longer this client's. Their inputs for ticks after `heard` will never be due.
    pub fn keep_owned(&mut self, heard: Tick, owns: impl Fn(NetId) -> bool) {
        for lost in self.streams.extract_if(.., |stream| !owns(stream.target.entity)) {
            self.inputs_recorded -= lost.recorded.iter().filter(|(input_tick, _)| *input_tick > heard).count() as u64;
        }
    }

    pub fn forget_before(&mut self, tick: Tick, rate: Hertz) {
        let is_old = |(input_tick, _): &mut (Tick, _)| tick.since(*input_tick) > rate.ticks_in(KEPT_LONGER);
        for stream in &mut self.streams {
            self.spare.extend(std::iter::from_fn(|| stream.recorded.pop_front_if(is_old)).map(|(_, words)| words));
        }
    }

    /// Discards the inputs after `tick`, for when their ticks will not be run, or will be run anew.
    pub fn take_back_after(&mut self, tick: Tick) {
        for stream in &mut self.streams {
            while stream.recorded.pop_back_if(|(input_tick, _)| *input_tick > tick).is_some() {
                self.inputs_recorded -= 1;
            }
            stream.acked = stream.acked.min(tick);
        }
        self.in_flight = PacketLog::default();
    }

    /// Takes the server's report that `on_time` inputs had run on their own tick by `tick`.
    pub fn on_report(&mut self, tick: Tick, on_time: u64) {
        let given = self.streams.iter().flat_map(|stream| &stream.recorded);
        self.inputs_due = self.inputs_recorded - given.filter(|(input_tick, _)| *input_tick > tick).count() as u64;
        self.inputs_on_time = on_time.min(self.inputs_due);
    }

    /// Encodes the inputs that the server may still lack and use, and returns their size in bits.
    pub fn stage(&mut self, server_tick: Tick, schema: &Schema, counters: &mut TrafficCounters) -> usize {
        self.staged_bits.clear();
        self.staged.clear();
        for stream in &self.streams {
            let mut run = stream.run_after(stream.acked.max(server_tick));
            while let Some(&(first, _)) = run.clone().next() {
                self.scratch.clear();
                self.costs.clear();
                let inputs = run.clone().map(|(_, words)| words.as_slice());
                write_run(stream.target, first, inputs, schema, &mut self.scratch, &mut self.costs);
                let bits = self.scratch.len_bits();
                if bits <= MAX_RUN_BITS {
                    self.staged_bits.append(self.scratch.finish(), bits);
                    self.staged.push((stream.target, first + (run.len() as u64 - 1)));
                    counters.add_costs(&self.costs);
                    break;
                }
                // Too large: drop the oldest quarter, which has been sent before.
                run.nth(run.len() / 4);
            }
        }
        self.staged_bits.len_bits()
    }

    /// Returns the newest tick that it wrote an input for.
    pub fn write_staged(&mut self, packet: PacketNumber, out: &mut BitWriter) -> Option<Tick> {
        let (bits, newest) = (self.staged_bits.len_bits(), self.staged.iter().map(|&(_, tick)| tick).max());
        out.append(self.staged_bits.finish(), bits);
        self.staged_bits.clear();
        self.staged.drain(..).for_each(|entry| self.in_flight.push(packet, entry));
        newest
    }

    pub fn on_fate(&mut self, packet: PacketNumber, fate: Fate) {
        if fate == Fate::Overdue {
            return;
        }
        self.in_flight.remove(packet, |(target, newest)| {
            for stream in self.streams.iter_mut().filter(|stream| stream.target == target && fate == Fate::Acked) {
                stream.acked = stream.acked.max(newest);
            }
        });
    }
}
