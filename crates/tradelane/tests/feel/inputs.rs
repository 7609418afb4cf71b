//! Inputs, and the clock that keeps them on time.

use tradelane::glam::DVec2;
use tradelane::{Hertz, PredictError};
use tradelane_sim::{Direction, Guest, Link};

use crate::rink::*;

/// Zigzags, so that any input that is missed soon shows. Returns how many were.
fn weave(rink: &mut Rink, guest: Guest, seconds: u32) -> u64 {
    let missed = |rink: &Rink| rink.sim[guest].prediction().inputs_due - rink.sim[guest].prediction().inputs_on_time;
    let before = missed(rink);
    for turn in 0..seconds * 10 {
        rink.screen(guest).stick.tilt = DVec2::from_angle(f64::from(turn) * 2.0);
        rink.run(0.1);
    }
    missed(rink) - before
}

#[test]
fn p5_a_client_that_stalls_for_longer_than_its_history_recovers_within_a_second_and_disturbs_nobody() {
    for link in [Link::clean(), Link::rough()] {
        let mut rink = Rink::new(1);
        let [(staller, stalled), (other, others)] = [link, Link::clean()].map(|link| rink.player(link, Stick::RIGHT));
        rink.sim.set_paused(staller, true);
        rink.run(6.0);
        assert_eq!(rink.puck(stalled).velocity, DVec2::ZERO);
        rink.sim.set_paused(staller, false);
        rink.run(1.0);

        assert_eq!(rink.puck(stalled).velocity, DVec2::X * SPEED);
        let corrections = rink.corrections(staller).len();
        weave(&mut rink, staller, 3);
        assert!(corrections <= 1 && rink.corrections(staller).len() == corrections);
        let errors = rink.moves(other, others).into_iter().map(|one| one.distance(DVec2::X * SPEED / 144.0));
        assert!(rink.corrections(other).is_empty() && longest(errors) < 0.003);
    }
}

#[test]
fn p5_a_clock_that_runs_a_hundredth_fast_or_slow_misses_no_input_and_draws_as_smoothly() {
    for speed in [0.99, 1.01] {
        let mut rink = Rink::new(1);
        let [(guest, _), (_, other)] = [(); 2].map(|()| rink.player(Link::clean(), Stick::RIGHT));
        rink.sim.set_clock_speed(guest, speed);
        rink.run(1.0);
        assert_eq!((weave(&mut rink, guest, 60), rink.corrections(guest).len()), (0, 0), "at {speed}");
        assert!(ms(rink.sim[guest].prediction().input_lead) < 25.0);
        assert!(longest(rink.moves(guest, other).iter().map(|one| one.x - SPEED / 144.0)) < 0.008);
    }
}

#[test]
fn the_lead_follows_a_link_that_gets_slower_or_lossy_and_comes_back() {
    let mut rink = Rink::new(1);
    let (guest, _) = rink.player(Link::clean(), Stick::RIGHT);
    for (words, settling_s, most_missed, lead_ms) in [
        ("delay 120ms", 3, 0, 0.0..100.0),
        ("delay 400ms", 3, 0, 0.0..330.0),
        ("lossy", 10, 5, 110.0..200.0),
        ("delay 50ms loss 10% 80%", 30, 25, 90.0..260.0),
        ("clean", 60, 0, 0.0..25.0),
    ] {
        rink.sim.cable(guest).set(words.parse().unwrap());
        weave(&mut rink, guest, settling_s);
        let (missed, stats) = (weave(&mut rink, guest, 10), rink.sim[guest].prediction());
        assert!(missed <= most_missed && lead_ms.contains(&ms(stats.input_lead)), "{words}: {missed} of {stats:?}");
    }
}

#[test]
fn p6_a_client_that_ticks_twice_as_fast_or_far_into_the_future_gains_no_speed() {
    for (clock_speed, hears_the_server) in [(2.0, true), (2.0, false), (4.0, false)] {
        let mut rink = Rink::new(1);
        let (guest, puck) = rink.player(Link::clean(), Stick { tilt: DVec2::new(1000.0, f64::NAN), button: false });
        rink.sim.set_clock_speed(guest, clock_speed);
        rink.sim.cable(guest).set_one_way(Direction::Down, if hears_the_server { Link::clean() } else { Link::cut() });
        let (start, first_tick) = (rink.puck(puck).position, rink.sim.server.tick());
        rink.run(2.4);

        let (moved, ticks) = (rink.puck(puck).position - start, rink.sim.server.tick().since(first_tick));
        assert!(moved.x > 5.0 && moved.x <= SPEED * ticks as f64 / 60.0 && moved.y == 0.0, "{moved}");
        // What is more than two seconds ahead is not kept.
        let ignored = rink.sim.server.players().next().unwrap().ignored();
        assert!(hears_the_server || (ignored > 0 && rink.sim[guest].tick() > Some(first_tick + 280)), "{ignored}");
    }
}

#[test]
fn p10_a_button_that_is_down_for_one_frame_is_pressed_exactly_once_at_any_frame_rate() {
    for (frames_per_s, link) in
        [20, 60, 240].into_iter().flat_map(|rate| [(rate, Link::clean()), (rate, Link::rough())])
    {
        let mut rink = Rink::new(1);
        let (guest, puck) = rink.player(link, Stick::RIGHT);
        rink.sim.set_frame(guest, Hertz::new(frames_per_s).interval());
        // The server's frames are short too, so that the presses fall all over a tick.
        rink.sim.frame = Hertz::new(251).interval();
        rink.run(3.0);
        for _ in 0..50 {
            rink.screen(guest).stick.button = true;
            rink.run(0.107);
        }
        rink.run(1.0);
        let predicted = rink.sim[guest].predicted::<Puck>(puck).unwrap().presses;
        assert_eq!((rink.puck(puck).presses, predicted, rink.corrections(guest).len()), (50, 50, 0), "{frames_per_s}");
    }
}

#[test]
fn a_missing_input_repeats_the_last_without_its_press_and_a_late_press_still_counts() {
    let mut rink = Rink::new(1);
    let (guest, puck) = rink.player(Link::clean(), Stick::RIGHT);
    let press_for_one_tick = |rink: &mut Rink| {
        rink.sim[guest].set_input(puck, &Stick { button: true, ..Stick::RIGHT }).unwrap();
        rink.step();
    };
    press_for_one_tick(&mut rink);
    rink.sim.cable(guest).set_one_way(Direction::Up, Link::cut());
    rink.run(0.13);
    assert_eq!((rink.puck(puck).presses, rink.puck(puck).velocity.x), (1, SPEED));
    rink.run(0.5);
    assert_eq!((rink.puck(puck).presses, rink.puck(puck).velocity.x), (1, 0.0));

    rink.sim.cable(guest).set(Link::clean());
    rink.run(30.0);
    rink.sim.cable(guest).set_one_way(Direction::Up, "delay 110ms".parse().unwrap());
    press_for_one_tick(&mut rink);
    rink.run(0.1);
    assert_eq!(rink.puck(puck).presses, 1);
    rink.run(1.0);
    assert_eq!(rink.puck(puck).presses, 2);
}

/// Whether any input was lost in the first second of each of two lives.
fn loses_inputs_at_first(link: Link, seed: u64) -> [bool; 2] {
    let mut rink = Rink::new(seed);
    let guest = rink.watcher(link);
    [0, 1].map(|life| {
        let (puck, replays) = (rink.give_puck(guest), rink.sim[guest].prediction().replays);
        while rink.sim[guest].predicted::<Puck>(puck).is_none() {
            rink.step();
        }
        rink.screen(guest).stick.button = true;
        let missed = weave(&mut rink, guest, 1);
        // At rest, the least trace of a lost input is replayed away. The count of missed inputs serves only the
        // first life, as it takes in the last ones given to a body that has gone.
        rink.screen(guest).stick = Stick::default();
        rink.run(1.5);
        assert_eq!((rink.corrections(guest).len(), rink.puck(puck).presses), (0, 1), "seed {seed} on {link:?}");
        rink.play.pucks.clear();
        rink.sim.server.despawn(puck).unwrap();
        rink.run(1.5);
        rink.sim[guest].prediction().replays > replays || (missed > 0 && life == 0)
    })
}

#[test]
fn p11_the_first_second_after_joining_or_respawning_has_no_correction_and_no_lost_input() {
    // On the rough link one input in a few thousand is late at any time, and these are 6,000.
    for (link, most) in [(Link::clean(), 0), (Link::typical(), 0), (Link::rough(), 2)] {
        let losses: Vec<_> = (0..50).map(|seed| loses_inputs_at_first(link, seed)).collect();
        assert!(losses.concat().into_iter().filter(|&is_lost| is_lost).count() <= most, "{losses:?} on {link:?}");
    }
}

#[test]
fn only_an_owned_body_takes_an_input_of_a_registered_type() {
    let mut rink = Rink::new(1);
    let [(guest, own), (_, others)] = [(); 2].map(|()| rink.player(Link::clean(), Stick::RIGHT));
    assert_eq!(rink.sim[guest].set_input(others, &Stick::RIGHT), Err(PredictError::NotOwned(others)));
    assert!(rink.sim[guest].set_input(own, &1i32).unwrap_err().to_string().contains("add `.input::<i32>()`"));
}

#[test]
fn taking_an_input_releases_its_presses_and_leaves_the_rest_unrounded() {
    let mut rink = Rink::new(1);
    let (guest, puck) = rink.player(Link::clean(), Stick::default());
    let mut stick = Stick { tilt: DVec2::splat(0.123_456), button: true };
    rink.sim[guest].take_input(puck, &mut stick).unwrap();
    rink.run(1.0);
    assert_eq!((stick.tilt.x, stick.button, rink.puck(puck).presses), (0.123_456, false, 1));
}
