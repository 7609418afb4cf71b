//! A steady tick allocates nothing, on the server or on a client. The allocator counts.

use std::collections::BTreeMap;

use tradelane::{
    Client, ClientConfig, MemoryTransport, NetId, Predicted, Protocol, Replicate, Server, ServerConfig, ServerNotice,
    Step, Time,
};

const PLAYERS: usize = 4;
const MOVERS: u32 = 400;

#[derive(Replicate, Default)]
struct Walker {
    #[replicate(step = 0.01, owner_step = 0.001)]
    x: f32,
}

impl Predicted for Walker {
    type Input = i8;
    type Context = ();

    fn step(&mut self, stick: &i8, step: &mut Step<()>) {
        self.x += f32::from(*stick) * step.delta.as_secs_f32();
    }
}

#[derive(Replicate, Default, Debug, PartialEq)]
struct Mover {
    #[replicate(step = 0.01)]
    position: [f32; 3],
    trail: Vec<u8>,
    scores: BTreeMap<u8, u32>,
}

struct Game {
    now: Time,
    server: Server,
    walkers: Vec<(NetId, Walker)>,
    movers: Vec<(NetId, Mover)>,
    clients: Vec<Client>,
}

impl Game {
    fn new() -> Self {
        let protocol = Protocol::new().predicted::<Walker>().component::<Mover>();
        let ((listener, connector), config) = (MemoryTransport::listen(), ServerConfig::default());
        let mut server = Server::new(protocol.clone(), config).unwrap();
        server.add_transport(listener);
        let mover = || Mover { trail: vec![0; 8], scores: [(1, 0), (2, 0)].into(), ..Default::default() };
        let movers = (0..MOVERS).map(|_| (server.spawn().unwrap(), mover())).collect();
        let join = |_| Client::new(protocol.clone(), ClientConfig::default(), connector.connect()).unwrap();
        Self { now: Time::ZERO, server, walkers: Vec::new(), movers, clients: (0..PLAYERS).map(join).collect() }
    }

    fn server_frame(&mut self) {
        let Self { server, walkers, movers, now, .. } = self;
        *now += server.tick_rate().interval();
        server.receive(*now);
        while let Some(notice) = server.poll() {
            if let ServerNotice::Joined(player) = notice {
                let body = server.spawn().unwrap();
                server.set_owner(body, player).unwrap();
                walkers.push((body, Walker::default()));
            }
        }
        while let Some(tick) = server.next_tick() {
            let beat = (tick.0 % 8) as u8;
            walkers.iter_mut().for_each(|(entity, walker)| server.step(*entity, walker, &()).unwrap());
            for (entity, mover) in movers.iter_mut() {
                (mover.position[0], mover.trail[usize::from(beat)]) = (beat.into(), tick.0 as u8 % 32);
                mover.scores.insert(2, beat.into());
                server.set(*entity, mover).unwrap();
            }
        }
        server.send();
    }

    fn client_frames(&mut self) {
        for client in &mut self.clients {
            client.receive(self.now);
            while client.poll().is_some() {}
            while let (Some(tick), Some(me)) = (client.next_tick(), client.owned::<Walker>()) {
                client.set_input(me, &((tick.0 % 3) as i8)).unwrap();
                client.predict::<Walker>(me, &()).unwrap();
            }
            client.send();
            client.drawn().iter::<Walker>().for_each(drop);
        }
    }

    /// Returns the allocations of the server, and of the clients.
    fn play(&mut self, frames: usize) -> [u64; 2] {
        (0..frames).fold([0; 2], |[server, clients], _| {
            [
                server + allocation_counter::measure(|| self.server_frame()).count_total,
                clients + allocation_counter::measure(|| self.client_frames()).count_total,
            ]
        })
    }
}

#[test]
fn a_steady_game_allocates_nothing() {
    let mut game = Game::new();
    // The longest history, that of a link's delays, is full after a minute.
    let warming_up = game.play(3900);
    assert!(warming_up.iter().all(|&count| count > MOVERS.into()), "the allocator does not count: {warming_up:?}");

    let before = (game.clients[0].traffic().received.packets, game.clients[0].prediction().inputs_on_time);
    assert_eq!(game.play(600), [0, 0]);
    let client = &game.clients[0];
    assert!(
        client.traffic().received.packets >= before.0 + 900 && client.prediction().inputs_on_time >= before.1 + 550
    );
}
