//! A link does what its words say.

use std::time::Duration;

use tradelane::Time;
use tradelane_sim::{Bottleneck, Chance, Distribution, Link, Pipe, Trace};

const PACKETS: u32 = 100_000;

/// Sends a packet each millisecond, and returns each arrival's number and delay in milliseconds.
fn arrivals(words: &str) -> Vec<(u32, f64)> {
    let mut pipe = Pipe::new(words.parse().unwrap(), 1);
    let sent_at = |number: u32| Time::from(Duration::from_millis(number.into()));
    let mut arrived = Vec::new();
    for number in 0..PACKETS + 10_000 {
        if number < PACKETS {
            pipe.push(sent_at(number), &[number.to_le_bytes().as_slice(), &[0; 53]].concat());
        }
        while let Some((arrival, payload)) = pipe.pop(sent_at(number)) {
            let number = u32::from_le_bytes(*payload.first_chunk().unwrap());
            arrived.push((number, arrival.since(sent_at(number)).as_secs_f64() * 1000.0));
        }
    }
    arrived
}

fn share(count: usize) -> f64 {
    count as f64 / f64::from(PACKETS)
}

fn mean_and_deviation(words: &str) -> (f64, f64) {
    let delays: Vec<_> = arrivals(words).into_iter().map(|(_, delay)| delay).collect();
    let mean = delays.iter().sum::<f64>() / delays.len() as f64;
    (mean, (delays.iter().map(|delay| (delay - mean).powi(2)).sum::<f64>() / delays.len() as f64).sqrt())
}

#[track_caller]
fn assert_near(measured: f64, expected: f64, tolerance: f64) {
    assert!((measured - expected).abs() <= tolerance, "{measured} is not {expected} ± {tolerance}");
}

#[test]
fn jitter_has_the_stated_spread() {
    for (distribution, expected, tolerance) in
        [("uniform", 20.0 / 3f64.sqrt(), 0.2), ("normal", 20.0, 0.2), ("pareto", 20.0, 2.0)]
    {
        let (mean, deviation) = mean_and_deviation(&format!("delay 100ms 20ms distribution {distribution}"));
        assert_near(mean, 100.0, 0.3);
        assert_near(deviation, expected, tolerance);
    }
}

#[test]
fn correlated_jitter_repeats_the_last_delay() {
    let mut arrived = arrivals("delay 100ms 20ms 60%");
    arrived.sort_by_key(|(number, _)| *number);
    assert_near(share(arrived.windows(2).filter(|pair| pair[0].1 == pair[1].1).count()), 0.6, 0.01);
}

#[test]
fn correlation_makes_bursts_and_keeps_the_rate() {
    for (words, expected_burst) in [("loss 20%", 1.25), ("loss 20% 75%", 5.0)] {
        let arrived = arrivals(words);
        let bursts = arrived.windows(2).filter(|pair| pair[1].0 > pair[0].0 + 1).count();
        assert_near(share(arrived.len()), 0.8, 0.01);
        assert_near(f64::from(PACKETS - arrived.len() as u32) / bursts as f64, expected_burst, 0.2);
    }
}

#[test]
fn packets_are_duplicated_corrupted_and_reordered_at_their_rates() {
    assert_near(share(arrivals("duplicate 10% 25%").len()), 1.1, 0.005);
    assert_near(share(arrivals("corrupt 10% 25%").len()), 0.9, 0.005);
    let reordered = arrivals("delay 100ms reorder 25% 50%");
    assert_near(share(reordered.iter().filter(|(_, delay)| *delay == 0.0).count()), 0.25, 0.01);
    assert_near(share(reordered.iter().filter(|(_, delay)| *delay == 100.0).count()), 0.75, 0.01);
}

#[test]
fn a_bottleneck_passes_its_rate_and_queues_to_its_limit() {
    // With the overhead a packet is 1,000 bits, so it takes 4 ms at this rate.
    let arrived = arrivals("rate 250kbit limit 50");
    assert_near(share(arrived.len()), 0.25, 0.001);
    assert_near(arrived[10_000].1, 200.0, 4.0);
}

#[test]
fn names_and_words_combine() {
    let link: Link = " Rough\tRATE 1.5mbit limit 20\r\n".parse().unwrap();
    assert_eq!((link.delay, link.jitter), (Duration::from_millis(100), Duration::from_millis(20)));
    assert_eq!((link.distribution, link.reorder), (Distribution::Normal, Chance { rate: 0.25, correlation: 0.5 }));
    assert_eq!((link.rate_bits_per_s.unwrap().get(), link.limit_packets), (1_500_000, 20));
    assert_eq!("loss random 100%".parse(), Ok(Link::cut()));
}

#[test]
fn wrong_words_are_named() {
    for (words, complaint) in [
        ("", "needs a name"),
        ("dealy 50ms", "\"dealy\" is not understood"),
        ("delay", "`delay` needs a time"),
        ("delay 50", "not \"50\""),
        ("delay -5ms", "not \"-5ms\""),
        ("delay 50ms 1,5ms", "not \"1,5ms\""),
        ("delay 99999999999999999999s", "up to an hour"),
        ("loss 101%", "from 0% to 100%"),
        ("loss 0.5", "not \"0.5\""),
        ("rate 0kbit", "above zero"),
        ("police rate 1mbit", "as in `police rate 1mbit burst 16kb`"),
        ("limit 1.5", "whole number"),
        ("reorder 5%", "add `delay"),
        ("delay 5ms distribution normal", "needs some"),
        ("delay 5ms 1ms distribution \u{1b}[2J", r#"not "\u{1b}[2j""#),
    ] {
        let error = words.parse::<Link>().unwrap_err().to_string();
        assert!(error.contains(complaint), "{words:?} gave: {error}");
    }
}

/// Offers 1,000 packets of 1,000 bytes a second, for a minute.
fn flood(pipes: &mut [Pipe]) {
    for now in (0..60_000).map(|millis| Time::from(Duration::from_millis(millis))) {
        for pipe in &mut *pipes {
            pipe.push(now, &[0; 1000 - tradelane_sim::WIRE_OVERHEAD_BYTES]);
            while pipe.pop(now).is_some() {}
        }
    }
}

fn pipe(words: &str) -> Pipe {
    Pipe::new(words.parse().unwrap(), 1)
}

#[test]
fn a_policer_passes_its_rate_and_one_burst_and_delays_nothing() {
    let passed = arrivals("police rate 100kbit burst 2500b");
    assert!(passed.iter().all(|&(_, delay)| delay == 0.0));
    assert_near(passed.len() as f64, 100.0 * 100.0 + 20.0, 1.0);
}

#[test]
fn slots_let_packets_go_in_batches_and_in_order() {
    let arrived = arrivals("slot 10ms 30ms");
    let batches = arrived.chunk_by(|a, b| (f64::from(a.0) + a.1 - f64::from(b.0) - b.1).abs() < 1e-6).count();
    assert!(arrived.is_sorted_by_key(|&(number, _)| number) && arrived.iter().all(|&(_, delay)| delay <= 30.0));
    assert_near(f64::from(PACKETS) / batches as f64, 20.0, 0.5);
}

#[test]
fn a_fading_rate_stays_between_its_bounds() {
    let mut pipes = [pipe("rate 1mbit fade 75% limit 20")];
    flood(&mut pipes);
    assert!((2200..7000).contains(&pipes[0].stats().delivered), "{:?}", pipes[0].stats());
}

#[test]
fn tcp_fills_a_link_and_its_queue() {
    let mut pipe = pipe("delay 20ms rate 2mbit limit 50 tcp 1");
    (0..=600).for_each(|tenths| pipe.push(Duration::from_millis(tenths * 100).into(), &[]));
    assert_near(pipe.stats().tcp_bytes as f64 / 60.0, 250_000.0, 5000.0);
    let waits_ms: Vec<_> = pipe.take_queue_waits()[100..].iter().map(Duration::as_millis).collect();
    assert!((90..140).contains(waits_ms.iter().min().unwrap()) && (250..290).contains(waits_ms.iter().max().unwrap()));
}

#[test]
fn pipes_share_a_bottleneck_whether_it_has_a_rate_or_a_trace() {
    let traced = Bottleneck::from_trace("\u{feff}4\r\n12\r\n\r\n12\r\n".parse().unwrap());
    for bottleneck in [Bottleneck::new("rate 3mbit".parse().unwrap(), 1), traced] {
        let mut pipes = [(); 2].map(|()| pipe("limit 100000"));
        pipes.iter_mut().for_each(|pipe| pipe.set_bottleneck(&bottleneck));
        flood(&mut pipes);
        assert_near(
            pipes.iter().map(|pipe| pipe.stats().delivered_wire_bytes as f64).sum::<f64>() / 60.0,
            375_000.0,
            500.0,
        );
    }
}

#[test]
fn a_bad_trace_is_refused_with_its_line() {
    let error = |text: &str| text.parse::<Trace>().unwrap_err().to_string();
    assert_eq!(error("1\n2.5"), "line 2 should be a whole number of milliseconds, of up to a year, and is \"2.5\"");
    assert_eq!(error("5\n\n4"), "the time on line 3 is earlier than the one before it");
    assert_eq!([error(""), error("0\n0")], ["a trace needs at least one time above zero"; 2]);
}

#[test]
fn a_link_changes_on_its_schedule() {
    let (mut pipe, at) = (pipe("delay 10ms"), |millis| Time::from(Duration::from_millis(millis)));
    pipe.schedule(at(200), "delay 30ms".parse().unwrap());
    pipe.schedule(at(100), Link::cut());
    [99, 100, 200].into_iter().for_each(|millis| pipe.push(at(millis), &[]));
    assert_eq!(Vec::from_iter(std::iter::from_fn(|| Some(pipe.pop(at(300))?.0))), [at(109), at(230)]);
}
