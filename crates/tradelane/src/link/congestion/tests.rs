//! The controller alone, on a model of a link. `tests/networks` has it within the engine.

use std::collections::VecDeque;

use super::*;

const INTERVAL: Duration = Duration::from_micros(33_333);
const PACKET_BYTES: u32 = 500;

/// A sender, and a link that has one queue and acks each packet at once.
struct Bench {
    controller: CongestionController,
    now: Time,
    capacity: f64,
    base: Duration,
    /// The rate at which the sender has data to send.
    demand: f64,
    /// One packet in this many is lost.
    loses_one_in: Option<u64>,
    free_at: Time,
    credit: f64,
    sent: u64,
    /// For each packet: when it was sent, when its ack is due, and whether it is lost.
    in_flight: VecDeque<(Time, Time, bool)>,
}

impl Bench {
    fn new(capacity: f64, demand: f64) -> Self {
        let (controller, now, in_flight) = Default::default();
        let base = Duration::from_millis(80);
        Self {
            controller,
            now,
            capacity,
            base,
            demand,
            loses_one_in: None,
            free_at: now,
            credit: 0.0,
            sent: 0,
            in_flight,
        }
    }

    /// Returns the rate that was sent, and the mean wait in the queue.
    fn run(&mut self, seconds: u32) -> (f64, f64) {
        let (sent_before, mut waited_s) = (self.sent, 0.0);
        for _ in 0..seconds * 30 {
            self.now += INTERVAL;
            let Self { controller, now, in_flight, .. } = self;
            while let Some((sent_at, acked_at, is_lost)) = in_flight.pop_front_if(|(_, acked_at, _)| acked_at <= now) {
                if !is_lost {
                    controller.on_round_trip(sent_at, acked_at, acked_at.since(sent_at), None);
                    controller.on_acked(PACKET_BYTES);
                }
                controller.on_judged(*now, sent_at, PACKET_BYTES, is_lost);
            }
            let since = in_flight.front().map_or(*now, |&(sent_at, ..)| sent_at);
            let wire_bytes = in_flight.len() as u64 * u64::from(PACKET_BYTES);
            controller.start_round(
                *now,
                Rounds { interval: INTERVAL, most_bytes: f64::INFINITY },
                InFlight { wire_bytes, since },
            );
            let wanted = self.demand * INTERVAL.as_secs_f64();
            if wanted > controller.allowance() {
                controller.on_limited();
            }
            self.credit += wanted.min(controller.allowance());
            while self.credit > 0.0 {
                waited_s += self.send();
            }
        }
        let packets = (self.sent - sent_before) as f64;
        (packets * f64::from(PACKET_BYTES) / f64::from(seconds), waited_s / packets)
    }

    fn send(&mut self) -> f64 {
        (self.credit, self.sent) = (self.credit - f64::from(PACKET_BYTES), self.sent + 1);
        self.controller.on_sent(PACKET_BYTES, 0.0);
        let wait = self.free_at.since(self.now);
        self.free_at = self.now + wait + Duration::from_secs_f64(f64::from(PACKET_BYTES) / self.capacity);
        let is_lost = self.loses_one_in.is_some_and(|count| self.sent.is_multiple_of(count));
        self.in_flight.push_back((self.now, self.free_at + self.base, is_lost));
        wait.as_secs_f64()
    }
}

#[test]
fn a_link_of_any_speed_is_filled_and_the_queue_is_shorter_the_faster_it_is() {
    let waits_s = [20_000.0, 200_000.0, 2_000_000.0].map(|capacity| {
        let mut bench = Bench::new(capacity, f64::INFINITY);
        bench.run(5);
        let (rate, wait_s) = bench.run(20);
        assert!(rate > 0.9 * capacity, "{rate} of {capacity}");
        wait_s
    });
    assert!(waits_s[0] < 0.1 && waits_s.is_sorted_by(|slower, faster| slower > faster), "{waits_s:?}");
}

#[test]
fn a_sender_with_little_to_send_keeps_its_rate_whatever_the_delay_does() {
    let mut bench = Bench::new(1e6, 8_000.0);
    bench.run(5);
    let before = bench.controller.rate();
    for base_ms in [200, 120, 300] {
        bench.base = Duration::from_millis(base_ms);
        bench.run(10);
        assert!(bench.controller.rate() >= before, "{base_ms}");
    }
}

#[test]
fn a_longer_route_becomes_the_base_and_the_link_is_filled_again() {
    let mut bench = Bench::new(200_000.0, f64::INFINITY);
    bench.run(10);
    bench.base = Duration::from_millis(280);
    bench.run(15);
    let (rate, wait_s) = bench.run(10);
    assert!(rate > 170_000.0 && wait_s < 0.08, "{rate}, {wait_s}");
    assert!((0.28..0.31).contains(&bench.controller.delay.base_s()));
}

#[test]
fn loss_that_stays_when_the_sender_slows_down_is_taken_for_random() {
    let mut bench = Bench::new(200_000.0, 100_000.0);
    bench.run(5);
    bench.loses_one_in = Some(3);
    bench.run(5);
    assert!(bench.run(10).0 > 95_000.0 && (0.25..0.4).contains(&bench.controller.policer.random_loss()));
}

#[test]
fn a_link_that_stops_is_sent_one_window_and_then_a_trickle() {
    let mut bench = Bench::new(200_000.0, f64::INFINITY);
    bench.run(10);
    bench.capacity = 1.0;
    let (first_second, later) = (bench.run(1).0, bench.run(10).0);
    // This sender's packets are larger than a keepalive, so it saves up for each over four rounds.
    assert!(first_second < 50_000.0 && (400.0..1600.0).contains(&later), "{first_second}, {later}");
}

#[test]
fn a_slow_link_that_gets_a_longer_route_is_not_flooded_afterwards() {
    let mut bench = Bench::new(8_000.0, f64::INFINITY);
    bench.run(10);
    bench.base = Duration::from_millis(280);
    let longest_wait_s = (0..20).map(|_| bench.run(1).1).fold(0.0, f64::max);
    assert!(longest_wait_s < 0.5, "{longest_wait_s}");
}

#[test]
fn a_sender_that_uses_little_of_its_rate_follows_a_fall_in_capacity() {
    let mut bench = Bench::new(1e6, 50_000.0);
    bench.run(10);
    (bench.capacity, bench.base) = (20_000.0, Duration::from_millis(250));
    bench.run(10);
    let (rate, wait_s) = bench.run(10);
    assert!(rate > 16_000.0 && wait_s < 0.3 && bench.controller.rate() < 40_000.0, "{rate}, {wait_s}");
}

#[test]
fn a_link_that_is_almost_down_for_seconds_is_not_sent_a_window_for_so_long_a_round_trip() {
    let mut bench = Bench::new(200_000.0, f64::INFINITY);
    bench.run(10);
    bench.base = Duration::from_millis(2400);
    let most_sent = (0..10).map(|_| bench.run(1).0).fold(0.0, f64::max);
    assert!(most_sent < 100_000.0, "{most_sent}");
}
