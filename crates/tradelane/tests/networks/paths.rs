//! One player, on links whose route changes, that police, or that hold packets back.

use crate::support::*;

#[test]
fn a_longer_route_freezes_no_walker() {
    let mut cases = Cases::default();
    for (walkers, delay) in [200, 1000].into_iter().flat_map(|walkers| [(walkers, "43ms"), (walkers, "130ms")]) {
        let mut rig = Rig::new(walkers, 1);
        let guest = rig.join(link("delay 30ms"));
        rig.run(5.0);
        let before = rig.measure(guest, 5.0);
        rig.sim.cable(guest).schedule([(seconds(1.0), link(&format!("delay {delay}")))]);
        let after = rig.measure(guest, 20.0);
        let is_met = after.longest_gap < 0.1 && after.sent_bytes_per_s > 0.9 * before.sent_bytes_per_s;
        cases.check(is_met, format!("{walkers} walkers, {delay}: {after:.3?}, after {:.0}", before.sent_bytes_per_s));
    }
    cases.assert_all_met();
}

#[test]
fn a_route_that_grows_by_seconds_is_filled_again() {
    let mut cases = Cases::default();
    for (delay_ms, starts_at) in [600, 900, 1300, 1800].into_iter().flat_map(|delay| [(delay, 10.0), (delay, 12.5)]) {
        let mut rig = Rig::new(200, 1);
        let guest = rig.join(link("delay 25ms rate 5mbit"));
        rig.run(starts_at - 5.0);
        let before = rig.measure(guest, 5.0);
        rig.sim.cable(guest).set(link(&format!("delay {delay_ms}ms rate 5mbit")));
        rig.run(f64::from(delay_ms) / 1000.0 * 40.0);
        let after = rig.measure(guest, 10.0);
        let is_met = after.sent_bytes_per_s > 0.9 * before.sent_bytes_per_s;
        cases.check(is_met, format!("{delay_ms} ms: {after:.3?}, after {:.0}", before.sent_bytes_per_s));
    }
    cases.assert_all_met();
}

#[test]
fn a_policer_is_filled_but_not_overdriven() {
    let mut cases = Cases::default();
    for (rate, delay) in [40_000, 125_000, 1_000_000].into_iter().flat_map(|rate| [(rate, 10), (rate, 50), (rate, 120)])
    {
        let mut rig = Rig::new(200, 1);
        let guest = rig.join_downstream(link(&format!("delay {delay}ms police rate {rate}bps burst {}b", rate / 10)));
        rig.download_endlessly(guest);
        let flow = rig.measure(guest, 30.0);
        let is_met = flow.dropped < 0.15 && flow.delivered_bytes_per_s > 0.8 * f64::from(rate);
        cases.check(is_met, format!("{rate} B/s, {delay} ms: {flow:.3?}"));
    }
    cases.assert_all_met();
}

#[test]
fn a_queue_with_almost_no_room_is_not_overdriven() {
    let mut cases = Cases::default();
    for (kbit, limit) in [(500, 3), (1000, 5), (2000, 10), (8000, 32)] {
        let mut rig = Rig::new(200, 1);
        let bottleneck = Bottleneck::new(link(&format!("rate {kbit}kbit limit {limit}")), 1);
        let guest = rig.join_through(link("delay 30ms"), Some(&bottleneck));
        rig.download_endlessly(guest);
        let flow = rig.measure(guest, 30.0);
        let is_met = flow.dropped < 0.15 && flow.delivered_bytes_per_s > 0.75 * 125.0 * f64::from(kbit);
        cases.check(is_met, format!("{kbit} kbit/s, {limit} packets: {flow:.3?}"));
    }
    cases.assert_all_met();
}

#[test]
fn loss_that_sets_in_at_random_is_not_taken_for_a_policer_for_long() {
    let mut cases = Cases::default();
    for (seed, loss) in (0..4).flat_map(|seed| [(seed, 0.15), (seed, 0.5)]) {
        let mut rig = Rig::new(200, seed);
        let guest = rig.join(link("delay 50ms"));
        rig.run(5.0);
        let before = rig.measure(guest, 5.0);
        rig.sim.cable(guest).set(link(&format!("delay 50ms loss {}%", loss * 100.0)));
        let after = rig.measure(guest, 30.0);
        cases.check(after.sent_bytes_per_s > 0.9 * before.sent_bytes_per_s, format!("{loss}: {after:.3?}"));
    }
    cases.assert_all_met();
}

#[test]
fn wifi_and_mobile_links_are_used_and_stay_responsive() {
    let mut cases = Cases::default();
    for seed in 0..3 {
        for (words, least, most_queue) in [("wifi rate 8mbit", 850_000.0, 0.12), ("mobile", 0.0, 0.2)] {
            let mut rig = Rig::new(200, seed);
            let guest = rig.join(link(words));
            rig.download_endlessly(guest);
            let flow = rig.measure(guest, 40.0);
            let busy = rig.sim.cable(guest).stats(Direction::Down).bottleneck_time.as_secs_f64() / 40.0;
            let is_met = busy > 0.85 && flow.delivered_bytes_per_s > least && flow.queue_p95 < most_queue;
            cases.check(is_met, format!("{words}: {busy:.2} busy, {flow:.3?}"));
        }
    }
    cases.assert_all_met();
}

#[test]
fn an_outage_leaves_little_in_the_queue_and_states_are_fresh_soon_after() {
    let mut cases = Cases::default();
    for outage in [0.15, 1.0, 10.0] {
        let mut rig = Rig::new(200, 1);
        let guest = rig.join(link("delay 30ms"));
        rig.run(10.0);
        let before = rig.measure(guest, 1.0);
        rig.sim.cable(guest).schedule([(Duration::ZERO, Link::cut()), (seconds(outage), link("delay 30ms"))]);
        let during = rig.measure(guest, outage);
        rig.run(0.5);
        let after = rig.measure(guest, 5.0);
        let is_met = during.sent_bytes_per_s * outage < before.sent_bytes_per_s && after.age_max < 0.15;
        cases.check(is_met, format!("{outage} s: {:.0} B sent, then {after:.3?}", during.sent_bytes_per_s * outage));
    }
    cases.assert_all_met();
}

#[test]
fn the_round_trip_is_what_most_packets_take() {
    for (seed, (words, usual)) in (0..).zip([("rough", 0.2), ("rough", 0.2), ("lossy", 0.2), ("typical", 0.1)]) {
        let mut rig = Rig::new(10, seed);
        let guest = rig.join(link(words));
        rig.run(5.0);
        let mut readings = [Vec::new(), Vec::new()];
        for _ in 0..300 {
            rig.run(0.1);
            let links = [rig.sim.server.players().next().unwrap().link(), rig.sim[guest].link()];
            readings
                .iter_mut()
                .zip(links)
                .for_each(|(all, link)| all.push((link.round_trip.as_secs_f64() / usual - 1.0).abs()));
        }
        let errors = readings.map(|errors| percentile(errors, 99));
        assert!(errors.iter().all(|&error| error < 0.15), "{words}: {errors:?}");
    }
}

#[test]
fn a_queue_of_many_seconds_drains_once_and_is_not_filled_again() {
    let mut cases = Cases::default();
    for (kbit, falls_after) in [128, 250, 500].into_iter().flat_map(|kbit| [17.0, 19.6, 21.0].map(|at| (kbit, at))) {
        let mut rig = Rig::new(20, 1);
        let guest = rig.join_downstream(link("delay 20ms rate 20mbit"));
        rig.download_endlessly(guest);
        rig.run(falls_after);
        rig.sim.cable(guest).set_one_way(Direction::Down, link(&format!("delay 20ms rate {kbit}kbit")));
        // About 2.5 Mbit are in flight.
        rig.run(2500.0 / f64::from(kbit) + 8.0);
        let flow = rig.measure(guest, 20.0);
        let is_met = flow.queue_p95 < 0.5 && flow.delivered_bytes_per_s > f64::from(kbit) * 125.0 * 0.7;
        cases.check(is_met, format!("{kbit} kbit/s after {falls_after} s: {flow:.3?}"));
    }
    cases.assert_all_met();
}

#[test]
fn a_queue_on_the_way_up_leaves_states_fresh() {
    let mut cases = Cases::default();
    for (words, clock_speed) in
        [("rate 1mbit tcp 1 limit 100", 1.0), ("rate 1mbit tcp 1 limit 40", 1.001), ("rate 1mbit fade 95%", 0.999)]
    {
        let mut rig = Rig::new(300, 1);
        let guest = rig.join(link("delay 20ms"));
        rig.sim.set_clock_speed(guest, clock_speed);
        rig.run(3.0);
        rig.sim.cable(guest).set_one_way(Direction::Up, link(&format!("delay 20ms {words}")));
        let flow = rig.measure(guest, 60.0);
        cases.check(flow.age_p95 < 0.1 && flow.age_max < 0.6, format!("{words}: {flow:.3?}"));
    }
    cases.assert_all_met();
}

#[test]
fn a_drifting_clock_hides_no_queue_on_the_way_down() {
    let mut cases = Cases::default();
    for clock_speed in [0.99, 0.9995, 1.0005, 1.01] {
        let mut rig = Rig::new(20, 1);
        let guest = rig.join_downstream(link("delay 20ms rate 2mbit"));
        rig.sim.set_clock_speed(guest, clock_speed);
        rig.download_endlessly(guest);
        rig.run(60.0);
        let flow = rig.measure(guest, 30.0);
        cases.check(
            flow.queue_p95 < 0.2 && flow.delivered_bytes_per_s > 220_000.0,
            format!("{clock_speed}: {flow:.3?}"),
        );
    }
    cases.assert_all_met();
}

#[test]
fn a_client_whose_rounds_just_overfill_the_way_up_keeps_its_queue_short() {
    let mut cases = Cases::default();
    for kbit in [30, 33, 36] {
        let mut rig = Rig::new(20, 1);
        let guest = rig.join(link("delay 50ms"));
        rig.sim.cable(guest).set_one_way(Direction::Up, link(&format!("delay 50ms rate {kbit}kbit")));
        rig.run(90.0);
        let waits = rig.sim.cable(guest).take_queue_waits(Direction::Up);
        let queue = percentile(waits.iter().map(Duration::as_secs_f64).collect(), 95);
        cases.check(queue < 0.5, format!("{kbit} kbit/s: {queue:.3} s"));
    }
    cases.assert_all_met();
}
