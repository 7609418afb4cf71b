//! How each kind of field is drawn between two states.

use std::f32::consts::PI;

use tradelane::glam::Quat;
use tradelane::{As, Hertz, Protocol, Replicate, ServerConfig};
use tradelane_sim::{Link, Sim};

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Lamp {
    #[replicate(blend = late)]
    glow: f32,
}

fn late(from: &f32, to: &f32, fraction: f32) -> f32 {
    from + (to - from) * fraction * fraction
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Everything {
    /// From 0 to 1, so that it tells the fraction.
    exact: f32,
    #[replicate(step = 1)]
    coarse: f32,
    #[replicate(step = 1, wrap = 360)]
    heading: f32,
    #[replicate(blend = angle)]
    radians: f32,
    #[replicate(step = 0.01, rate = speed)]
    curved: f32,
    #[replicate(step = 0.01, rate = speed, blend = linear)]
    straight: f32,
    #[replicate(step = 0.01)]
    speed: f32,
    #[replicate(blend = step)]
    held: f32,
    #[replicate(blend = step)]
    held_within: Lamp,
    #[replicate(blend = linear)]
    score: i32,
    level: u8,
    #[replicate(degrees = 0.01)]
    turn: Quat,
    exact_turn: Quat,
    #[replicate(with = As<[f32; 2]>)]
    foreign: (f32, f32),
    kept: Option<f32>,
    gained: Option<f32>,
    trail: Vec<f32>,
    grown: Vec<f32>,
    lamp: Lamp,
    #[replicate(initial)]
    name: String,
}

/// The value at a fraction of the way from one state to the next, which are half a second apart.
fn expected(t: f32) -> Everything {
    let (is_done, turn) = (t == 1.0, Quat::from_rotation_y(2.8 + 0.8 * t));
    Everything {
        exact: t,
        coarse: t,
        heading: (350.0 + 20.0 * t) % 360.0,
        radians: PI - 0.1 + 0.2 * t - if is_done { 2.0 * PI } else { 0.0 },
        curved: t * t,
        straight: t,
        speed: 4.0 * t,
        held: if is_done { 1.0 } else { 0.0 },
        held_within: Lamp { glow: if is_done { 1.0 } else { 0.0 } },
        score: 10 - (20.0 * t).round() as i32,
        level: is_done.into(),
        turn,
        exact_turn: if is_done { -turn } else { turn },
        foreign: (t, -t),
        kept: Some(t),
        gained: is_done.then_some(1.0),
        trail: vec![t, 2.0 * t],
        grown: if is_done { vec![1.0, 1.0] } else { vec![0.0] },
        lamp: Lamp { glow: t * t },
        name: "lamp post".into(),
    }
}

#[test]
fn each_field_is_blended_as_it_declares() {
    let config = ServerConfig { send_rate: Hertz::new(2), ..Default::default() };
    let mut sim = Sim::new(Protocol::new().interpolated::<Everything>(), config, 1).unwrap();
    let (guest, entity) = (sim.join(Link::clean()).unwrap(), sim.server.spawn().unwrap());
    let mut frames_between = 0;
    for frame in 0..900 {
        // The change is made on a tick that is sent.
        let has_changed = frame > 600 && (sim.server.tick().0 % 30 == 29 || frames_between > 0 || frame > 640);
        if frame == 0 || has_changed {
            sim.server.set(entity, &expected(has_changed.into())).unwrap();
        }
        sim.step(&mut ());
        let Some(drawn) = sim[guest].drawn().get::<Everything>(entity).filter(|one| (0.01..0.99).contains(&one.exact))
        else {
            continue;
        };
        frames_between += 1;
        let right = expected(drawn.exact);
        let floats = |one: &Everything| {
            let Everything { coarse, heading, radians, curved, straight, speed, foreign, kept, .. } = *one;
            [coarse, heading, radians, curved, straight, speed, foreign.1, kept.unwrap(), one.trail[1], one.lamp.glow]
        };
        let steps = |one: &Everything| {
            (one.held, one.held_within.glow, one.score, one.level, one.gained, one.grown.clone(), one.name.clone())
        };
        let is_near = floats(&drawn).iter().zip(floats(&right)).all(|(a, b)| (a - b).abs() < 1e-3);
        let is_turned = [drawn.turn, drawn.exact_turn].iter().all(|turn| turn.dot(right.turn).abs() > 1.0 - 1e-6);
        assert!(is_near && is_turned && steps(&drawn) == steps(&right), "{drawn:?}\nis not\n{right:?}");
    }
    assert!((28..=30).contains(&frames_between), "{frames_between}");
    assert_eq!(sim[guest].drawn().get::<Everything>(entity), sim[guest].get(entity));
}
