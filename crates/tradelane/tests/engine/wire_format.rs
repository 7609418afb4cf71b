//! Golden bytes. If these change, so has the wire format: raise `PROTOCOL_VERSION` and amend
//! docs/protocol.md.

use std::time::Duration;

use tradelane::*;
use tradelane_sim::{Direction, Game, Guest, Link, Sim};

use crate::support::{Count, Pilot, Say, protocol};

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

#[derive(Replicate, Default)]
struct Paint(#[replicate(from = owner)] u8);

#[derive(Replicate)]
struct Ping(Option<EntityRef>);

impl Action for Ping {}

/// The messages that a flight lacks.
struct Errands {
    body: NetId,
    /// Actions, writes and events.
    heard: [u8; 3],
}

impl Game for Errands {
    fn server_tick(&mut self, server: &mut Server, tick: Tick) {
        let (body, Some(player)) = (self.body, server.players().next().map(|player| player.id())) else { return };
        while let Some(request) = server.next_action() {
            self.heard[0] += 1;
            let spawned = server.spawn().unwrap();
            server.set(body, &Count(tick.0 as u32)).and(server.tear_away(spawned)).unwrap();
            if request.target().is_some() { server.accept(request, &[body]) } else { server.refuse(request, "no") }
                .unwrap();
        }
        while let Some(notice) = server.poll() {
            self.heard[2] += u8::from(matches!(notice, ServerNotice::Event { .. }));
            if let ServerNotice::Write(write) = notice {
                self.heard[1] += 1;
                server.apply(&write, &mut Paint(0)).unwrap();
            }
        }
        match tick.0 {
            8 => server
                .set_owner(body, player)
                .and(server.set(body, &Paint(1)))
                .and(server.set(body, &Probe::default()))
                .unwrap(),
            10 => server.command(body, &Ping(Some(body.into()))).and(server.send_event(To::All, &Ping(None))).unwrap(),
            11 => _ = server.send_bulk(player, BulkTag(1), [7; 5], Priority(0)).unwrap(),
            12 => server.set_world_clock(Duration::from_secs(9), 2.0).unwrap(),
            13 => Simulation::emit(server, body, &Ping(None)).unwrap(),
            14 => server.drive(body, &true).unwrap(),
            16 => server.set_settings(&Count(3)).unwrap(),
            26 => {
                assert!(self.heard.iter().all(|&count| count > 0), "{:?}", self.heard);
                _ = server.kick(player, "bye");
            }
            _ => {}
        }
    }

    fn client_tick(&mut self, _: Guest, client: &mut Client, tick: Tick) {
        let Some(body) = client.owned::<Paint>() else { return };
        match tick.0 % 6 {
            0 => _ = client.act_at(body, body, &Ping(None)).and(client.act(body, &Ping(None))).unwrap(),
            1 => client.set(body, &Paint(tick.0 as u8)).unwrap(),
            2 => client.send_event_at(body, &Ping(None)).and(client.send_event(&Say("hi".into()))).unwrap(),
            3 => client.set_downstream(Bandwidth::from_kbit_per_s(999)),
            _ => {}
        }
    }
}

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

fn transcript<G: Game>(protocol: Protocol, game: impl FnOnce(NetId) -> G) -> String {
    let mut sim = Sim::new(protocol, ServerConfig::default(), 1).unwrap();
    let (guest, mut game) = (sim.connect(Link::default()), game(sim.server.spawn().unwrap()));
    let (cable, mut transcript) = (sim.cable(guest).clone(), format!("version {PROTOCOL_VERSION}\n"));
    [Direction::Down, Direction::Up].into_iter().for_each(|way| cable.record(way));
    while !sim[guest].is_drained() {
        sim.step(&mut game);
        for way in [Direction::Down, Direction::Up] {
            for datagram in cable.take_recorded(way) {
                transcript +=
                    &format!("{way:?} {}\n", datagram.iter().map(|byte| format!("{byte:02x}")).collect::<String>());
            }
        }
    }
    transcript
}

#[test]
fn two_whole_games_are_these_bytes() {
    let flight = protocol().module("m", "1").predicted::<Probe>();
    let state =
        Protocol::new().predicted::<Probe>().component::<Paint>().ordered_component::<Count>().settings::<Count>();
    let pings =
        state.action::<Ping>().command::<Ping>().delayed_server_event::<Ping>().unreliable_client_event::<Ping>();
    let transcript = transcript(flight, |probe| Flight(probe, Probe::default()))
        + &transcript(pings.client_event::<Say>(), |body| Errands { body, heard: [0; 3] });
    assert!(transcript.lines().eq(include_str!("wire_format.txt").lines()), "the datagrams are now:\n{transcript}");
}
