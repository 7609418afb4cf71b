//! One predicted component on a client: its recent states, and how they compare with the server's.

use std::any::Any;
use std::collections::VecDeque;
use std::time::Duration;

use crate::base::{NetId, Tick};
use crate::codec::TypeIndex;
use crate::schema::Schema;
use crate::sim::{BlendedValue, Cause, CorrectionOffset, FrameTime, InterpolationSpan, PredictionError};
use crate::value::View;

/// The most replays that remove a resting body's small error. One is usually enough, but it may start from another
/// entity's wrong state. The limit is for a noisy step, which never settles.
const MAX_SETTLINGS: u8 = 4;
/// A server-driven body's corrections fade this many times more slowly. The server's inputs bring a small error with
/// every packet, and a player who is not steering feels no lag.
const DRIVEN_SLOWING: u32 = 3;

/// The server's state after a tick.
#[derive(Clone, Copy)]
pub(crate) struct Confirmed<'a> {
    pub tick: Tick,
    pub words: &'a [i64],
    pub view: View,
    /// `None` for an entity that an action has spawned, and the server has not yet.
    pub teleports: Option<u8>,
    /// Whether the server gives the body its inputs, or is about to.
    pub is_driven: bool,
    /// A digest of the inputs of another player's body.
    pub relayed_inputs: u64,
}

#[derive(Default)]
struct Frame {
    words: Vec<i64>,
    is_teleport: bool,
}

/// One component's prediction history. `first <= at <= newest()`, and `at` is below `newest()` only during a replay.
pub(crate) struct Track {
    pub entity: NetId,
    pub component: TypeIndex,
    pub view: View,
    /// Whether `Predicted::step` moves the component, so that `Client::predict` replays it. Otherwise the game does.
    pub is_stepped: bool,
    pub stepped_on: Option<Tick>,
    /// The `T` that is stepped, which keeps its skipped fields and its allocations.
    pub value: Option<Box<dyn Any + Send + Sync>>,
    /// The states after consecutive ticks from `first`. There is always one.
    frames: VecDeque<Frame>,
    spare: Vec<Frame>,
    first: Tick,
    at: Tick,
    /// The newest state from the server, which replaces a replay's own result for that tick.
    confirmed: (Tick, Vec<i64>),
    teleports: Option<u8>,
    is_driven: bool,
    relayed_inputs: u64,
    pub needs_replay: bool,
    /// A tick that is to be run again for the sake of its events, even if it is confirmed.
    revised: Option<Tick>,
    /// Whether the next replay's result is to show at once, without smoothing.
    snaps: bool,
    /// Counts the times that the drawn value has jumped, and wraps.
    jumps: u8,
    /// The replays for small errors since the server's state last changed, and the newest tick at the last of them.
    settlings: (u8, Tick),
    /// What was drawn before the replay, with the newest tick then, if it was predicted.
    drawn_before: Option<(Option<Tick>, BlendedValue)>,
    offset: Option<CorrectionOffset>,
}

impl Track {
    /// `drawn` is how the entity looked until now.
    pub fn new((entity, component): (NetId, TypeIndex), start: Confirmed, drawn: Option<BlendedValue>) -> Self {
        Self {
            entity,
            component,
            view: start.view,
            is_stepped: false,
            stepped_on: None,
            value: None,
            frames: [Frame { words: start.words.into(), is_teleport: false }].into(),
            spare: Vec::new(),
            first: start.tick,
            at: start.tick,
            confirmed: (start.tick, start.words.into()),
            teleports: start.teleports,
            is_driven: start.is_driven,
            relayed_inputs: start.relayed_inputs,
            needs_replay: true,
            revised: None,
            snaps: false,
            jumps: 0,
            settlings: (0, start.tick),
            drawn_before: drawn.map(|blended| (None, blended)),
            offset: None,
        }
    }

    pub fn at(&self) -> Tick {
        self.at
    }

    pub fn newest(&self) -> Tick {
        self.first + (self.frames.len() as u64 - 1)
    }

    /// The tick after which a replay starts.
    pub fn replay_start(&self) -> Tick {
        let before_revised = self.revised.and_then(|tick| tick.checked_earlier_by(1));
        before_revised.map_or(self.confirmed.0, |tick| tick.min(self.confirmed.0)).max(self.first)
    }

    /// Asks for a replay from `tick`, which has turned out otherwise than predicted.
    pub fn revise(&mut self, tick: Tick) {
        if self.first < tick && tick <= self.newest() {
            (self.needs_replay, self.revised) = (true, Some(self.revised.map_or(tick, |other| other.min(tick))));
        }
    }

    fn place(&self, tick: Tick) -> usize {
        tick.since(self.first) as usize
    }

    /// The state after `tick`, or after the nearest tick that is known.
    pub fn state_after(&self, tick: Tick) -> &[i64] {
        &self.frames[self.place(tick.min(self.at))].words
    }

    /// Makes `words` the state after `tick`, which is `at` or the next.
    pub fn write(&mut self, tick: Tick, words: &[i64]) {
        if tick > self.newest() {
            self.frames.push_back(Frame { is_teleport: false, ..self.spare.pop().unwrap_or_default() });
        }
        if tick > self.first {
            let (place, (confirmed_tick, confirmed)) = (self.place(tick), &self.confirmed);
            if tick == *confirmed_tick { confirmed } else { words }.clone_into(&mut self.frames[place].words);
            self.at = tick;
        }
    }

    /// Repeats the current state for each tick up to `tick`.
    pub fn carry_to(&mut self, tick: Tick, scratch: &mut Vec<i64>) {
        while self.at < tick {
            self.state_after(self.at).clone_into(scratch);
            self.write(self.at.next(), scratch);
        }
    }

    pub fn mark_teleport(&mut self) {
        let place = self.place(self.at);
        // A teleport that a replay only repeats has been shown already.
        if !std::mem::replace(&mut self.frames[place].is_teleport, true) {
            self.jump();
        }
    }

    fn jump(&mut self) {
        (self.drawn_before, self.offset, self.jumps) = (None, None, self.jumps.wrapping_add(1));
    }

    pub fn forget_before(&mut self, tick: Tick) {
        let count = self.place(tick.min(self.at));
        self.spare.extend(self.frames.drain(..count));
        self.first = self.first + count as u64;
    }

    /// Compares a server state, which must not be after the newest tick, with the prediction. Returns the error if it
    /// counts as a new correction.
    pub(super) fn compare(&mut self, confirmed: Confirmed, schema: &Schema) -> Option<PredictionError> {
        if confirmed.tick <= self.confirmed.0 || confirmed.tick < self.first {
            return None;
        }
        let is_at_rest = confirmed.words == self.confirmed.1;
        self.settlings.0 *= u8::from(is_at_rest);
        (self.confirmed.0, self.is_driven) = (confirmed.tick, confirmed.is_driven);
        confirmed.words.clone_into(&mut self.confirmed.1);
        let teleports = std::mem::replace(&mut self.teleports, confirmed.teleports);
        let has_new_inputs =
            std::mem::replace(&mut self.relayed_inputs, confirmed.relayed_inputs) != self.relayed_inputs;

        let (registered, predicted) = (&schema[self.component], self.state_after(confirmed.tick));
        let tuning = registered.declared.tuning();
        let shape = registered.plain_shape(self.view);
        let difference = PredictionError::between(shape, [predicted, confirmed.words], &tuning);
        // A player can foresee neither the server's inputs nor a change of parent, so those do not count as corrections.
        let is_excused = confirmed.is_driven || shape.parent(predicted) != shape.parent(confirmed.words);
        if difference.wrong_field.is_none() {
            // An error within the thresholds would otherwise stay for as long as the body rests.
            let ((count, replayed_to), is_different) = (self.settlings, predicted != confirmed.words);
            if is_at_rest && is_different && count < MAX_SETTLINGS && confirmed.tick >= replayed_to {
                (self.needs_replay, self.settlings) = (true, (count + 1, self.newest()));
            }
            self.needs_replay |= registered.declared.replays_any_error && is_different;
            // The inputs for the ticks since may have changed.
            self.needs_replay |= confirmed.is_driven || has_new_inputs;
            return None;
        }
        self.snaps |= teleports.is_some_and(|before| Some(before) != confirmed.teleports);
        (!std::mem::replace(&mut self.needs_replay, true) && !self.snaps && !is_excused).then_some(difference)
    }

    /// Goes back to the state after `tick`.
    pub fn roll_back(&mut self, tick: Tick, present: FrameTime, schema: &Schema) {
        if std::mem::take(&mut self.snaps) {
            self.jump();
        } else if self.drawn_before.is_none() && self.frames.len() > 1 {
            let drawn = BlendedValue::of(schema[self.component].plain_shape(self.view), self.drawn(present));
            self.drawn_before = Some((Some(self.newest()), drawn));
        }
        (self.at, self.needs_replay, self.revised) = (tick.clamp(self.first, self.newest()), false, None);
        if self.at == self.confirmed.0 {
            let place = self.place(self.at);
            self.frames[place].words.clone_from(&self.confirmed.1);
        }
    }

    /// Sets the correction offset, so that the drawn value goes on from where it was.
    pub fn end_replay(&mut self, present: FrameTime, schema: &Schema) {
        let Some((tick, was)) = self.drawn_before.take() else { return };
        let registered = &schema[self.component];
        let (shape, mut tuning) = (registered.plain_shape(self.view), registered.declared.tuning());
        tuning.absorb_in = tuning.absorb_in.saturating_mul(if self.is_driven { DRIVEN_SLOWING } else { 1 });
        let span = self.leading_to(tick.unwrap_or(self.at).min(self.at), present);
        let is = BlendedValue::of(shape, span);
        let left_m = self.offset.as_ref().map_or(0.0, |offset| offset.left_m(present.now));
        let (is, cause) = match tick {
            Some(_) if self.is_driven => (is, Cause::ServerInput { left_m }),
            Some(_) => (is, Cause::Correction { left_m }),
            None => (
                is.advanced(shape, self.lag(present).as_secs_f64()),
                Cause::Handover { speed_m_per_s: span.speed(shape) },
            ),
        };
        self.offset = CorrectionOffset::between(shape, [&was, &is], cause, &tuning, present.now);
    }

    /// How far the drawn value is behind this frame, while ticks are still to be run.
    pub fn lag(&self, present: FrameTime) -> Duration {
        present.moment.since(self.at.next().into(), present.rate)
    }

    /// A tick's movement is drawn during the tick that follows it.
    fn leading_to(&self, tick: Tick, present: FrameTime) -> InterpolationSpan<'_> {
        let to = &self.frames[self.place(tick)];
        let from = if to.is_teleport { to } else { &self.frames[self.place(tick).saturating_sub(1)] };
        let (ends, span_s) = ([&from.words[..], &to.words], present.rate.interval().as_secs_f64());
        let elapsed_s = present.moment.ticks_since(tick).min(1.0) * span_s;
        InterpolationSpan {
            ends,
            span_s,
            elapsed_s,
            is_predicted: true,
            teleports: self.jumps,
            ..InterpolationSpan::still(&to.words, self.view)
        }
    }

    pub fn drawn(&self, present: FrameTime) -> InterpolationSpan<'_> {
        let offset = self.offset.as_ref().and_then(|offset| Some((offset, offset.share(present.now)?)));
        InterpolationSpan { offset, ..self.leading_to(self.at, present) }
    }
}
