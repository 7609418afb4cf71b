//! Random links of every kind, with random frame rates and stalls on both sides.
//!
//! `TRADELANE_SEEDS=0..1000` runs more of them, and `TRADELANE_SEEDS=7` one.

use rand::prelude::*;
use rand_pcg::Pcg64Mcg;
use tradelane_sim::Trace;

use crate::support::*;

/// Nothing is judged for this long after joining or a change of link.
const SETTLING_S: f64 = 8.0;
/// At the 95th percentile, on links down to 64 kbit/s.
const MOST_QUEUE_S: f64 = 1.0;
const LONGEST_QUEUE_S: f64 = 10.0;
const JUDGED_S: f64 = 15.0;

/// One way down, and what is known of it.
#[derive(Debug)]
struct Path {
    link: Link,
    /// What the player can count on, in wire bytes a second, and whether the link has less than the game sends on average.
    least_capacity: f64,
    /// What other flows may hold the queue at, in seconds.
    others_queue_s: f64,
}

/// A capacity that jumps between `least` and four times that, with gaps of up to 60 ms.
fn random_trace(least: f64, rng: &mut Pcg64Mcg) -> Trace {
    let (mut lines, mut owed, mut rate) = (String::new(), 0.0, least);
    for millis in (1..30_000).filter(|millis| millis % 700 > 60) {
        if millis % 350 == 100 {
            rate = least * rng.random_range(1.1..4.0);
        }
        owed += rate / 1000.0;
        while owed >= 1500.0 {
            (lines, owed) = (lines + &format!("{millis}\n"), owed - 1500.0);
        }
    }
    lines.parse().unwrap()
}

fn random_faults(rng: &mut Pcg64Mcg) -> String {
    let delay = rng.random_range(2..120);
    match rng.random_range(0..8) {
        0 => "wifi".into(),
        1 => "rough".into(),
        2 => format!("delay {delay}ms {}ms loss {}%", delay / 5, rng.random_range(0..30)),
        3 => format!("delay {delay}ms slot 1ms {}ms", rng.random_range(5..60)),
        _ => format!("delay {delay}ms"),
    }
}

fn random_path(capacity: f64, rng: &mut Pcg64Mcg) -> Path {
    let (faults, bps) = (random_faults(rng), capacity.round());
    let (words, others_queue_s) = match rng.random_range(0..6) {
        0 => (format!("police rate {bps}bps burst {}b", (capacity / 8.0).max(3000.0).round()), 0.0),
        1 => (format!("rate {}bps fade 75%", bps * 4.0), 0.0),
        // The player's share is about a third.
        2 if capacity > 30_000.0 => {
            (format!("rate {}bps tcp 1 limit {}", bps * 3.0, (bps * 3.0 * 0.4 / 1500.0).round()), 0.4)
        }
        _ => (format!("rate {bps}bps"), 0.0),
    };
    // A link that falls to a hundredth would otherwise hold packets for longer than a connection's timeout.
    let limit = (capacity * LONGEST_QUEUE_S / 1000.0).min(1000.0).round();
    Path { link: link(&format!("{faults} limit {limit} {words}")), least_capacity: capacity, others_queue_s }
}

/// Runs for a time, with a stall now and then.
fn play(rig: &mut Rig, guests: &[Guest], time: f64, rng: &mut Pcg64Mcg) {
    let end = rig.sim.now() + seconds(time);
    while rig.sim.now() < end {
        rig.run(end.since(rig.sim.now()).as_secs_f64().min(rng.random_range(1.0..8.0)));
        let stall = rng.random_range(0.0..0.4);
        if rng.random() {
            rig.sim.stall_server(seconds(stall), &mut rig.town);
        } else {
            rig.sim.set_paused(guests[0], true);
            rig.run(stall);
            rig.sim.set_paused(guests[0], false);
        }
    }
}

fn simulate(seed: u64, cases: &mut Cases) {
    let mut rng = Pcg64Mcg::seed_from_u64(seed);
    let walkers = *[20, 100, 300].choose(&mut rng).unwrap();
    let mut rig = Rig::new(walkers, seed);
    let [server_frame, client_frame] =
        [&[20, 30, 60, 60, 144][..], &[10, 30, 60, 60, 240]].map(|fps| 1.0 / f64::from(*fps.choose(&mut rng).unwrap()));
    rig.sim.frame = seconds(server_frame);
    // With old baselines, as on a long round trip.
    let demand = 30.0 * (90.0 + 6.0 * walkers as f64);
    let guests: Vec<_> =
        (0..*[1, 1, 1, 1, 1, 3, 3, 10, 30].choose(&mut rng).unwrap()).map(|_| rig.join(Link::clean())).collect();
    rig.sim.set_frame(guests[0], seconds(client_frame));
    let is_downloading = rng.random_bool(0.3);
    guests.iter().filter(|_| is_downloading).for_each(|&guest| rig.download_endlessly(guest));
    let (is_traced, line) = (rng.random_bool(0.15), Bottleneck::new(Link::default(), seed));

    let mut last_capacity = 0.0;
    for _ in 0..2 {
        let has_room = rng.random_bool(0.6);
        // A download is entitled to part of the link.
        let room = if has_room { rng.random_range(2.0..6.0) } else { rng.random_range(0.15..0.6) };
        let Path { link, least_capacity, others_queue_s } =
            random_path((demand * room).max(8000.0) * guests.len() as f64, &mut rng);
        let traced = is_traced.then(|| Bottleneck::from_trace(random_trace(least_capacity, &mut rng)));
        line.set(link);
        for &guest in &guests {
            let faults =
                Link { rate_bits_per_s: None, fade: 0.0, policer: None, tcp_flows: 0, limit_packets: 10_000, ..link };
            rig.sim.cable(guest).set(faults);
            rig.sim.cable(guest).set_bottleneck(Direction::Down, traced.as_ref().unwrap_or(&line));
        }
        // What was in flight before a fall in capacity has to drain.
        let backlog_s = (std::mem::replace(&mut last_capacity, least_capacity) * 2.0 / least_capacity).min(20.0);
        play(&mut rig, &guests, SETTLING_S + backlog_s, &mut rng);
        let flows = rig.measure_all(&guests, JUDGED_S, |rig| play(rig, &guests, JUDGED_S, &mut rng));

        let slot = link.slot.map_or(0.0, |[_, most]| most.as_secs_f64());
        let in_flight = (link.delay + link.jitter * 2).as_secs_f64() + slot;
        // Every walker that is watched must have had a packet through.
        let resends = 0.002_f64.log(link.loss.rate.max(0.002)) * server_frame.max(1.0 / 30.0);
        let most_age = in_flight + others_queue_s + resends + server_frame + if is_downloading { 0.6 } else { 0.2 };
        let [age, queue] = [|flow: &Flow| flow.age_p95, |flow: &Flow| flow.queue_p95]
            .map(|figure| flows.iter().map(figure).fold(0.0, f64::max));
        let is_met = queue < MOST_QUEUE_S + others_queue_s && (age < most_age || !has_room);
        if !is_met || std::env::var_os("TRADELANE_SEEDS").is_some_and(|seeds| seeds == *seed.to_string()) {
            let setting = format!(
                "{walkers} walkers, {} players, room {room:.2}, download {is_downloading}, trace {is_traced}",
                guests.len()
            );
            cases.check(is_met, format!("seed {seed}: {setting}, frames {server_frame:.3} {client_frame:.3}, age {age:.2} of {most_age:.2}, queue {queue:.2}, {link:?}"));
        }
    }
}

#[test]
fn states_stay_fresh_where_there_is_room_and_the_queue_stays_bounded_where_there_is_none() {
    let mut cases = Cases::default();
    tradelane_sim::seeds(0..100).for_each(|seed| simulate(seed, &mut cases));
    cases.assert_all_met();
}
