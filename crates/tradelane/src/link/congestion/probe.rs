//! Finding out whether this sender causes a lasting delay, by sending less until the delay stops falling.
//!
//! This is BBR's ProbeRTT (Cardwell et al., 2016). What is left of the delay is the new base. If that is more than the old,
//! the route has changed or another flow keeps a queue, so the delay target is raised until the next probe, as in SCReAM
//! (RFC 8298, section 4.1.2.3).

use std::time::Duration;

use super::OVERSHOOT_S;
use super::delay::DelayEstimator;
use crate::base::Time;

/// Probes begin at multiples of this on the sender's clock, so a server's flows all drain a queue that they share at once.
const EPOCH_S: u64 = 5;
/// A queue that has not been empty for this long is probed at the next epoch, and after half as long if it is over
/// every flow's target. A raised target lasts at least this long.
const STANDING_S: f64 = 3.5;
/// Where packets are reordered, noise can hide a standing queue. There, a queue of this many targets is always probed.
const DOUBTFUL_TARGETS: f64 = 1.4;
/// A delay that stays above its target for this long, and for two round trips, is probed at once.
const PATIENCE_S: f64 = 0.7;
/// The share of its rate that a sender slows down to. `SLOWDOWN` is for a sender that had room for all its entities,
/// and still sends each in every other round. `BACKLOGGED_SLOWDOWN` is for a sender that was limited.
const SLOWDOWN: f64 = 0.65;
const BACKLOGGED_SLOWDOWN: f64 = 0.5;
/// Flows with longer round trips go on probing for up to this long, so the window must not grow into the room that they leave.
const SETTLING: Duration = Duration::from_millis(900);
/// After a probe, a queue takes about this long to fill again, and the window does not grow meanwhile.
const REFILLING: Duration = Duration::from_millis(250);
/// The shortest *stage*: the time over which the delay's slope is measured.
const STAGE_S: f64 = 0.15;
/// The slopes, in seconds a second, that count as falling and rising. Slowing down drains the sender's own queue at 0.35.
const FALLING: f64 = -0.1;
const RISING: f64 = 0.15;
const MOST_SLOWDOWNS: u32 = 3;
/// The longest that a probe stays at one rate, beyond the time that its queue takes to drain and to be seen drained.
const LONGEST_PROBE_S: f64 = 3.0;
const LEAST_RATE: f64 = 1_500.0;
/// The target is raised by this multiple of the base's rise, up to `MOST_RAISE_S`.
const RAISE_PER_RISE: f64 = 2.0;
const MOST_RAISE_S: f64 = 0.2;

/// A smoothed round trip, and the send time of the newest packet in it.
#[derive(Clone, Copy)]
struct Reading {
    sent_at: Time,
    delay_s: f64,
}

impl Reading {
    fn since_s(self, earlier: Self) -> f64 {
        self.sent_at.since(earlier.sent_at).as_secs_f64()
    }
}

struct Probing {
    /// `None` for a sender that is too light to be held to a rate. It leaves out what it would have sent twice.
    rate: Option<f64>,
    slowdowns: u32,
    slowed_at: Time,
    /// `None` until a packet that was sent at the present rate has been timed.
    stage_start: Option<Reading>,
    peak_s: f64,
    floor_s: f64,
    /// Whether the probe began because the delay was over its target, rather than at an epoch.
    is_urgent: bool,
    /// How many stages in a row have seen the delay hold.
    flat_stages: u32,
}

/// What a probe found to be the cause of a delay.
pub(super) enum Finding {
    /// The delay was the sender's own queue, on a link with about this capacity.
    Ours { capacity: f64 },
    /// The delay stayed while the sender was held to this rate.
    NotOurs { probe_rate: f64 },
}

/// What a sender is doing.
#[derive(Clone, Copy)]
pub(super) struct Load {
    /// The sender's rate, or `None` if it sends too little to cause a queue.
    pub rate: Option<f64>,
    pub is_limited: bool,
    /// What the sender has lately needed besides bulk.
    pub needed_rate: f64,
    /// The queueing delay that the sender aims for.
    pub target_s: f64,
    /// The highest target of any slower flow on the same link.
    pub highest_target_s: f64,
    /// How long one round's packets can delay each other.
    pub burst_s: f64,
}

#[derive(Default)]
pub(super) struct DelayProbe {
    probing: Option<Probing>,
    epoch: u64,
    /// When the delay was last at the base.
    empty_at: Time,
    /// While the delay is over its target: when it went over, and its peak since then.
    excess: Option<Reading>,
    settles_at: Time,
    raise_s: f64,
    /// The base as of the last epoch or probe.
    last_base_s: f64,
    raised_at: Time,
    /// The base from before the rises that caused `raise_s`.
    unraised_base_s: f64,
}

impl DelayProbe {
    /// The most that may be sent, during a probe.
    pub fn rate(&self) -> Option<f64> {
        self.probing.as_ref()?.rate
    }

    /// Whether a probe is under way for a sender that is too light to be held to a rate.
    pub fn is_light(&self) -> bool {
        self.probing.as_ref().is_some_and(|probing| probing.rate.is_none())
    }

    /// Whether a probe has slowed the sender since the newest timed packet was sent.
    pub fn is_unseen(&self, delay: &DelayEstimator) -> bool {
        self.probing.as_ref().is_some_and(|probing| delay.sent_at() < probing.slowed_at)
    }

    /// Whether the newest delay may be short only because this flow or others were slowed down for this epoch's probe.
    pub fn is_settling(&self, delay: &DelayEstimator) -> bool {
        delay.sent_at() < self.settles_at
    }

    /// The queueing delay to tolerate beyond the target, as other flows seem to cause it.
    pub fn raise_s(&self) -> f64 {
        self.raise_s
    }

    /// Call this in each round that has a new delay sample. Returns the finding of a probe that has just ended, if it has one.
    pub fn update(&mut self, now: Time, delay: &mut DelayEstimator, load: Load) -> Option<Finding> {
        let reading = Reading { sent_at: delay.sent_at(), delay_s: delay.smoothed_s() };
        let epoch = now.since(Time::ZERO).as_secs() / EPOCH_S;
        let is_new_epoch = std::mem::replace(&mut self.epoch, epoch) != epoch;
        if let Some(probing) = &mut self.probing {
            // The other flows of this server slow down only now, so what has been seen so far does not count. A probe starts
            // over only once, as on a long route it takes more than an epoch.
            if is_new_epoch && probing.is_urgent {
                (probing.is_urgent, probing.slowed_at, probing.stage_start, probing.flat_stages) =
                    (false, now, None, 0);
            }
            return self.continue_probe(now, reading, delay, load);
        }

        if delay.is_empty() {
            self.empty_at = now;
        }
        let is_in_doubt = self.raise_s > 0.0
            || (load.is_limited && !delay.is_orderly() && delay.queue_s() > load.target_s * DOUBTFUL_TARGETS);
        let is_over_targets = load.is_limited && delay.queue_s() > load.highest_target_s;
        let standing_s = if is_over_targets { STANDING_S / 2.0 } else { STANDING_S };
        let is_due = is_new_epoch && (now.since(self.empty_at).as_secs_f64() > standing_s || is_in_doubt);
        if is_new_epoch && !is_due {
            self.end_raise_if_steady(now, delay);
            // Slower flows on the link see a standing queue, and probe. This one must not take the room that they leave.
            if load.is_limited && delay.has_steady_queue() {
                self.settles_at = now + SETTLING;
            }
        }
        let slack_s = if self.excess.is_some() { 0.0 } else { delay.margin_s() + load.burst_s / 2.0 };
        let is_over = delay.queue_s() > load.highest_target_s + self.raise_s + slack_s;
        let excess = self.excess.map_or(reading, |held| Reading { delay_s: held.delay_s.max(reading.delay_s), ..held });
        self.excess = is_over.then_some(excess);
        // A delay that is falling already needs no probe, unless it comes to rest above the target.
        let is_falling = excess.delay_s - reading.delay_s > delay.queue_s() / 4.0;
        if is_over && is_falling {
            self.excess = Some(reading);
        }
        if is_due || (is_over && !is_falling && reading.since_s(excess) > PATIENCE_S.max(2.0 * reading.delay_s)) {
            let share = if load.is_limited { BACKLOGGED_SLOWDOWN } else { SLOWDOWN };
            let (rate, floor_s) = (load.rate.map(|rate| (rate * share).max(LEAST_RATE)), f64::INFINITY);
            self.settles_at = if is_due { now + SETTLING } else { self.settles_at };
            self.probing = Some(Probing {
                rate,
                slowdowns: 1,
                slowed_at: now,
                stage_start: None,
                peak_s: reading.delay_s,
                floor_s,
                is_urgent: !is_due,
                flat_stages: 0,
            });
            self.excess = None;
        }
        None
    }

    fn continue_probe(
        &mut self,
        now: Time,
        reading: Reading,
        delay: &mut DelayEstimator,
        load: Load,
    ) -> Option<Finding> {
        let probing = self.probing.as_mut()?;
        probing.peak_s = probing.peak_s.max(reading.delay_s);
        if reading.sent_at < probing.slowed_at {
            return None;
        }
        probing.floor_s = probing.floor_s.min(reading.delay_s);
        let start = *probing.stage_start.get_or_insert(reading);
        let is_explained = probing.is_urgent && delay.queue_s() < load.target_s / 2.0;
        if !is_explained {
            if reading.since_s(start) < STAGE_S.max(delay.queue_s() / 2.0) + delay.lag_s() {
                return None;
            }
            let change_s = reading.delay_s - start.delay_s;
            let slope = if change_s.abs() < delay.noise_s() / 2.0 { 0.0 } else { change_s / reading.since_s(start) };
            probing.stage_start = Some(reading);
            probing.flat_stages = if (FALLING..RISING).contains(&slope) { probing.flat_stages + 1 } else { 0 };
            // On a link whose capacity swings, a delay may hold for one stage by chance.
            let rise_s = probing.floor_s - delay.base_s();
            let is_new_rise = rise_s > delay.margin_s() + load.burst_s + self.raise_s / 2.0;
            let is_unconfirmed = is_new_rise && probing.flat_stages == 1;
            // Noise or another flow can make the delay rise too, so only a long queue takes more from the game's states.
            let is_long = delay.queue_s() > load.highest_target_s + self.raise_s + OVERSHOOT_S;
            let least_rate = if is_long { LEAST_RATE } else { load.needed_rate.max(LEAST_RATE) };
            let may_slow_down =
                probing.slowdowns < MOST_SLOWDOWNS && probing.rate.is_some_and(|rate| rate > least_rate);
            if may_slow_down && (slope > RISING || (is_unconfirmed && load.is_limited && self.raise_s > 0.0)) {
                probing.rate = probing.rate.map(|rate| slowed(rate / (1.0 + slope)));
                (probing.slowdowns, probing.slowed_at, probing.stage_start) = (probing.slowdowns + 1, now, None);
                return None;
            }
            let longest_s = LONGEST_PROBE_S + (probing.peak_s - delay.base_s()) * 2.0;
            if (slope < FALLING || is_unconfirmed) && now.since(probing.slowed_at).as_secs_f64() < longest_s {
                return None;
            }
        }

        self.conclude(now, delay, load, is_explained)
    }

    fn conclude(&mut self, now: Time, delay: &mut DelayEstimator, load: Load, is_explained: bool) -> Option<Finding> {
        let Probing { rate, peak_s, floor_s, is_urgent, .. } = self.probing.take()?;
        let (rise_s, tolerance_s) = (floor_s - delay.base_s(), delay.margin_s() + load.burst_s);
        let ours = rate.map(|rate| Finding::Ours { capacity: rate / BACKLOGGED_SLOWDOWN });
        let has_drained = peak_s - floor_s > self.raise_s + load.target_s + OVERSHOOT_S;
        if !is_explained && rise_s >= tolerance_s {
            if self.raise_s == 0.0 {
                self.unraised_base_s = delay.base_s();
            }
            delay.set_base(floor_s);
            self.raise_s = (rise_s * RAISE_PER_RISE).clamp(self.raise_s, MOST_RAISE_S);
            (self.raised_at, self.last_base_s) = (now, floor_s);
            return ours.filter(|_| has_drained).or(Some(Finding::NotOurs { probe_rate: rate.unwrap_or(0.0) }));
        }

        if rise_s < delay.margin_s() || is_explained {
            self.end_raise_if_steady(now, delay);
        }
        // Flows that probe together then have the same error in their bases, however early they joined.
        if !is_explained && rate.is_some() {
            delay.set_base(floor_s);
            self.last_base_s = floor_s;
        }
        // A queue that drains right back as a server's flows slow down was all theirs.
        if (-delay.margin_s()..tolerance_s).contains(&(floor_s - self.unraised_base_s))
            && peak_s - floor_s > load.target_s
            && now.since(self.raised_at).as_secs_f64() > STANDING_S / 2.0
        {
            self.raise_s = 0.0;
        }
        if !is_urgent {
            self.settles_at = self.settles_at.max(now + REFILLING);
        }
        ours.filter(|_| is_urgent || has_drained)
    }

    /// Ends the raise of the target if the base has not fallen. A route's delay is steady, but another flow's queue
    /// comes and goes.
    fn end_raise_if_steady(&mut self, now: Time, delay: &DelayEstimator) {
        let fall_s = std::mem::replace(&mut self.last_base_s, delay.base_s()) - delay.base_s();
        if fall_s < delay.margin_s() && now.since(self.raised_at).as_secs_f64() > STANDING_S {
            self.raise_s = 0.0;
        }
    }
}

fn slowed(rate: f64) -> f64 {
    (rate * SLOWDOWN).max(LEAST_RATE)
}
