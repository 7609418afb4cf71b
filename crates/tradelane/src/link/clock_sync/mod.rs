//! A client's three estimates of the server's clock: the server's present, the predicted time that runs ahead of it,
//! and the interpolated time that is drawn behind it.
//!
//! The server's clock is the time since tick zero. The server reports how early an input came, and the client knows
//! when it sent that. So the lead that inputs need is measured directly, with no feedback loop to overshoot.

mod jitter;
mod samples;
mod slewed_clock;

use std::collections::VecDeque;
use std::time::Duration;

use jitter::{Demand, JitterEstimator};
use samples::Samples;
use slewed_clock::{SlewPolicy, SlewedClock};

use crate::base::{Moment, Tick, Time, nanos};
use crate::link::header::ServerHeader;
use crate::link::rates::Rates;
use crate::link::{Arrival, Link, PacketNumber};

const REVIEW_EVERY: Duration = Duration::from_millis(250);
/// For the predicted clock. Slewing ahead by more than 150 ms would take seconds, with every input late, so it jumps.
/// Being too far ahead loses no inputs, so it seldom jumps back.
const PREDICTED_POLICY: SlewPolicy = SlewPolicy {
    hurries_beyond: Duration::from_millis(150),
    jumps_ahead_beyond: Duration::from_millis(150),
    jumps_back_beyond: Duration::from_secs(1),
};
/// For the predicted clock during the first reports, since early estimates of a link can be far too optimistic.
const EARLY_PREDICTED_POLICY: SlewPolicy =
    SlewPolicy { jumps_ahead_beyond: Duration::from_millis(30), ..PREDICTED_POLICY };
/// For the server's present and the drawn clock.
const DISPLAY_POLICY: SlewPolicy = SlewPolicy {
    hurries_beyond: Duration::from_millis(60),
    jumps_ahead_beyond: Duration::from_secs(1),
    ..PREDICTED_POLICY
};
const SAFETY_MARGIN: Duration = Duration::from_millis(3);
/// At half loss and 60 packets a second, about one input in 700 is then missed.
const MISSED_INPUT_PRICE: f32 = 1.1e-3;
/// At half loss and 30 packets a second, about one frame in 60 is then extrapolated.
const EXTRAPOLATION_PRICE: f32 = 2.9e-3;
/// The view delay exceeds a round by at least this, or by half a round if that is less, however good the link is.
const LEAST_VIEW_SLACK: Duration = Duration::from_millis(17);
/// Every packet of a handshake may happen to be unusually fast. So the predicted clock starts at least `FIRST_LEAD`
/// ahead of the fastest transit, and that extra lead falls to zero over `REPORTS_TO_TRUST` input reports.
const FIRST_LEAD: Duration = Duration::from_millis(200);
const REPORTS_TO_TRUST: u32 = 60;
/// After this long without an input report, upstream transits are measured from acks instead.
const REPORTS_LAPSE_AFTER: Duration = Duration::from_secs(1);
/// Both directions' offsets moving by more than this means that a clock has jumped.
const CLOCK_JUMP: Duration = Duration::from_millis(200);
const MAX_AWAITED_REPORTS: usize = 1024;
/// A frame longer than this is taken for a hitch, unless the frame before was as long.
const HITCH: Duration = Duration::from_millis(50);
const MAX_INTERVAL: Duration = Duration::from_secs(1);

/// A decaying maximum of recent intervals, which ignores isolated hitches.
#[derive(Default)]
struct LongestInterval {
    longest: Duration,
    last: Duration,
}

impl LongestInterval {
    fn add(&mut self, interval: Duration, always_counts_up_to: Duration) {
        let lasting = interval.min(std::mem::replace(&mut self.last, interval).max(always_counts_up_to));
        self.longest = lasting.min(MAX_INTERVAL).max(self.longest * 15 / 16);
    }
}

pub(crate) struct ClockSync {
    pub rates: Rates,
    now: Time,
    reviewed_at: Option<Time>,
    /// Samples of the server's clock less the client's, from upstream and from downstream packets. Each is biased by
    /// its one-way delay.
    offsets: [Samples<128>; 2],
    inputs: JitterEstimator,
    states: JitterEstimator,
    /// When each tick was first the newest input in a packet.
    inputs_sent: VecDeque<(Tick, Time)>,
    reported_at: Option<Time>,
    reports: u32,
    first_lead: Duration,
    frames: LongestInterval,
    rounds: LongestInterval,
    last_packet: (PacketNumber, Tick),
    present: SlewedClock,
    ticks: SlewedClock,
    drawn: SlewedClock,
    /// How early inputs come, on average, in nanoseconds.
    earliness: i64,
}

impl ClockSync {
    /// Without `has_wire` the link is within the process, and needs no extra lead at first.
    pub fn new(now: Time, rates: Rates, has_wire: bool) -> Self {
        let (offsets, inputs, states, inputs_sent, frames, rounds, last_packet) = Default::default();
        let (present, ticks, drawn) = Default::default();
        Self {
            rates,
            now,
            reviewed_at: None,
            offsets,
            inputs,
            states,
            inputs_sent,
            reported_at: None,
            reports: 0,
            first_lead: if has_wire { FIRST_LEAD } else { Duration::ZERO },
            frames,
            rounds,
            last_packet,
            present,
            ticks,
            drawn,
            earliness: 0,
        }
    }

    pub fn on_input_sent(&mut self, newest: Tick) {
        if self.inputs_sent.back().is_none_or(|&(last, _)| last != newest) {
            // The clock may have gone back.
            while self.inputs_sent.pop_back_if(|(last, _)| *last >= newest).is_some() {}
            self.inputs_sent.drain(..usize::from(self.inputs_sent.len() == MAX_AWAITED_REPORTS));
            self.inputs_sent.push_back((newest, self.now));
        }
    }

    pub fn observe(&mut self, arrived: Time, header: &ServerHeader, &Arrival { number, ack }: &Arrival) {
        let due = self.rates.tick.due_nanos(header.tick);
        let sent = due + nanos(header.lateness);
        let upstream_offset = ack.map(|ack| sent - nanos(ack.held) - ack.sent_at.nanos());
        upstream_offset.inspect(|&up| self.detect_clock_jump([up, sent - arrived.nanos()]));
        self.offsets[1].add(arrived, sent - arrived.nanos());
        let (last_number, last_tick) = std::mem::replace(&mut self.last_packet, (number, header.tick));
        if header.tick != last_tick {
            self.states.add(arrived, arrived.nanos() - due);
        }
        if header.tick > last_tick && number == last_number + 1 {
            self.rounds.add(self.rates.tick.time_of(Tick(header.tick.since(last_tick))), Duration::ZERO);
        }

        if let Some(report) = header.last_input
            && let Ok(place) = self.inputs_sent.binary_search_by_key(&report.tick, |&(tick, _)| tick)
        {
            let reached_server = sent - nanos(report.waited);
            self.add_transit(arrived, reached_server - self.inputs_sent[place].1.nanos());
            self.earliness += (self.rates.tick.due_nanos(report.tick) - reached_server) / 16 - self.earliness / 16;
            (self.reported_at, self.reports) = (Some(arrived), self.reports.saturating_add(1));
        }
        while self.inputs_sent.pop_front_if(|(_, at)| arrived.since(*at) > REPORTS_LAPSE_AFTER * 4).is_some() {}
        if let Some(up) =
            upstream_offset.filter(|_| self.reported_at.is_none_or(|then| arrived.since(then) > REPORTS_LAPSE_AFTER))
        {
            self.add_transit(arrived, up);
        }
    }

    /// Resets the estimates if a clock has jumped. A slow packet moves only one direction's offset, but a jump moves both alike.
    fn detect_clock_jump(&mut self, offsets: [i64; 2]) {
        let moves = [0, 1].map(|way| self.offsets[way].percentile(50).map_or(0, |usual| offsets[way] - usual));
        if moves.iter().all(|&by| by > nanos(CLOCK_JUMP)) || moves.iter().all(|&by| by < -nanos(CLOCK_JUMP)) {
            (self.offsets, self.reported_at) = Default::default();
            self.inputs_sent.clear();
            self.inputs.forget_level();
            self.states.forget_level();
        }
    }

    fn add_transit(&mut self, at: Time, transit: i64) {
        self.offsets[0].add(at, transit);
        self.inputs.add(at, transit);
    }

    /// Steers the clocks. Until the client `is_playing`, they jump.
    pub fn advance(&mut self, now: Time, link: &Link, is_playing: bool) {
        let elapsed = now.since(std::mem::replace(&mut self.now, now));
        self.frames.add(elapsed, HITCH);
        if !is_playing || self.reviewed_at.is_none_or(|then| now.since(then) >= REVIEW_EVERY) {
            self.review(link);
        }
        let policy = |usual| if is_playing { usual } else { SlewPolicy::JUMPS };
        if let [Some(up), Some(down)] = self.offsets.each_ref().map(|offsets| offsets.percentile(50)) {
            self.present.steer(up.midpoint(down), elapsed, policy(DISPLAY_POLICY));
        }
        if let Some(level) = self.inputs.level() {
            let measured = level.saturating_add(self.inputs.margin_nanos() + nanos(SAFETY_MARGIN));
            let extra_lead = self.first_lead * REPORTS_TO_TRUST.saturating_sub(self.reports) / REPORTS_TO_TRUST;
            let lead = measured.max(self.offsets[0].percentile(0).unwrap_or(level).saturating_add(nanos(extra_lead)));
            self.ticks.steer(
                lead,
                elapsed,
                policy(if self.reports < REPORTS_TO_TRUST { EARLY_PREDICTED_POLICY } else { PREDICTED_POLICY }),
            );
        }
        if let Some(level) = self.states.level() {
            let lag = level.saturating_add(nanos(self.view_delay()));
            self.drawn.steer(lag.saturating_neg(), elapsed, policy(DISPLAY_POLICY));
        }
    }

    fn review(&mut self, link: &Link) {
        let ([loss_out, loss_in], rates) = (link.losses(), self.rates);
        let elapsed = self.now.since(self.reviewed_at.replace(self.now).unwrap_or(self.now));
        // An input waits for the next frame and the next packet.
        let ticks_per_packet = rates.tick.per_second().div_ceil(rates.client_send.per_second());
        let wait = self.frames.longest + rates.tick.interval() * u32::from(ticks_per_packet - 1);
        let interval = rates.client_send.interval().max(self.frames.longest);
        self.inputs.review(elapsed, Demand { interval, wait, loss: loss_out, price: MISSED_INPUT_PRICE });
        let round = self.round();
        let demand = Demand { interval: round, wait: round, loss: loss_in, price: EXTRAPOLATION_PRICE };
        self.states.review(elapsed, demand);
    }

    /// The measured time between the server's sends. It exceeds the configured time if the server's frames are slow.
    pub fn round(&self) -> Duration {
        self.rounds.longest.max(self.rates.tick.time_of(Tick(self.rates.max_ticks_per_round())))
    }

    /// How long after its usual arrival a state is drawn.
    pub fn view_delay(&self) -> Duration {
        let needed = Duration::from_nanos(self.states.margin_nanos().max(0) as u64) + SAFETY_MARGIN;
        needed.max(self.round() + LEAST_VIEW_SLACK.min(self.round() / 2))
    }

    /// The share of the server's packets that are lost.
    pub fn state_loss(&self) -> f32 {
        self.states.loss()
    }

    pub fn input_earliness(&self) -> Duration {
        Duration::from_nanos(self.earliness.max(0) as u64)
    }

    /// The time since tick zero on the server, assuming that both directions take as long.
    pub fn server_time(&self) -> Option<Duration> {
        self.present.read(self.now).map(|nanos| Duration::from_nanos(nanos as u64))
    }

    /// The moment that the client's own bodies are at.
    pub fn predicted_moment(&self) -> Option<Moment> {
        self.ticks.read(self.now).map(|nanos| Moment::at(nanos, self.rates.tick))
    }

    /// The newest tick that the client should have run.
    pub fn due_tick(&self) -> Option<Tick> {
        self.predicted_moment().map(Moment::tick)
    }

    /// The moment that other entities are drawn at.
    pub fn drawn_moment(&self) -> Option<Moment> {
        self.drawn.read(self.now).map(|nanos| Moment::at(nanos, self.rates.tick))
    }
}
