//! The upstream, each link's own rate, priorities and the bulk lane.

use std::time::Duration;

use tradelane::limits::MAX_BULK_BACKLOG_BYTES;
use tradelane::{
    Bandwidth, BulkTag, Client, ClientNotice, Hertz, Lane, NetId, Priority, SendError, Server, ServerConfig,
    ServerNotice, Simulation, Tick, Viewpoint, Visibility,
};
use tradelane_sim::{Direction, Game, Guest, Link, Sim};

use crate::support::*;

/// Changes every entity on every tick, by about 50 bytes.
struct Churn(Vec<NetId>);

impl Churn {
    fn of(sim: &mut Sim, count: usize) -> Self {
        Self((0..count).map(|_| sim.server.spawn().unwrap()).collect())
    }
}

impl Game for Churn {
    fn server_tick(&mut self, server: &mut Server, tick: Tick) {
        self.0.iter().for_each(|&entity| {
            server.set(entity, &Pilot { name: format!("{:>48}", tick.0), ..Default::default() }).unwrap()
        });
    }
}

fn server(upstream_kbit: Option<u64>, seed: u64) -> Sim {
    Sim::new(
        protocol(),
        ServerConfig { upstream: upstream_kbit.map(Bandwidth::from_kbit_per_s), ..Default::default() },
        seed,
    )
    .unwrap()
}

/// What each client is sent over `seconds`, in kbit/s on the wire.
fn kbit_per_s<const N: usize>(sim: &mut Sim, game: &mut impl Game, guests: [Guest; N], seconds: u64) -> [f64; N] {
    let sent = |sim: &Sim| guests.map(|guest| sim.cable(guest).stats(Direction::Down).wire_bytes);
    let before = sent(sim);
    sim.run(Duration::from_secs(seconds), game);
    std::array::from_fn(|n| (sent(sim)[n] - before[n]) as f64 / 125.0 / seconds as f64)
}

fn percentile(mut samples: Vec<Duration>, percent: usize) -> Duration {
    samples.sort();
    samples[samples.len() * percent / 100]
}

fn noise(len: usize) -> Vec<u8> {
    (0..len as u32).map(|at| (at.wrapping_mul(0x9E37_79B9) >> 24) as u8).collect()
}

#[test]
fn a_bottleneck_is_filled_but_its_queue_is_not() {
    let mut is_met = true;
    let steady = ["delay 5ms", "delay 20ms", "delay 50ms", "delay 150ms"].map(|words| (words, 0.8, 1));
    // With a fifth of the acks missing as well, the link's capacity is only roughly known.
    let noisy = [("delay 100ms 5ms loss 1%", 0.8), ("delay 50ms loss 20%", 0.7)];
    let noisy = noisy.into_iter().flat_map(|(words, least)| (0..4).map(move |seed| (words, least, seed)));
    for (words, least_used, seed) in steady.into_iter().chain(noisy) {
        let mut sim = server(None, seed);
        let guest = sim.join(words.parse().unwrap()).unwrap();
        // 55 full packets are two seconds at this rate, and 210 entities want ten times the rate.
        sim.cable(guest).set_one_way(Direction::Down, format!("{words} rate 256kbit limit 55").parse().unwrap());
        let (mut churn, before) = (Churn::of(&mut sim, 210), sim.cable(guest).stats(Direction::Down));
        sim.run(Duration::from_secs(60), &mut churn);
        let (after, waits) =
            (sim.cable(guest).stats(Direction::Down), sim.cable(guest).take_queue_waits(Direction::Down));
        let (used, p95) =
            ((after.bottleneck_time - before.bottleneck_time).as_secs_f64() / 60.0, percentile(waits, 95));
        println!("{words}: {p95:?} of queue at p95, {:.0}% used", used * 100.0);
        is_met &= p95 < Duration::from_millis(100) && used > least_used;
    }
    assert!(is_met);
}

#[test]
fn a_very_slow_link_with_a_deep_queue_is_kept_and_used() {
    let mut is_met = true;
    for (kbit, is_slow_from_the_start) in
        [36, 44, 56, 64, 96].into_iter().flat_map(|kbit| [(kbit, true), (kbit, false)])
    {
        let (mut sim, slow) = (server(None, 1), format!("delay 50ms rate {kbit}kbit").parse().unwrap());
        let mut churn = Churn::of(&mut sim, 210);
        let guest = sim.join(if is_slow_from_the_start { slow } else { Link::clean() }).unwrap();
        wait(&mut sim, if is_slow_from_the_start { 0.0 } else { 5.0 });
        sim.cable(guest).set_one_way(Direction::Down, slow);
        sim.run(Duration::from_secs(30), &mut churn);
        sim.cable(guest).take_queue_waits(Direction::Down);
        let [sent] = kbit_per_s(&mut sim, &mut churn, [guest], 30);
        assert!(sim.id(guest).is_some_and(|id| sim.server.player(id).is_some()), "lost at {kbit} kbit/s");
        let p95 = percentile(sim.cable(guest).take_queue_waits(Direction::Down), 95);
        println!("{kbit} kbit/s: {sent:.0} sent, {p95:?} of queue at p95");
        is_met &= sent > f64::from(kbit) * 0.7 && p95 < Duration::from_millis(400);
    }
    assert!(is_met);
}

#[test]
fn a_link_follows_changes_of_capacity_and_of_route() {
    let (mut sim, guest) = joined(Link::clean());
    let mut churn = Churn::of(&mut sim, 210);
    for (words, kbit) in [("delay 50ms", 2000), ("delay 50ms", 200), ("delay 200ms", 1000), ("delay 20ms", 500)] {
        sim.cable(guest).set_one_way(Direction::Down, format!("{words} rate {kbit}kbit").parse().unwrap());
        sim.run(Duration::from_secs(20), &mut churn);
        sim.cable(guest).take_queue_waits(Direction::Down);
        let [sent] = kbit_per_s(&mut sim, &mut churn, [guest], 20);
        let p95 = percentile(sim.cable(guest).take_queue_waits(Direction::Down), 95);
        assert!(
            sent > f64::from(kbit) * 0.75 && p95 < Duration::from_millis(200),
            "{words} at {kbit}: {sent}, {p95:?}"
        );
    }
}

#[test]
fn jitter_reordering_and_random_loss_do_not_starve_bulk() {
    for seed in 0..60 {
        // Of what is sent on `lossy`, at most half can arrive.
        for (name, least) in [("rough", 0.8), ("lossy", 0.35)] {
            let mut sim = server(Some(512), seed);
            let guest = sim.join(name.parse().unwrap()).unwrap();
            sim.server.send_bulk(sim.id(guest).unwrap(), BulkTag(0), noise(4 << 20), Priority(0)).unwrap();
            wait(&mut sim, 30.0);
            let share = sim[guest].bulk_progress().next().unwrap().done_bytes as f64 / 30.0 / 64_000.0;
            println!("{name}: {:.0}% of the share arrived as payload", share * 100.0);
            assert!(share > least, "{name}, seed {seed}: {share}");
        }
    }
}

#[test]
fn a_small_event_arrives_within_360_ms_at_half_loss() {
    let mut sim = Sim::new(protocol(), ServerConfig { tick_rate: Hertz::new(30), ..Default::default() }, 1).unwrap();
    sim.frame = Duration::from_millis(1);
    let guest = sim.join(Link::lossy()).unwrap();
    let (mut sent_at, mut delays) = (std::collections::VecDeque::new(), Vec::new());
    for frame in 0..2_000_000 {
        // At any moment within a tick.
        if frame % 251 == 0 {
            sim.server.send_event(sim.id(guest).unwrap(), &Say("x".repeat(32))).unwrap();
            sent_at.push_back(sim.now());
        }
        sim.step(&mut ());
        let heard = notices(&mut sim[guest]).iter().filter(|notice| matches!(notice, ClientNotice::Event(_))).count();
        delays.extend(sent_at.drain(..heard).map(|then| sim.now().since(then)));
    }
    let p99 = percentile(delays, 99);
    println!("{p99:?} at p99");
    assert!(p99 <= Duration::from_millis(360) && sent_at.len() < 3, "{p99:?}");
}

#[test]
fn the_upstream_is_shared_max_min_fairly_and_can_change() {
    let mut sim = server(Some(1000), 1);
    let guests @ [idle, modest, ..] = [(); 4].map(|()| sim.join(Link::clean()).unwrap());
    let (mut churn, idle) = (Churn::of(&mut sim, 200), sim.id(idle));
    sim.server.set_filter(move |sighting| Some(sighting.client) != idle);
    sim[modest].set_downstream(Bandwidth::from_kbit_per_s(100));
    for (upstream, expected) in [(1000, [18.0, 100.0, 430.0, 430.0]), (250, [18.0, 75.0, 75.0, 75.0])] {
        sim.server.set_upstream(Bandwidth::from_kbit_per_s(upstream));
        sim.run(Duration::from_secs(5), &mut churn);
        let rates = kbit_per_s(&mut sim, &mut churn, guests, 10);
        assert!(rates.iter().zip(expected).all(|(rate, expected)| (rate / expected - 1.0).abs() < 0.06), "{rates:?}");
        assert!(rates.iter().sum::<f64>() <= upstream as f64);
    }
    // Packets are spread over the second, not sent at its start.
    for _ in 0..20 {
        let before = sim.cable(guests[3]).stats(Direction::Down).wire_bytes;
        sim.run(Duration::from_millis(100), &mut churn);
        assert!((600..1300).contains(&(sim.cable(guests[3]).stats(Direction::Down).wire_bytes - before)));
    }
}

#[test]
fn near_and_important_entities_are_sent_more_often_and_nothing_starves() {
    let mut sim = server(Some(256), 1);
    let guest = sim.join(Link::clean()).unwrap();
    let (mut churn, id) = (Churn::of(&mut sim, 90), sim.id(guest).unwrap());
    sim.server.set_viewpoints(id, &[Viewpoint::At([0.0, 0.0].into())]).unwrap();
    for (&entity, (distance, importance)) in churn.0.iter().zip([(10.0, 1.0), (90.0, 1.0), (90.0, 3.0)].repeat(30)) {
        sim.server.set_visibility(entity, Visibility::Within { range: 100.0 }).unwrap();
        sim.server.place(entity, [distance, 0.0]).and(sim.server.set_importance(entity, importance)).unwrap();
    }
    sim.server.send_bulk(id, BulkTag(0), noise(1 << 20), Priority(0)).unwrap();
    (0..20).for_each(|_| sim.server.send_event(id, &Say("x".repeat(50_000))).unwrap());
    sim.run(Duration::from_secs(20), &mut churn);

    let mut changes = [0; 90];
    for notice in notices(&mut sim[guest]) {
        let ClientNotice::Changed { entity, .. } = notice else { continue };
        changes[churn.0.iter().position(|&other| other == entity).unwrap()] += 1;
    }
    let [near, far, important] = [0, 1, 2].map(|kind| f64::from(*changes.iter().skip(kind).step_by(3).min().unwrap()));
    assert!(
        far >= 10.0 && (4.0..6.0).contains(&(near / far)) && (2.4..3.6).contains(&(important / far)),
        "{near} {far} {important}"
    );
    let received = sim[guest].traffic().received;
    let [ordered, latest, bulk] =
        [Lane::Ordered, Lane::Latest, Lane::Bulk].map(|lane| received.lane(lane).bytes() / 20.0 / 32_000.0);
    assert!(
        (0.4..=0.5).contains(&ordered) && latest > 0.25 && (0.08..=0.125).contains(&bulk),
        "{ordered} {latest} {bulk}"
    );
}

#[test]
fn r12_large_payloads_and_too_many_events_arrive_or_fail_at_once_and_movement_stays_fresh() {
    let mut sim = server(Some(4000), 1);
    let guest = sim.join("delay 50ms loss 5%".parse().unwrap()).unwrap();
    let (mut churn, id, sizes) = (Churn::of(&mut sim, 10), sim.id(guest).unwrap(), [10_000_000, 1000, 0, 100_000]);
    sizes.iter().for_each(|&len| {
        _ = sim.server.send_bulk(id, BulkTag(len as u64), noise(len), Priority(-(len as i64))).unwrap()
    });
    assert_eq!(
        sim.server.send_bulk(id, BulkTag(1), vec![0; MAX_BULK_BACKLOG_BYTES], Priority(0)),
        Err(SendError::BulkBacklog)
    );
    let too_large = sim.server.send_bulk(id, BulkTag(1), vec![0; MAX_BULK_BACKLOG_BYTES + 1], Priority(0));
    assert_eq!(too_large, Err(SendError::DownloadTooLarge(MAX_BULK_BACKLOG_BYTES + 1)));
    sim.run(Duration::from_secs(1), &mut churn);

    let (mut accepted, mut refused, mut heard, mut arrived) = (0, 0, 0, Vec::new());
    for frame in 0..100 * 60 {
        // For ten seconds, ten times the budget.
        match (frame < 600).then(|| sim.server.send_event(id, &Say("x".repeat(84_000)))) {
            Some(Ok(())) => accepted += 1,
            Some(Err(error)) => refused += u32::from(error == SendError::Backlog),
            None => {}
        }
        sim.step(&mut churn);
        assert!(
            churn.0.iter().all(|&entity| sim.server.tick().since(sim[guest].tick_of(entity).unwrap()) < 15),
            "frame {frame}"
        );
        for notice in notices(&mut sim[guest]) {
            heard += u32::from(matches!(notice, ClientNotice::Event(_)));
            let ClientNotice::Bulk { tag, bytes } = notice else { continue };
            assert!(bytes == noise(tag.0 as usize));
            arrived.push(bytes.len());
        }
    }
    assert_eq!((arrived, heard, accepted + refused), (vec![0, 1000, 100_000, 10_000_000], accepted, 600));
    assert!(refused > 400);
}

#[test]
fn a_payload_can_be_followed_overtaken_and_cancelled() {
    let mut sim = server(Some(800), 1);
    let guest = sim.join(Link::clean()).unwrap();
    let id = sim.id(guest).unwrap();
    let [first, second, third] =
        [1, 2, 3].map(|tag| sim.server.send_bulk(id, BulkTag(tag), noise(200_000), Priority(0)).unwrap());
    wait(&mut sim, 1.0);
    let (sent, got) = (sim.server.bulk_progress(id, first).unwrap(), sim[guest].bulk_progress().next().unwrap());
    assert!(
        10_000 < sent.done_bytes
            && sent.done_bytes <= got.done_bytes
            && (got.tag, got.total_bytes) == (BulkTag(1), 200_000)
    );

    assert!(sim.server.set_bulk_priority(id, third, Priority(1)) && sim.server.cancel_bulk(id, first));
    wait(&mut sim, 8.0);
    use ClientNotice::{Bulk, BulkCancelled};
    assert!(matches!(
        notices(&mut sim[guest])[1..],
        [BulkCancelled(BulkTag(1)), Bulk { tag: BulkTag(3), .. }, Bulk { tag: BulkTag(2), .. }]
    ));
    assert!(
        matches!(server_notices(&mut sim.server).last(), Some(ServerNotice::BulkDelivered { id, .. }) if *id == second)
    );
    assert!(!sim.server.cancel_bulk(id, second) && sim.server.bulk_progress(id, second).is_none());
}

/// Four walkers, and the longest that a client has gone without news of one.
struct Walkers {
    entities: [NetId; 4],
    last_news: [(u32, Duration); 4],
    longest_freeze: Duration,
    now: Duration,
}

impl Game for Walkers {
    fn server_tick(&mut self, server: &mut Server, tick: Tick) {
        self.entities.iter().for_each(|&walker| server.set(walker, &Count(tick.0 as u32)).unwrap());
        self.now += server.tick_rate().interval();
    }

    fn client_frame(&mut self, _: Guest, client: &mut Client) {
        while client.poll().is_some() {}
        for (&walker, (place, heard_at)) in self.entities.iter().zip(&mut self.last_news) {
            self.longest_freeze = self.longest_freeze.max(self.now - *heard_at);
            if let Some(Count(new)) = client.get(walker).filter(|new| *new != Count(*place)) {
                (*place, *heard_at) = (new, self.now);
            }
        }
    }
}

#[test]
fn ten_thousand_props_that_spawn_or_change_at_once_do_not_freeze_the_walkers_beside_them() {
    let mut sim = Sim::new(protocol(), ServerConfig::default(), 1).unwrap();
    let guest = sim.join(Link::clean()).unwrap();
    let entities = [(); 4].map(|()| spawn(&mut sim, &Count(0)));
    let mut walkers =
        Walkers { entities, last_news: Default::default(), longest_freeze: Duration::ZERO, now: Duration::ZERO };
    sim.run(Duration::from_secs(2), &mut walkers);
    let props: Vec<_> = (0..10_000).map(|_| sim.server.spawn().unwrap()).collect();
    for value in [u32::MAX, 1 << 31] {
        props.iter().for_each(|&prop| sim.server.set(prop, &Count(value)).unwrap());
        let start = walkers.now;
        walkers.longest_freeze = Duration::ZERO;
        while !props.iter().all(|&prop| sim[guest].get(prop) == Some(Count(value))) {
            sim.step(&mut walkers);
        }
        let (freeze, took) = (walkers.longest_freeze, walkers.now - start);
        assert!(freeze < Duration::from_millis(100) && took < Duration::from_millis(820), "{freeze:?} in {took:?}");
        sim.run(Duration::from_secs(2), &mut walkers);
    }
}

#[test]
fn a_record_that_is_larger_than_a_round_does_not_wait_for_ever_behind_the_players_own_body() {
    struct Steering(NetId);
    impl Game for Steering {
        fn client_tick(&mut self, _: Guest, client: &mut Client, _: Tick) {
            if client.owns(self.0) {
                client.set_input(self.0, &1u8).unwrap();
                client.input::<u8>(self.0).unwrap();
            }
        }
    }
    let mut sim = Sim::new(protocol().input::<u8>(), ServerConfig::default(), 1).unwrap();
    let (guest, body) = (sim.join(Link::clean()).unwrap(), spawn(&mut sim, &Count(0)));
    sim.server.set_owner(body, sim.id(guest)).unwrap();
    sim[guest].set_downstream(Bandwidth::from_kbit_per_s(40));
    sim.run(Duration::from_secs(2), &mut Steering(body));
    let large = spawn(&mut sim, &Pilot { name: "x".repeat(800), ..Default::default() });
    let crowd: Vec<_> = (0..100).map(|count| spawn(&mut sim, &Count(count))).collect();
    sim.run(Duration::from_secs(3), &mut Steering(body));
    assert!(sim[guest].contains(large) && crowd.iter().all(|&one| sim[guest].contains(one)));
}
