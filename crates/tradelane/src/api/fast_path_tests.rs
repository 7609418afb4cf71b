//! Plays one random game with and without each fast path, and on several threads. Nothing that leaves the engine may differ.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use glam::Vec3;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::base::FastPath;
use crate::{
    AttachedTo, Client, ClientConfig, ClientId, EntityRef, MemoryTransport, NetId, Owner, PeerId, Pose, Position,
    Protocol, Replicate, Server, ServerConfig, ServerNotice, Threads, To, Transport, TransportEvent, Viewpoint,
    Visibility,
};

const ALL: [FastPath; 7] = [
    FastPath::OverwriteComponent,
    FastPath::PublishKnownChange,
    FastPath::DirtyRun,
    FastPath::EncodeSmallChange,
    FastPath::RecordRun,
    FastPath::SceneIndex,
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

#[derive(Replicate, Debug)]
struct Footstep(u8);

/// Counts the jobs that it has run on other threads.
struct ScopedThreads(usize, Arc<AtomicUsize>);

impl Threads for ScopedThreads {
    fn count(&self) -> usize {
        self.0
    }

    fn run(&self, copies: usize, job: &(dyn Fn() + Sync)) {
        self.1.fetch_add(copies, Ordering::Relaxed);
        std::thread::scope(|scope| (0..copies).for_each(|_| _ = scope.spawn(job)));
    }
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
    /// What queries of scenes have found.
    found: Vec<NetId>,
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
            let position = body.position;
            if place % 3 == 0 {
                self.move_pose(place, position);
            }
            let (entity, body) = &self.entities[place];
            // The first half of the entities are seen by everyone.
            if place >= ENTITIES / 2 {
                self.server.set_visibility(*entity, Visibility::Within { range: RANGE_M }).unwrap();
                self.server.place(*entity, body.position).unwrap();
            }
        }
    }

    /// A pose is interpolated, is finer for its owner, and may be attached.
    fn move_pose(&mut self, place: usize, position: Vec3) {
        let (entity, other) = (self.entities[place].0, self.entities[self.random.random_range(0..ENTITIES / 3) * 3].0);
        let parent =
            self.server.get::<Pose>(entity).and_then(|pose| pose.parent.0).filter(|&one| self.server.contains(one));
        let parent = match self.random.random_range(0..200) {
            0 => Some(other),
            1..4 => None,
            _ => parent,
        };
        let mut pose = Pose { parent: AttachedTo(parent), ..Pose::at(position.into()) };
        // A write fails if it would close a cycle of parents.
        match self.random.random_range(0..10) {
            0 => self.server.send_event_at(entity, To::All, &Footstep(self.random.random())).unwrap(),
            1..5 => _ = crate::Simulation::commit(&mut self.server, entity, &mut pose),
            _ => _ = self.server.set(entity, &pose),
        }
        let (centre, client) = (self.offset(80.0), self.players.get(place % CLIENTS).map(|&(client, _)| client));
        let rewound = client.map(|client| self.server.rewind_by(client, Duration::from_millis(place as u64 * 3)));
        for scene in rewound.into_iter().chain([self.server.scene()]).filter(|_| place.is_multiple_of(15)) {
            self.found.extend(scene.near::<Pose>(centre.into(), 25.0).map(|(entity, _)| entity));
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
fn play(seed: u64, loss: f64, threads: Option<ScopedThreads>) -> Vec<String> {
    let (log, mut random) = (Log::default(), Pcg64::seed_from_u64(seed));
    let mut lossy = |inner| LossyTransport { inner, log: log.clone(), loss, random: Pcg64::from_rng(&mut random) };
    let protocol = Protocol::new().component::<Body>().component::<Label>().component::<Purse>();
    let protocol = protocol.posed::<Pose>().unreliable_server_event::<Footstep>().client_event::<Footstep>();
    let (listener, connector) = MemoryTransport::listen();
    let mut server = Server::new(protocol.clone(), ServerConfig::default()).unwrap();
    server.add_transport(lossy(listener));
    threads.into_iter().for_each(|threads| server.lend_threads(threads));
    let config = |number| ClientConfig::named(format!("player{number}"));
    let mut clients: Vec<_> = (0..CLIENTS)
        .map(|number| Client::new(protocol.clone(), config(number), lossy(connector.connect())).unwrap())
        .collect();
    let mut game = Game { server, players: Vec::new(), entities: Vec::new(), found: Vec::new(), random };
    game.entities = (0..ENTITIES).map(|_| game.spawn()).collect();

    let note = |line: String| log.lock().unwrap().push(line);
    for now in (0..FRAMES).map(|frame| Duration::from_micros(16_667) * frame) {
        game.server.receive(now);
        while let Some(notice) = game.server.poll() {
            if let ServerNotice::Joined(client) = notice {
                game.players.push((client, Vec3::ZERO));
            }
            note(format!("{notice:?}"));
        }
        while game.server.next_tick().is_some() {
            game.tick();
        }
        game.server.send();
        for client in &mut clients {
            client.receive(now);
            std::iter::from_fn(|| client.poll()).for_each(|notice| note(format!("{notice:?}")));
            if client.status() != &crate::Status::Joining && game.random.random_bool(0.2) {
                client.send_event(&Footstep(1)).unwrap();
            }
            client.send();
        }
    }
    assert_eq!(game.players.len(), CLIENTS);
    assert!(game.found.len() > 1000);
    note(format!("{:?}", (game.server.traffic(), &game.found)));
    for (client, &(entity, _)) in clients.iter().flat_map(|client| game.entities.iter().map(move |one| (client, one))) {
        note(format!("{:?}", (client.get::<Body>(entity), client.get::<Label>(entity), client.get::<Purse>(entity))));
    }
    std::mem::take(&mut log.lock().unwrap())
}

#[test]
fn each_fast_path_gives_what_the_general_path_gives() {
    for (seed, loss) in [(1, 0.0), (2, 0.02), (3, 0.2)] {
        let (expected, _) = FastPath::without(&ALL, || play(seed, loss, None));
        let each_alone = ALL.map(|on| ALL.into_iter().filter(|&other| other != on).collect());
        for off in each_alone.into_iter().chain([Vec::new()]) {
            let (output, taken) = FastPath::without(&off, || play(seed, loss, None));
            let difference = output.iter().zip(&expected).find(|(line, expected)| line != expected);
            assert_eq!(difference, None, "seed {seed}, with {taken:?}");
            assert_eq!(output.len(), expected.len(), "seed {seed}, with {taken:?}");
            if off.is_empty() && loss == 0.0 {
                assert_eq!(taken, ALL, "the game must reach every fast path");
            }
        }
    }
}

#[test]
fn any_number_of_threads_gives_what_one_gives() {
    for (seed, loss) in [(1, 0.0), (2, 0.02), (3, 0.2)] {
        let expected = play(seed, loss, None);
        for count in [2, 3, 16] {
            let jobs = Arc::new(AtomicUsize::new(0));
            let output = play(seed, loss, Some(ScopedThreads(count, jobs.clone())));
            assert_eq!(output.iter().zip(&expected).find(|(line, expected)| line != expected), None, "seed {seed}");
            assert_eq!(output.len(), expected.len(), "seed {seed}");
            assert!(jobs.load(Ordering::Relaxed) > FRAMES as usize * 2);
        }
    }
}
