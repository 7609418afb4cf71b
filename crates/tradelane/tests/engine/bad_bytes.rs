//! Whatever a peer sends, the worst outcome is the end of that peer's connection.

use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane::{
    Action, ActionError, Client, Disconnect, Forecast, NetId, Predicted, Protocol, Replicate, Server, ServerConfig,
    ServerNotice, Status, Step, Tick, To,
};
use tradelane_sim::{Direction, Game, Guest, Link, Sim};

use crate::support::*;

#[derive(Replicate, Default)]
struct Slider(#[replicate(step = 0.01)] f32);

#[derive(Replicate)]
struct Nudge(f32);

#[derive(Replicate)]
struct Tally(u32);

impl Action for Tally {
    fn predict(&self, forecast: &mut Forecast) -> Result<(), ActionError> {
        let spawned = forecast.spawn()?;
        forecast.set(spawned, &Slider(1.0)).and(forecast.set(forecast.body(), &Count(self.0)))
    }
}

impl Predicted for Slider {
    type Input = Vec<i8>;
    type Context = ();

    fn step(&mut self, input: &Vec<i8>, step: &mut Step<()>) {
        self.0 += input.iter().copied().map(f32::from).chain(step.commands().map(|Nudge(by)| *by)).sum::<f32>();
        if step.tick.0.is_multiple_of(5) {
            step.emit(Nudge(0.0));
        }
    }

    fn declare(protocol: Protocol) -> Protocol {
        protocol.command::<Nudge>().delayed_server_event::<Nudge>().action::<Tally>().ordered_component::<Count>()
    }
}

/// Keeps every kind of message on the wire.
#[derive(Default)]
struct Busy {
    sliders: Vec<(NetId, Slider)>,
    passer_by: Option<NetId>,
}

impl Game for Busy {
    fn server_tick(&mut self, server: &mut Server, tick: Tick) {
        while let Some(notice) = server.poll() {
            let ServerNotice::Joined(client) = notice else { continue };
            self.sliders.push((server.spawn().unwrap(), Slider(0.0)));
            server.set_owner(self.sliders[self.sliders.len() - 1].0, client).ok();
        }
        while let Some(request) = server.next_action() {
            server.rewind(&request).iter::<Slider>().for_each(drop);
            server.set(request.body(), &Count(request.get::<Tally>().unwrap().0)).unwrap();
            server.command(request.body(), &Nudge(1.0)).unwrap();
            match self.passer_by.filter(|_| tick.0.is_multiple_of(2)) {
                Some(entity) => server.accept(request, &[entity]),
                None => server.refuse(request, "no"),
            }
            .unwrap();
        }
        self.sliders.iter_mut().for_each(|(entity, slider)| server.step(*entity, slider, &()).unwrap());
        if tick.0.is_multiple_of(8) {
            let (entity, len) = (server.spawn().unwrap(), [3, 300][(tick.0 / 8 % 2) as usize]);
            server
                .set(
                    entity,
                    &Pilot { model: format!("model {tick}").into(), log: vec![u32::MAX; len], ..Default::default() },
                )
                .unwrap();
            server.set(entity, &Slider(2.0)).unwrap();
            server.set_world_clock(Duration::from_secs(tick.0), 2.0).unwrap();
            self.passer_by.replace(entity).inspect(|&old| server.despawn(old).unwrap());
            server.send_event(To::All, &Say("hello".into())).unwrap();
        }
    }

    fn client_tick(&mut self, _: Guest, client: &mut Client, tick: Tick) {
        client.iter::<Pilot>().for_each(drop);
        client.send_event(&Say("hi".into())).ok();
        client.owned::<Slider>().map(|slider| client.set_input(slider, &vec![1i8; tick.0 as usize % 4]));
        client.predict_all::<Slider>(&()).ok();
        client.owned::<Slider>().filter(|_| tick.0.is_multiple_of(7)).map(|slider| client.act(slider, &Tally(1)));
        client.drawn().iter::<Slider>().for_each(drop);
        client.clocks();
    }
}

fn damage(datagram: &mut Vec<u8>, rng: &mut Pcg64Mcg) {
    let at = rng.random_range(0..datagram.len());
    match rng.random_range(0..6) {
        0 => datagram.truncate(at),
        1 => datagram[at..].iter_mut().for_each(|byte| *byte = rng.random()),
        2 => datagram[at..].fill(*[0, 0xFF].choose(rng).unwrap()),
        3 => datagram.extend((0..rng.random_range(1..1200)).map(|_| rng.random::<u8>())),
        _ => datagram[at] ^= 1 << rng.random_range(0..8),
    }
}

#[test]
fn damaged_datagrams_panic_neither_end_and_leave_other_players_alone() {
    let mut endings = 0;
    for seed in 0..1500 {
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let (mut sim, mut game) =
            (Sim::new(protocol().predicted::<Slider>(), ServerConfig::default(), seed).unwrap(), Busy::default());
        let [victim, bystander] = [(); 2].map(|()| sim.connect("delay 20ms".parse().unwrap()));
        let direction = *[Direction::Up, Direction::Down].choose(&mut rng).unwrap();
        sim.run(Duration::from_millis(rng.random_range(0..800)), &mut game);

        let cable = sim.cable(victim).clone();
        cable.record(direction);
        for _ in 0..30 {
            cable.set_one_way(direction, Link::cut());
            sim.step(&mut game);
            cable.set_one_way(direction, Link::default());
            for mut datagram in cable.take_recorded(direction) {
                if rng.random_bool(0.5) {
                    damage(&mut datagram, &mut rng);
                }
                cable.inject(direction, &datagram);
            }
        }
        sim.run(Duration::from_millis(500), &mut game);
        endings += u32::from(sim.id(victim).is_none());
        assert!(sim.id(bystander).is_some() && sim[bystander].prediction().corrections == 0, "seed {seed}");
    }
    assert!(endings > 1000, "only {endings} were noticed");
}

#[test]
fn both_ends_learn_what_was_wrong() {
    let (mut sim, guest) = joined(Link::clean());
    sim.cable(guest).inject(Direction::Up, &[0; 1101]);
    wait(&mut sim, 0.5);
    let expected = Disconnect::BadData("a datagram is too large".into());
    assert!(
        matches!(server_notices(&mut sim.server).last(), Some(ServerNotice::Left { reason, .. }) if *reason == expected)
    );
    assert_eq!(*sim[guest].status(), Status::Disconnected(expected));
}
