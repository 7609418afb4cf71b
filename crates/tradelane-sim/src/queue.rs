//! The narrowest point of a link: a policer, and then a queue that drains at a rate or by a trace.

use std::collections::VecDeque;
use std::time::Duration;

use rand::prelude::*;
use rand_pcg::Pcg64Mcg;
use tradelane::Time;

use crate::link::{Link, Policer};
use crate::tcp::{Feedback, SEGMENT_BYTES, TcpFlow};
use crate::trace::Trace;

/// A fading rate changes once an interval, by up to `FADE_STEP` of its range.
const FADE_INTERVAL: Duration = Duration::from_millis(100);
const FADE_STEP: f64 = 0.1;
/// Keeps a TCP flow on a link with no delay from sending endlessly at one moment.
const MIN_TCP_ROUND_TRIP: Duration = Duration::from_millis(1);

/// What a queue does with a packet.
pub(crate) enum Admission {
    /// There is no bottleneck.
    NoBottleneck,
    /// The packet waits until `from`, and has crossed the bottleneck by `until`.
    Queued {
        from: Time,
        until: Time,
    },
    Policed,
    Overflowed,
}

/// A trace that is being followed.
struct TraceCursor {
    trace: Trace,
    began_at: Option<Time>,
    spent_bytes: u64,
}

pub(crate) struct Queue {
    rng: Pcg64Mcg,
    trace_cursor: Option<TraceCursor>,
    free_at: Time,
    /// When each packet stops counting towards the limit.
    held_until: VecDeque<Time>,
    /// How many bytes the policer's token bucket is short of full, and as of when.
    token_deficit: (f64, Time),
    /// How far the rate has faded, from 0 to 1, and when that next changes.
    fade: (f64, Option<Time>),
    tcp_flows: Vec<TcpFlow>,
    /// The bytes that the TCP flows have delivered.
    pub tcp_bytes: u64,
}

impl Queue {
    pub fn new(seed: u64, trace: Option<Trace>) -> Self {
        Self {
            rng: Pcg64Mcg::seed_from_u64(seed),
            trace_cursor: trace.map(|trace| TraceCursor { trace, began_at: None, spent_bytes: 0 }),
            free_at: Time::ZERO,
            held_until: VecDeque::new(),
            token_deficit: (0.0, Time::ZERO),
            fade: (0.5, None),
            tcp_flows: Vec::new(),
            tcp_bytes: 0,
        }
    }

    pub fn push(&mut self, now: Time, wire_bytes: u64, link: &Link) -> Admission {
        self.run_tcp_until(now, link);
        self.admit(now, wire_bytes, link)
    }

    fn run_tcp_until(&mut self, now: Time, link: &Link) {
        self.tcp_flows.resize_with(link.tcp_flows.into(), TcpFlow::new);
        let next = |flows: &[TcpFlow]| (0..flows.len()).filter_map(|n| Some((flows[n].next_feedback_at()?, n))).min();
        while let Some((at, flow)) = next(&self.tcp_flows).filter(|&(at, _)| at <= now) {
            self.tcp_bytes += self.tcp_flows[flow].take_feedback();
            self.fill_tcp_window(flow, at, link);
        }
        (0..self.tcp_flows.len()).for_each(|flow| self.fill_tcp_window(flow, now, link));
    }

    fn fill_tcp_window(&mut self, flow: usize, now: Time, link: &Link) {
        while self.tcp_flows[flow].may_send() {
            let is_lost = self.rng.random::<f64>() < link.loss.rate
                || matches!(self.admit(now, SEGMENT_BYTES, link), Admission::Policed | Admission::Overflowed);
            let at = self.free_at.max(now) + (link.delay * 2).max(MIN_TCP_ROUND_TRIP);
            self.tcp_flows[flow].on_sent(Feedback { at, sent_at: now, is_lost });
        }
    }

    fn admit(&mut self, now: Time, wire_bytes: u64, link: &Link) -> Admission {
        if link.policer.is_some_and(|policer| !self.take_tokens(now, wire_bytes, policer)) {
            return Admission::Policed;
        }
        while self.held_until.pop_front_if(|until| *until <= now).is_some() {}
        if self.held_until.len() >= link.limit_packets {
            return Admission::Overflowed;
        }
        let from = self.free_at.max(now);
        let until = match (&mut self.trace_cursor, link.rate_bits_per_s) {
            (Some(TraceCursor { trace, began_at, spent_bytes }), _) => {
                let began_at = *began_at.get_or_insert(now);
                began_at + trace.deliver(spent_bytes, now.since(began_at), wire_bytes)
            }
            (None, Some(rate)) => {
                let crossing = Duration::from_nanos(wire_bytes * 8_000_000_000 / rate);
                from + if link.fade > 0.0 { crossing.div_f64(self.share_of_rate(from, link.fade)) } else { crossing }
            }
            (None, None) => return Admission::NoBottleneck,
        };
        self.free_at = until;
        self.held_until.push_back(until + link.delay);
        // A trace delivers at instants, so all of a packet's time here is waiting.
        Admission::Queued { from: if self.trace_cursor.is_some() { until } else { from }, until }
    }

    fn take_tokens(&mut self, now: Time, wire_bytes: u64, policer: Policer) -> bool {
        let (token_deficit, as_of) = &mut self.token_deficit;
        *token_deficit =
            (*token_deficit - now.since(*as_of).as_secs_f64() * policer.rate_bits_per_s.get() as f64 / 8.0).max(0.0);
        *as_of = now.max(*as_of);
        let fits = *token_deficit + wire_bytes as f64 <= policer.burst_bytes as f64;
        *token_deficit += if fits { wire_bytes as f64 } else { 0.0 };
        fits
    }

    /// The share of the full rate that a fading link has now. Its logarithm takes a random walk between its bounds.
    fn share_of_rate(&mut self, now: Time, deepest: f64) -> f64 {
        let (depth, next_step) = &mut self.fade;
        let next_step = next_step.get_or_insert(now);
        while *next_step <= now {
            *depth = (*depth + self.rng.random_range(-FADE_STEP..=FADE_STEP)).clamp(0.0, 1.0);
            *next_step += FADE_INTERVAL;
        }
        (1.0 - deepest).max(1e-3).powf(*depth)
    }
}
