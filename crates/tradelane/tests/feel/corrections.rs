//! Thresholds, smoothing and commands.

use std::time::Duration;

use tradelane::glam::{DQuat, DVec2};
use tradelane::{Hertz, Protocol, ProtocolError, SendError, Server, ServerConfig, SetupError, Tuning};
use tradelane_sim::{Direction, Link};

use crate::rink::*;

fn tuned(tuning: Tuning) -> Rink {
    Rink::with(Protocol::new().tuned::<Puck>(tuning), ServerConfig::default(), 1)
}

#[test]
fn each_kind_of_field_has_its_threshold() {
    type Meddling = fn(&mut Puck);
    let cases: [(Meddling, Option<&str>); 9] = [
        (|puck| puck.position.y += 0.09, None),
        (|puck| puck.position.y += 0.11, Some("position")),
        (|puck| puck.velocity.y += 1.0, None),
        (|puck| puck.velocity.y += 2.5, Some("velocity")),
        (|puck| puck.rotation = DQuat::from_rotation_x(1.9f64.to_radians()), None),
        (|puck| puck.rotation = DQuat::from_rotation_x(2.1f64.to_radians()), Some("rotation")),
        (|puck| puck.charge += 0.09, None),
        (|puck| puck.charge += 0.11, Some("charge")),
        (|puck| puck.presses += 1, Some("presses")),
    ];
    for (place, (meddle, field)) in cases.into_iter().enumerate() {
        let mut rink = Rink::new(1);
        let (guest, puck) = rink.player(Link::clean(), Stick::RIGHT);
        meddle(rink.puck(puck));
        rink.run(2.0);
        let fields: Vec<_> = rink.corrections(guest).iter().map(|correction| correction.field).collect();
        assert_eq!(fields, Vec::from_iter(field), "case {place}");
    }
}

#[test]
fn a_correction_is_told_with_its_tick_and_both_errors() {
    let mut rink = tuned(Tuning { position_m: 1.0, ..Default::default() });
    let (guest, puck) = rink.player(Link::clean(), Stick::RIGHT);
    rink.puck(puck).position.y += 0.5;
    rink.run(1.0);
    let tick = rink.sim.server.tick();
    rink.puck(puck).rotation = DQuat::from_rotation_z(52f64.to_radians());
    rink.run(1.0);
    let [correction] = rink.corrections(guest)[..] else { panic!("{:?}", rink.corrections(guest)) };
    assert!(correction.entity == puck && correction.component.is::<Puck>());
    assert!((1..=2).contains(&correction.tick.since(tick)));
    assert!((correction.position_error_m - 0.5).abs() < 1e-9 && (correction.orientation_error_deg - 52.0).abs() < 0.02);

    let protocol = Protocol::new().tuned::<Puck>(Tuning { other: f64::NAN, ..Default::default() });
    let error = Server::new(protocol, ServerConfig::default()).err();
    assert_eq!(error, Some(SetupError::Protocol(ProtocolError::Tuning("Puck".into()))));
}

#[test]
fn p2_orientations_of_179_and_181_degrees_are_2_apart() {
    for (threshold, is_corrected) in [(1.9, true), (2.1, false)] {
        let mut rink = tuned(Tuning { orientation_deg: threshold, ..Default::default() });
        let (guest, puck) = rink.player(Link::clean(), Stick::RIGHT);
        for degrees in [179f64, 181.0] {
            rink.forget();
            rink.puck(puck).rotation = DQuat::from_rotation_y(degrees.to_radians());
            rink.run(2.0);
        }
        let errors: Vec<_> = rink.corrections(guest).iter().map(|one| one.orientation_error_deg).collect();
        assert!(errors.len() == usize::from(is_corrected) && errors.iter().all(|error| (error - 2.0).abs() < 0.02));
        // It is smoothed the short way round, too.
        let half_turn = DQuat::from_rotation_y(std::f64::consts::PI);
        let drawn = rink.screen(guest).frames.iter().map(|(_, pucks)| pucks[&puck].rotation.angle_between(half_turn));
        assert!(longest(drawn).to_degrees() < 1.02);
    }
}

#[test]
fn p2_a_nan_is_corrected_whatever_the_threshold_and_never_spreads_to_what_is_drawn() {
    let mut rink = tuned(Tuning { other: f64::INFINITY, ..Default::default() });
    let (guest, puck) = rink.player(Link::clean(), Stick::RIGHT);
    rink.play.clients_ice.poisons = true;
    rink.step();
    rink.play.clients_ice.poisons = false;
    assert!(rink.sim[guest].predicted::<Puck>(puck).unwrap().charge.is_nan());
    rink.run(1.0);
    assert_eq!(rink.corrections(guest).iter().map(|one| one.field).collect::<Vec<_>>(), ["charge"]);
    assert_eq!(rink.sim[guest].drawn().get::<Puck>(puck).unwrap().charge, 0.0);
    assert!(rink.path(guest, puck).iter().all(|(_, position)| position.is_finite()));
}

#[test]
fn a_step_with_floating_point_noise_converges_with_no_storm() {
    for link in [Link::clean(), Link::rough(), Link::lossy()] {
        let mut rink = Rink::new(1);
        // Far worse than any two processors differ, and biased, so that it builds up.
        (rink.play.servers_ice.noise, rink.play.clients_ice.noise) = ((0.0002, 1), (0.0006, 2));
        let (guest, puck) = rink.player(link, Stick::RIGHT);
        let replays = rink.sim[guest].prediction().replays;
        rink.run(60.0);
        rink.screen(guest).stick = Stick::default();
        rink.run(10.0);
        let replays = rink.sim[guest].prediction().replays - replays;
        assert!((3..=8).contains(&rink.corrections(guest).len()) && replays <= 9, "{replays}");
        assert_eq!(rink.sim[guest].predicted(puck), Some(*rink.puck(puck)));
    }
}

#[test]
fn the_own_body_is_drawn_evenly_between_ticks() {
    let mut rink = Rink::new(1);
    let (guest, puck) = rink.player(Link::clean(), Stick::RIGHT);
    rink.run(2.0);
    assert!(longest(rink.moves(guest, puck).iter().map(|one| one.x - SPEED / 144.0)) < 0.002);
}

#[test]
fn a_small_correction_fades_at_the_same_pace_at_any_frame_rate() {
    for frames_per_s in [30, 60, 240] {
        let mut rink = Rink::new(1);
        let (guest, puck) = rink.player(Link::clean(), Stick::RIGHT);
        rink.sim.set_frame(guest, Hertz::new(frames_per_s).interval());
        rink.puck(puck).position.y = 1.0;
        rink.run(2.0);
        let path = rink.path(guest, puck);
        let start = path.iter().rev().find(|(_, position)| position.y == 0.0).unwrap().0;
        for (now, position) in path.into_iter().filter(|(now, _)| *now >= start) {
            let left = 0.1f64.powf(ms(now.since(start)) / 400.0);
            assert!((1.0 - position.y - left).abs() < 2e-4, "{frames_per_s}: {position} after {:?}", now.since(start));
        }
    }
}

#[test]
fn a_second_correction_adds_to_the_first_without_a_jump() {
    let mut rink = Rink::new(1);
    let (guest, puck) = rink.player(Link::clean(), Stick::RIGHT);
    for change in [1.0, -2.0, 0.5] {
        rink.puck(puck).position.y += change;
        rink.run(0.1);
    }
    rink.run(3.0);
    assert!(rink.corrections(guest).len() == 3 && longest(rink.moves(guest, puck).iter().map(|one| one.y)) < 0.07);
    assert_eq!(rink.path(guest, puck).last().unwrap().1.y, -0.5);
}

#[test]
fn a_large_correction_snaps_as_does_any_if_the_tuning_says_so() {
    for (tuning, error) in [(Tuning::default(), 4.5), (Tuning { absorb_in: Duration::ZERO, ..Default::default() }, 0.5)]
    {
        let mut rink = tuned(tuning);
        let (guest, puck) = rink.player(Link::clean(), Stick::RIGHT);
        rink.puck(puck).position.y = error;
        rink.run(1.0);
        assert_eq!(longest(rink.moves(guest, puck).iter().map(|one| one.y)), error);
    }
}

#[test]
fn an_impulse_is_no_correction_and_is_smoothed_in_and_a_teleport_snaps() {
    for link in [Link::clean(), Link::rough()] {
        let mut rink = Rink::new(1);
        let (guest, puck) = rink.player(link, Stick::RIGHT);
        rink.sim.server.command(puck, &Order::Shove(DVec2::Y * 8.0)).unwrap();
        rink.run(3.0);
        let shoved = rink.puck(puck).position;
        assert!(shoved.y > 0.7 && longest(rink.moves(guest, puck).iter().map(|one| one.y)) < 0.08);

        rink.forget();
        rink.sim.server.command(puck, &Order::Warp(shoved + DVec2::Y)).unwrap();
        rink.run(1.0);
        assert!((longest(rink.moves(guest, puck).iter().map(|one| one.y)) - 1.0).abs() < 1e-6);
        assert_eq!(rink.sim[guest].prediction().corrections, 0);
    }
}

#[test]
fn a_command_that_is_given_ahead_needs_no_replay_and_survives_one() {
    for link in [Link::clean(), Link::rough(), Link::lossy()] {
        let mut rink = Rink::new(1);
        let (guest, puck) = rink.player(link, Stick::RIGHT);
        let replays = rink.sim[guest].prediction().replays;
        for meddles in [false, true] {
            let tick = rink.sim.server.unpredicted_tick(puck);
            rink.sim.server.command_at(puck, tick, &Order::Shove(DVec2::Y * 8.0)).unwrap();
            // The server's news of this reaches the client after it has predicted the command.
            while rink.sim.server.tick() + 4 < tick {
                rink.step();
            }
            rink.puck(puck).presses += u32::from(meddles);
            rink.run(3.0);
            assert_eq!(rink.sim[guest].prediction().replays - replays, meddles.into());
            assert_eq!(rink.sim[guest].predicted::<Puck>(puck).unwrap().position.y, rink.puck(puck).position.y);
        }
        assert!(rink.puck(puck).position.y > 1.4);
        for tick in [rink.sim.server.tick(), rink.sim.server.tick() + 601] {
            assert_eq!(rink.sim.server.command_at(puck, tick, &Order::Warp(DVec2::ZERO)), Err(SendError::CommandTick));
        }
    }
}

#[test]
fn an_action_moves_its_body_on_its_tick_in_replays_too_unless_it_is_refused() {
    let mut rink = Rink::new(1);
    let (guest, puck) = rink.player(Link::rough(), Stick::RIGHT);
    rink.puck(puck).presses += 1;
    rink.sim[guest].act(puck, &Dash).unwrap();
    for _ in 0..60 {
        rink.run(0.03);
        assert_eq!(rink.sim[guest].predicted::<Puck>(puck).unwrap().position.y, 1.0);
    }
    assert_eq!((rink.puck(puck).position.y, rink.corrections(guest).len()), (1.0, 1));

    rink.play.judge = Box::new(|server, request| server.refuse(request, "tired").unwrap());
    rink.sim[guest].act(puck, &Dash).unwrap();
    rink.run(0.05);
    assert_eq!(rink.sim[guest].predicted::<Puck>(puck).unwrap().position.y, 2.0);
    rink.run(1.0);
    assert_eq!(rink.sim[guest].predicted::<Puck>(puck).unwrap().position.y, 1.0);
}

#[test]
fn a_body_that_follows_another_collides_with_it_in_prediction_and_in_replays() {
    let mut rink = Rink::new(1);
    let (_, leader) = rink.player(Link::clean(), Stick { tilt: DVec2::X * 0.6, button: false });
    (rink.play.servers_ice.spacing, rink.play.clients_ice.spacing) = (1.0, 1.0);
    let (guest, follower) = rink.player(Link::rough(), Stick::RIGHT);
    rink.run(10.0);
    rink.forget();
    rink.puck(follower).presses += 1;
    rink.run(5.0);
    assert!((rink.puck(leader).position.x - rink.puck(follower).position.x - 1.05).abs() < 0.02);
    assert_eq!(rink.corrections(guest).iter().map(|one| one.field).collect::<Vec<_>>(), ["presses"]);
}

#[test]
fn an_action_that_comes_late_is_not_taken_back_and_shown_again() {
    for outage_s in [0.08, 0.3] {
        let mut rink = Rink::new(1);
        let (guest, puck) = rink.player(Link::clean(), Stick::RIGHT);
        rink.sim.cable(guest).set_one_way(Direction::Up, Link::cut());
        rink.sim[guest].act(puck, &Dash).unwrap();
        rink.run(outage_s);
        rink.sim.cable(guest).set(Link::clean());
        rink.run(2.0);
        let heights: Vec<_> = rink.path(guest, puck).iter().map(|(_, position)| position.y).collect();
        assert!(
            heights[6..].iter().all(|y| (y - 1.0).abs() < 1e-9) && rink.puck(puck).position.y == 1.0,
            "{heights:?}"
        );
    }
}

#[test]
fn a_body_that_changes_hands_jumps_for_neither_player() {
    let mut rink = Rink::new(1);
    let (taker, (giver, puck)) = (rink.watcher(Link::rough()), rink.player(Link::rough(), Stick::RIGHT));
    rink.screen(taker).stick = Stick::RIGHT;
    rink.sim.server.set_owner(puck, rink.sim.id(taker)).unwrap();
    rink.run(3.0);
    assert!(rink.sim[taker].predicted::<Puck>(puck).is_some() && rink.sim[giver].predicted::<Puck>(puck).is_none());
    for guest in [giver, taker] {
        assert!(longest(rink.moves(guest, puck).iter().map(|one| one.length())) < 0.09);
    }
}
