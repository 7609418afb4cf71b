//! A link does what its words say.

use std::time::Duration;

use tradelane::Time;
use tradelane_sim::{Chance, Distribution, Link, Pipe};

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
        ("limit 1.5", "whole number"),
        ("reorder 5%", "add `delay"),
        ("delay 5ms distribution normal", "needs some"),
        ("delay 5ms 1ms distribution \u{1b}[2J", r#"not "\u{1b}[2j""#),
    ] {
        let error = words.parse::<Link>().unwrap_err().to_string();
        assert!(error.contains(complaint), "{words:?} gave: {error}");
    }
}
