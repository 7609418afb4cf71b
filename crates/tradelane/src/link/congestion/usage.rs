//! How much of its allowance a sender uses, and how much of that is delivered.

use std::f64::consts::LN_2;

use crate::base::Time;

/// A sender that uses this share of its rate counts as limited by it.
const FULL_USE: f64 = 0.6;
/// A sender that wants no more than this is too light to cause loss, or to learn anything by slowing down.
const LIGHT_RATE: f64 = 12_000.0;
/// Rates are averaged over half a round trip, or at least this long.
const LEAST_SPAN_S: f64 = 0.1;

/// The need is what was sent besides bulk, averaged over this long.
const NEED_SPAN_S: f64 = 1.0;
/// States that never fit are taken to need this multiple of what is sent of them.
const UNMET_NEED: f64 = 1.8;
/// The highest need and the highest delivery fade with this half-life.
const PEAK_HALF_LIFE_S: f64 = 10.0;

#[derive(Default)]
struct RateMeter {
    rate: f64,
    uncounted_bytes: f64,
}

impl RateMeter {
    fn end_round(&mut self, span_s: f64, interval_s: f64) {
        self.rate = (self.rate * span_s + std::mem::take(&mut self.uncounted_bytes)) / (span_s + interval_s);
    }
}

#[derive(Default)]
pub(super) struct Usage {
    sent: RateMeter,
    delivered: RateMeter,
    sent_besides_bulk: RateMeter,
    needed_rate: f64,
    /// Whether this round has left states unsent, and the share of rounds that have.
    has_states_left: bool,
    states_left_share: f64,
    peak_delivered_rate: f64,
    round_at: Time,
    /// The measured time between rounds, which slow frames make longer than the configured interval.
    spacing_s: f64,
    last_sent_at: Time,
    /// The last round that had more to send than was allowed.
    held_back_at: Option<Time>,
    /// The start of the present unbroken run of limited rounds.
    limited_since: Option<Time>,
}

impl Usage {
    /// Returns the time since the last round. `period_s` is the round trip with the wait for rounds.
    pub fn start_round(&mut self, now: Time, interval_s: f64, period_s: f64, allowed_rate: f64) -> f64 {
        // Time is counted in rounds, so a sender's own slow frames lower no rate.
        let span_s = (period_s / 2.0).max(interval_s * 2.0).max(LEAST_SPAN_S);
        self.sent.end_round(span_s, interval_s);
        self.delivered.end_round(span_s, interval_s);
        self.sent_besides_bulk.end_round(NEED_SPAN_S, interval_s);
        let states_left = f64::from(std::mem::take(&mut self.has_states_left));
        self.states_left_share += (states_left - self.states_left_share) * interval_s / (NEED_SPAN_S + interval_s);
        let fading = LN_2 * interval_s / PEAK_HALF_LIFE_S;
        // While states do not fit, sending less does not mean needing less.
        let need_fading = fading * (1.0 - self.states_left_share);
        self.needed_rate = (self.needed_rate * (1.0 - need_fading)).max(self.sent_besides_bulk.rate);
        self.peak_delivered_rate = (self.peak_delivered_rate * (1.0 - fading)).max(self.delivered.rate);
        let was_held_back = self.held_back_at.is_some_and(|then| now.since(then).as_secs_f64() <= period_s);
        let is_limited = was_held_back || self.sent.rate > allowed_rate * FULL_USE;
        self.limited_since = is_limited.then(|| self.limited_since.unwrap_or(now));
        let elapsed_s = now.since(std::mem::replace(&mut self.round_at, now)).as_secs_f64();
        self.spacing_s = (self.spacing_s + (elapsed_s.min(interval_s * 3.0) - self.spacing_s) / 32.0).max(interval_s);
        elapsed_s
    }

    pub fn spacing_s(&self) -> f64 {
        self.spacing_s
    }

    pub fn on_sent(&mut self, wire_bytes: u32, bulk_share: f64) {
        self.sent_besides_bulk.uncounted_bytes += f64::from(wire_bytes) * (1.0 - bulk_share);
        self.sent.uncounted_bytes += f64::from(wire_bytes);
        self.last_sent_at = self.round_at;
    }

    pub fn on_acked(&mut self, wire_bytes: u32) {
        self.delivered.uncounted_bytes += f64::from(wire_bytes);
    }

    pub fn on_limited(&mut self) {
        self.held_back_at = Some(self.round_at);
    }

    pub fn sent_rate(&self) -> f64 {
        self.sent.rate
    }

    pub fn on_states_left(&mut self) {
        self.has_states_left = true;
    }

    /// The recent peak rate of the game's states, inputs and events. States that do not fit need more than is sent,
    /// which counts if the link has lately carried far more.
    pub fn needed_rate(&self) -> f64 {
        let unmet_rate = self.sent_besides_bulk.rate * self.states_left_share * UNMET_NEED;
        self.needed_rate.max(unmet_rate.min(self.peak_delivered_rate / UNMET_NEED))
    }

    /// Caps the needed rate at a `capacity` that a probe has measured.
    pub fn limit_need(&mut self, capacity: f64) {
        self.needed_rate = self.needed_rate.min(capacity);
        self.sent_besides_bulk.rate = self.sent_besides_bulk.rate.min(capacity);
    }

    pub fn delivered_rate(&self) -> f64 {
        self.delivered.rate
    }

    pub fn peak_delivered_rate(&self) -> f64 {
        self.peak_delivered_rate
    }

    /// The time from the last packet sent to this round.
    pub fn silence_s(&self) -> f64 {
        self.round_at.since(self.last_sent_at).as_secs_f64()
    }

    pub fn is_limited(&self) -> bool {
        self.limited_since.is_some()
    }

    /// Whether the sender has been limited without a break since over two rounds before `time`.
    pub fn was_limited_at(&self, time: Time, interval_s: f64) -> bool {
        self.limited_since.is_some_and(|since| time.since(since).as_secs_f64() > interval_s * 2.0)
    }

    pub fn is_light(&self) -> bool {
        !self.is_limited() && self.sent.rate < LIGHT_RATE
    }
}
