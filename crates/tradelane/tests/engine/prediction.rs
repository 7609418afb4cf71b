//! Inputs, the server's authority, and replays.

use std::collections::BTreeMap;
use std::time::Duration;

use tradelane::{Client, Hertz, NetId, PredictError, Predicted, Protocol, Replicate, Server, ServerConfig, Step, Tick};
use tradelane_sim::{Direction, Game, Guest, Link, Sim};

use crate::support::*;

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
struct Cart {
    #[replicate(step = 0.1, owner_step = 0.001)]
    x: f64,
    #[replicate(to = others)]
    paint: u8,
}

#[derive(Replicate, Default)]
struct Push {
    #[replicate(step = 0.1, min = -1, max = 1)]
    stick: f32,
    boost: f32,
}

/// Where the track ends.
struct Wall(f64);

impl Predicted for Cart {
    type Input = Push;
    type Context = Wall;

    fn step(&mut self, push: &Push, step: &mut Step<Wall>) {
        self.x = (self.x + f64::from(push.stick + push.boost) * 7.0 * step.delta.as_secs_f64()).min(step.context.0);
    }
}

struct Track {
    entity: NetId,
    cart: Cart,
    servers_wall: Wall,
    push: fn(Tick) -> Push,
    predicted: BTreeMap<Tick, f64>,
    actual: BTreeMap<Tick, f64>,
}

impl Game for Track {
    fn server_tick(&mut self, server: &mut Server, tick: Tick) {
        server.step(self.entity, &mut self.cart, &self.servers_wall).unwrap();
        self.actual.insert(tick, self.cart.x);
    }

    fn client_tick(&mut self, _: Guest, client: &mut Client, tick: Tick) {
        if client.owns(self.entity) {
            client.set_input(self.entity, &(self.push)(tick)).unwrap();
            client.predict::<Cart>(self.entity, &Wall(f64::MAX)).unwrap();
            self.predicted.insert(tick, client.predicted::<Cart>(self.entity).unwrap().x);
        }
    }
}

impl Track {
    fn start(link: Link, push: fn(Tick) -> Push) -> (Sim, Guest, Self) {
        let (mut sim, guest) = joined_with(Protocol::new().predicted::<Cart>(), link);
        let track = Self::on(&mut sim, guest, push);
        (sim, guest, track)
    }

    fn on(sim: &mut Sim, guest: Guest, push: fn(Tick) -> Push) -> Self {
        let (entity, cart) = (sim.server.spawn().unwrap(), Cart { x: 0.0, paint: 9 });
        sim.server.set_owner(entity, sim.id(guest)).unwrap();
        Self { entity, cart, servers_wall: Wall(f64::MAX), push, predicted: BTreeMap::new(), actual: BTreeMap::new() }
    }

    fn play(&mut self, sim: &mut Sim, seconds: f64) {
        sim.run(Duration::from_secs_f64(seconds), self);
    }

    /// Whether the last `ticks` that the server ran were all predicted exactly.
    fn agrees_over(&self, ticks: usize) -> bool {
        self.actual.iter().rev().take(ticks).all(|(tick, x)| self.predicted.get(tick) == Some(x))
    }
}

fn forward(_: Tick) -> Push {
    Push { stick: 1.0, boost: 0.0 }
}

fn weaving(tick: Tick) -> Push {
    Push { stick: (tick.0 as f32 * 0.37).sin() + 0.2, boost: 0.0 }
}

#[test]
fn on_a_clean_link_every_tick_is_predicted_exactly_from_the_first() {
    let (mut sim, guest, mut track) = Track::start(Link::clean(), weaving);
    let observer = sim.connect(Link::clean());
    track.play(&mut sim, 20.0);
    let (first, stats) = (*track.predicted.keys().next().unwrap(), sim[guest].prediction());
    assert!(track.agrees_over(track.actual.range(first..).count()));
    assert!(stats.corrections == 0 && stats.inputs_due > 1100 && stats.inputs_on_time == stats.inputs_due, "{stats:?}");
    assert!((4..=5).contains(&sim[guest].tick().unwrap().since(sim.server.tick())));

    let seen_at = sim[observer].tick_of(track.entity).unwrap();
    assert_eq!(
        sim[observer].get(track.entity),
        Some(Cart { x: (track.actual[&seen_at] * 10.0).round() / 10.0, paint: 9 })
    );
}

#[test]
fn at_half_loss_nearly_every_input_is_on_time() {
    let (mut sim, guest, mut track) = Track::start(Link::lossy(), weaving);
    track.play(&mut sim, 120.0);
    let stats = sim[guest].prediction();
    assert!(stats.inputs_due > 7000 && stats.inputs_due - stats.inputs_on_time < 35, "{stats:?}");
}

#[test]
fn a_push_from_the_server_is_one_correction_and_the_inputs_since_are_replayed() {
    let (mut sim, guest, mut track) = Track::start(Link::clean(), weaving);
    track.play(&mut sim, 5.0);
    track.cart.x += 100.0;
    track.play(&mut sim, 1.0);
    assert!(track.agrees_over(50) && !track.agrees_over(60));
    assert_eq!((sim[guest].prediction().corrections, sim.server.players().next().unwrap().corrections()), (1, 1));
}

#[test]
fn a_body_that_the_server_holds_still_does_not_drift_away_on_the_client() {
    let (mut sim, guest, mut track) = Track::start(Link::clean(), forward);
    track.servers_wall = Wall(0.0);
    track.play(&mut sim, 10.0);
    assert_eq!(track.cart.x, 0.0);
    assert!(sim[guest].predicted::<Cart>(track.entity).unwrap().x < 1.5);
}

#[test]
fn without_inputs_a_body_goes_on_briefly_then_stops_and_the_client_recovers() {
    let (mut sim, guest, mut track) = Track::start(Link::clean(), forward);
    track.play(&mut sim, 1.0);
    sim.cable(guest).set_one_way(Direction::Up, Link::cut());
    let last_sent = *track.predicted.values().last().unwrap();
    track.play(&mut sim, 3.0);
    assert!((track.cart.x - last_sent - 0.7).abs() < 0.01, "{} after {last_sent}", track.cart.x);

    sim.cable(guest).set(Link::clean());
    track.play(&mut sim, 5.0);
    assert!(track.agrees_over(30));

    sim.set_paused(guest, true);
    track.play(&mut sim, 6.0);
    sim.set_paused(guest, false);
    track.play(&mut sim, 1.0);
    assert!(track.agrees_over(10));
}

#[test]
fn a_wild_input_gives_no_more_speed_and_poisons_nothing() {
    let (mut sim, guest, mut track) = Track::start(Link::clean(), |_| Push { stick: 1000.0, boost: f32::NAN });
    track.play(&mut sim, 10.0);
    assert!((65.0..=70.3).contains(&track.cart.x), "{}", track.cart.x);
    assert_eq!(sim[guest].prediction().corrections, 0);
}

#[test]
fn inputs_for_a_body_that_was_taken_away_are_ignored_and_counted() {
    let (mut sim, guest, mut track) = Track::start(Link::clean(), forward);
    track.play(&mut sim, 1.0);
    sim.server.set_owner(track.entity, None).unwrap();
    let stopped_at = track.cart.x;
    track.play(&mut sim, 1.0);
    assert_eq!(track.cart.x, stopped_at);
    assert!(sim.server.players().next().unwrap().ignored() > 0);
    assert_eq!(sim[guest].predicted::<Cart>(track.entity), None);
    assert_eq!(sim[guest].predict::<Cart>(track.entity, &Wall(0.0)), Err(PredictError::NotOwned(track.entity)));
}

#[test]
fn a_client_predicts_each_of_up_to_four_bodies_once_a_tick() {
    let (mut sim, guest) = joined_with(Protocol::new().predicted::<Cart>(), Link::clean());
    let carts = [(); 5].map(|()| spawn(&mut sim, &Cart::default()));
    carts.iter().for_each(|&cart| sim.server.set_owner(cart, sim.id(guest)).unwrap());
    wait(&mut sim, 0.5);
    let mut predict = |cart| sim[guest].predict::<Cart>(cart, &Wall(0.0));
    assert_eq!(carts.map(&mut predict), [Ok(()), Ok(()), Ok(()), Ok(()), Err(PredictError::TooManyBodies)]);
    assert_eq!(predict(carts[0]), Err(PredictError::NoTick));
}

#[test]
fn slow_ticks_and_slow_frames_still_have_their_inputs_on_time() {
    for (ticks_per_s, frames_per_s) in [(2, 2), (5, 5), (10, 10), (15, 15), (60, 10), (60, 15)] {
        let config = ServerConfig { tick_rate: Hertz::new(ticks_per_s), ..Default::default() };
        let mut sim = Sim::new(Protocol::new().predicted::<Cart>(), config, 1).unwrap();
        sim.frame = Hertz::new(frames_per_s).interval();
        let guest = sim.join("delay 25ms".parse().unwrap()).unwrap();
        let mut track = Track::on(&mut sim, guest, forward);
        track.play(&mut sim, 30.0);
        let stats = sim[guest].prediction();
        assert!(
            stats.inputs_due > 40 && stats.inputs_on_time == stats.inputs_due,
            "{ticks_per_s} Hz, {frames_per_s} fps: {stats:?}"
        );
    }
}
