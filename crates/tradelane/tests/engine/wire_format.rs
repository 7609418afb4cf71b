//! Golden bytes. If these change, so has the wire format: raise `PROTOCOL_VERSION` and amend
//! docs/protocol.md.

use tradelane::{
    Client, NetId, PROTOCOL_VERSION, Predicted, Protocol, Replicate, Server, ServerConfig, Step, Tick, To,
};
use tradelane_sim::{Direction, Game, Guest, Link, Sim};

use crate::support::{Pilot, Say, protocol};

#[derive(Replicate, Default)]
struct Probe {
    #[replicate(step = 0.01, rate = velocity)]
    position: [f32; 2],
    #[replicate(step = 0.01)]
    velocity: [f32; 2],
    #[replicate(degrees = 0.25)]
    rotation: tradelane::glam::Quat,
    fuel: f32,
}

impl Predicted for Probe {
    type Input = bool;
    type Context = ();

    fn step(&mut self, &thrust: &bool, _: &mut Step<()>) {
        self.velocity[0] += if thrust { 0.5 } else { 0.0 };
        self.position[0] += self.velocity[0] / 60.0;
        self.rotation.y += 0.01;
        self.fuel -= 0.5;
    }
}

struct Flight(NetId, Probe);

impl Game for Flight {
    fn server_tick(&mut self, server: &mut Server, tick: Tick) {
        let player = server.players().next().map(|player| player.id());
        match tick.0 {
            ..8 => server.set_owner(self.0, player).and(server.step(self.0, &mut self.1, &())).unwrap(),
            8..=10 => server
                .set(self.0, &Pilot { model: "x".into(), log: (0..tick.0 as u32).collect(), ..Default::default() })
                .unwrap(),
            12 => server.despawn(self.0).unwrap(),
            14 => server.send_event(To::All, &Say("bye".into())).unwrap(),
            16 => server.shutdown(),
            _ => {}
        }
    }

    fn client_tick(&mut self, _: Guest, client: &mut Client, _: Tick) {
        client
            .owned::<Probe>()
            .inspect(|&probe| client.set_input(probe, &true).and(client.predict::<Probe>(probe, &())).unwrap());
    }
}

#[test]
fn a_whole_game_is_these_bytes() {
    let protocol: Protocol = protocol().module("m", "1").predicted::<Probe>();
    let mut sim = Sim::new(protocol, ServerConfig::default(), 1).unwrap();
    let (guest, mut flight) = (sim.connect(Link::default()), Flight(sim.server.spawn().unwrap(), Probe::default()));
    let (cable, mut transcript) = (sim.cable(guest).clone(), format!("version {PROTOCOL_VERSION}\n"));
    [Direction::Down, Direction::Up].into_iter().for_each(|way| cable.record(way));
    while !sim[guest].is_drained() {
        sim.step(&mut flight);
        for way in [Direction::Down, Direction::Up] {
            for datagram in cable.take_recorded(way) {
                transcript +=
                    &format!("{way:?} {}\n", datagram.iter().map(|byte| format!("{byte:02x}")).collect::<String>());
            }
        }
    }
    assert!(transcript.lines().eq(include_str!("wire_format.txt").lines()), "the datagrams are now:\n{transcript}");
}
