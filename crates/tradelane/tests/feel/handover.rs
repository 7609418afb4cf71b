//! A moving body that changes hands.

use std::time::Duration;

use tradelane::{Client, NetId, Predicted, Protocol, Replicate, Server, ServerConfig, Step, Tick, Time};
use tradelane_sim::{Game, Guest, Link, Sim};

#[derive(Replicate, Clone, Default)]
struct Ball {
    #[replicate(step = 0.01, owner_step = 0.0001, rate = speed)]
    x: f64,
    #[replicate(step = 0.01)]
    speed: f64,
}

/// A ball whose type does not say that its speed is its position's rate.
#[derive(Replicate, Clone, Default)]
struct Marble {
    #[replicate(step = 0.001)]
    x: f64,
    #[replicate(step = 0.01)]
    speed: f64,
}

trait Rolling: Predicted<Context = ()> {
    fn new(speed: f64) -> Self;
    fn x(&self) -> f64;
}

macro_rules! rolling {
    ($body:ident) => {
        impl Predicted for $body {
            type Input = ();
            type Context = ();

            fn step(&mut self, _: &(), step: &mut Step<()>) {
                self.x += self.speed * step.delta.as_secs_f64();
            }
        }

        impl Rolling for $body {
            fn new(speed: f64) -> Self {
                Self { x: 0.0, speed }
            }

            fn x(&self) -> f64 {
                self.x
            }
        }
    };
}
rolling!(Ball);
rolling!(Marble);

struct Pitch<B> {
    entity: NetId,
    body: B,
    /// For each client, the furthest that it has drawn the body, and the most that it has drawn it behind that.
    drawn: [(f64, f64); 2],
}

impl<B: Rolling> Game for Pitch<B> {
    fn server_tick(&mut self, server: &mut Server, _: Tick) {
        server.step(self.entity, &mut self.body, &()).unwrap();
    }

    fn client_tick(&mut self, _: Guest, client: &mut Client, _: Tick) {
        client.predict_all::<B>(&()).unwrap();
    }

    fn client_draw(&mut self, guest: Guest, client: &mut Client, _: Time) {
        if let Some(x) = client.drawn().get::<B>(self.entity).map(|body| body.x()) {
            let (furthest, backwards) = &mut self.drawn[guest.number()];
            (*furthest, *backwards) = (furthest.max(x), backwards.max(*furthest - x));
        }
    }
}

/// Passes a body back and forth, and returns the furthest that either player drew it backwards.
fn pass<B: Rolling>(link: &str, speed: f64, seed: u64) -> f64 {
    let mut sim = Sim::new(Protocol::new().predicted::<B>(), ServerConfig::default(), seed).unwrap();
    let guests = [(); 2].map(|()| sim.join(link.parse::<Link>().unwrap()).unwrap());
    guests.iter().for_each(|&guest| sim.set_frame(guest, Duration::from_micros(6944)));
    let mut pitch = Pitch { entity: sim.server.spawn().unwrap(), body: B::new(speed), drawn: Default::default() };
    sim.run(Duration::from_secs(6), &mut pitch);
    pitch.drawn = Default::default();
    for (owner, held_ms) in guests.into_iter().cycle().zip([3000, 3000, 500, 500, 3000]) {
        sim.server.set_owner(pitch.entity, sim.id(owner)).unwrap();
        sim.run(Duration::from_millis(held_ms), &mut pitch);
    }
    pitch.drawn[0].1.max(pitch.drawn[1].1)
}

#[test]
fn a_ball_that_changes_hands_is_never_drawn_going_backwards() {
    for link in ["delay 100ms", "clean", "rough"] {
        for (speed, seed) in [1.0, 10.0, 100.0].into_iter().flat_map(|speed| (0..4).map(move |seed| (speed, seed))) {
            assert_eq!(pass::<Ball>(link, speed, seed), 0.0, "at {speed} m/s on {link} with seed {seed}");
        }
    }
}

#[test]
fn nor_is_one_whose_position_has_no_rate() {
    for link in ["delay 100ms", "clean", "rough"] {
        for seed in 0..4 {
            assert_eq!(pass::<Marble>(link, 10.0, seed), 0.0, "on {link} with seed {seed}");
        }
    }
}
