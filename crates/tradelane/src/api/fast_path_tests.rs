//! Plays one random game with and without each fast path. Nothing that leaves the engine may differ.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use glam::Vec3;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::base::FastPath;
use crate::{
    Client, ClientConfig, ClientId, EntityRef, MemoryTransport, NetId, Owner, PeerId, Position, Protocol, Replicate,
    Server, ServerConfig, ServerNotice, Transport, TransportEvent, Viewpoint, Visibility,
};

const ALL: [FastPath; 8] = [
    FastPath::OverwriteComponent,
    FastPath::PublishKnownChange,
    FastPath::DirtyRun,
    FastPath::EncodeSmallChange,
    FastPath::CompareSameLayout,
    FastPath::RecordRun,
    FastPath::RangeRings,
    FastPath::OverwriteShown,
];
const CLIENTS: usize = 9;
const ENTITIES: usize = 150;
const FRAMES: u32 = 240;
const RANGE_M: f64 = 30.0;

#[derive(Replicate, Clone, Default, Debug)]
struct Body {
    #[replicate(step = 0.01)]
    position: Vec3,
    health: u8,
}

#[derive(Replicate, Default, Debug)]
struct Label {
    text: String,
    target: EntityRef,
}

#[derive(Replicate, Default, Debug)]
struct Purse {
    #[replicate(to = owner)]
    coins: u32,
}

type Log = Arc<Mutex<Vec<String>>>;

/// Logs every datagram that is sent, and then loses some.
struct LossyTransport {
    inner: MemoryTransport,
    log: Log,
    loss: f64,
    random: Pcg64,
}

impl Transport for LossyTransport {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        self.inner.poll()
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        self.log.lock().unwrap().push(format!("{datagram:02x?}"));
        if !self.random.random_bool(self.loss) {
            self.inner.send(peer, datagram);
        }
    }

    fn close(&mut self, peer: PeerId) {
        self.inner.close(peer);
    }
}

struct Game {
    server: Server,
    players: Vec<(ClientId, Vec3)>,
    entities: Vec<(NetId, Body)>,
    random: Pcg64,
}

impl Game {
    fn offset(&mut self, size: f32) -> Vec3 {
        (Vec3::from_array(self.random.random()) - 0.5) * size
    }

    fn spawn(&mut self) -> (NetId, Body) {
        (self.server.spawn().unwrap(), Body { position: self.offset(80.0), health: 100 })
    }

    fn tick(&mut self) {
        for place in 0..self.players.len() {
            let step = self.offset(2.0);
            let (client, position) = &mut self.players[place];
            *position += step;
            self.server.set_viewpoints(*client, &[Viewpoint::At(Position::from(*position))]).unwrap();
        }
        for place in 0..ENTITIES {
            self.change_at_random(place);
            let step = self.offset(0.2);
            let (entity, body) = &mut self.entities[place];
            body.position += step * f32::from(self.random.random_bool(0.9));
            self.server.set(*entity, body).unwrap();
            // The first half of the entities are seen by everyone.
            if place >= ENTITIES / 2 {
                self.server.set_visibility(*entity, Visibility::Within { range: RANGE_M }).unwrap();
                self.server.place(*entity, body.position).unwrap();
            }
        }
    }

    /// Now and then does something that a fast path must leave to the general one.
    fn change_at_random(&mut self, place: usize) {
        let (entity, other) = (self.entities[place].0, self.entities[self.random.random_range(0..ENTITIES)].0);
        match self.random.random_range(0..600) {
            0 => {
                self.server.despawn(entity).unwrap();
                self.entities[place] = self.spawn();
            }
            1 => {
                let text = "a".repeat(self.random.random_range(0..40));
                self.server.set(entity, &Label { text, target: other.into() }).unwrap();
            }
            2 => self.server.remove::<Label>(entity).unwrap(),
            3 => self.server.set(entity, &Purse { coins: self.random.random() }).unwrap(),
            4 if !self.players.is_empty() => {
                let (owner, _) = self.players[self.random.random_range(0..self.players.len())];
                self.server.set_owner(entity, Owner::Client(owner)).unwrap();
            }
            5 => self.entities[place].1.position = self.offset(1e6),
            6..10 => self.entities[place].1.position = self.offset(80.0),
            10..30 => self.entities[place].1.health = self.random.random(),
            // The tick's own write replaces this one, and may put back what was there.
            30..60 => self.server.set(entity, &Body::default()).unwrap(),
            _ => {}
        }
    }
}

/// Every datagram, notice and traffic counter of a game, and what each client ends up with.
fn play(seed: u64, loss: f64) -> Vec<String> {
    let (log, mut random) = (Log::default(), Pcg64::seed_from_u64(seed));
    let mut lossy = |inner| LossyTransport { inner, log: log.clone(), loss, random: Pcg64::from_rng(&mut random) };
    let protocol = Protocol::new().component::<Body>().component::<Label>().component::<Purse>();
    let (listener, connector) = MemoryTransport::listen();
    let mut server = Server::new(protocol.clone(), ServerConfig::default()).unwrap();
    server.add_transport(lossy(listener));
    let config = |number| ClientConfig::named(format!("player{number}"));
    let mut clients: Vec<_> = (0..CLIENTS)
        .map(|number| Client::new(protocol.clone(), config(number), lossy(connector.connect())).unwrap())
        .collect();
    let mut game = Game { server, players: Vec::new(), entities: Vec::new(), random };
    game.entities = (0..ENTITIES).map(|_| game.spawn()).collect();

    let note = |line: String| log.lock().unwrap().push(line);
    for now in (0..FRAMES).map(|frame| Duration::from_micros(16_667) * frame) {
        game.server.receive(now);
        while let Some(notice) = game.server.poll() {
            if let ServerNotice::Joined(client) = notice {
                game.players.push((client, Vec3::ZERO));
            }
        }
        while game.server.next_tick().is_some() {
            game.tick();
        }
        game.server.send();
        for client in &mut clients {
            client.receive(now);
            std::iter::from_fn(|| client.poll()).for_each(|notice| note(format!("{notice:?}")));
            client.send();
        }
    }
    assert_eq!(game.players.len(), CLIENTS);
    note(format!("{:?}", game.server.traffic()));
    for (client, &(entity, _)) in clients.iter().flat_map(|client| game.entities.iter().map(move |one| (client, one))) {
        note(format!("{:?}", (client.get::<Body>(entity), client.get::<Label>(entity), client.get::<Purse>(entity))));
    }
    std::mem::take(&mut log.lock().unwrap())
}

#[test]
fn each_fast_path_gives_what_the_general_path_gives() {
    for (seed, loss) in [(1, 0.0), (2, 0.02), (3, 0.2)] {
        let (expected, _) = FastPath::without(&ALL, || play(seed, loss));
        let each_alone = ALL.map(|on| ALL.into_iter().filter(|&other| other != on).collect());
        for off in each_alone.into_iter().chain([Vec::new()]) {
            let (output, taken) = FastPath::without(&off, || play(seed, loss));
            let difference = output.iter().zip(&expected).find(|(line, expected)| line != expected);
            assert_eq!(difference, None, "seed {seed}, with {taken:?}");
            assert_eq!(output.len(), expected.len(), "seed {seed}, with {taken:?}");
            if off.is_empty() && loss == 0.0 {
                assert_eq!(taken, ALL, "the game must reach every fast path");
            }
        }
    }
}
