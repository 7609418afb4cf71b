//! A monitor on loopback, over a game in virtual time.

mod browser;
mod metrics;
mod page;
mod routes;

use std::io::{Read, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpStream};
use std::time::Duration;

use serde_json::Value;
use tradelane::{Bandwidth, ClientConfig, NetId, Protocol, Replicate, ServerConfig, Viewpoint, Visibility};
use tradelane_monitor::Monitor;
use tradelane_sim::{Guest, Link, Sim};

/// It would run if it were taken for markup, and would end a label if it were not escaped.
const TAG: &str = r#"<img src=x onerror="document.title='run'">\"#;
const ANY_PORT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0);
const FRAME_TOOK: Duration = Duration::from_millis(3);

#[derive(Replicate, Default)]
struct Sheep {
    steps: u32,
}

#[derive(Replicate, Default)]
struct Dog {
    position: [i32; 2],
    heading: u8,
    is_barking: bool,
}

#[derive(Replicate, Default)]
struct Whistle {
    pitch: u32,
}

fn protocol() -> Protocol {
    Protocol::new().component::<Sheep>().component::<Dog>().client_event::<Whistle>()
}

struct Farm {
    sim: Sim,
    monitor: Monitor,
    guests: Vec<Guest>,
    flock: Vec<NetId>,
    dogs: Vec<NetId>,
}

impl Farm {
    fn empty(address: SocketAddr) -> Self {
        let sim = Sim::new(protocol(), ServerConfig::default(), 1).unwrap();
        let (guests, flock, dogs) = Default::default();
        Self { sim, monitor: Monitor::listen(address).unwrap(), guests, flock, dogs }
    }

    /// Ada is at the origin with two sheep, and the other player far off with one.
    fn new() -> Self {
        let mut farm = Self::empty(ANY_PORT);
        let downstream = Some(Bandwidth::from_bytes_per_s(9000));
        farm.join_as(ClientConfig { downstream, ..ClientConfig::named("Ada") }, [0.0, 0.0], Link::clean());
        farm.join_as(ClientConfig::named(TAG), [500.0, 0.0], Link::lossy());
        farm.flock = [[10.0, 20.0], [-30.0, 0.0], [520.0, 30.0]].map(|place| farm.spawn(place)).into();
        farm.run(600);
        farm
    }

    /// Twenty players with a dog and three sheep each. Mia, the thirteenth, loses half of her packets.
    fn crowded() -> Self {
        let names = "Ada Ben Cleo Dev Elif Finn Gus Hana Ivo Jun Kai Lena Mia Noor Omar Pia Quin Rosa Sam Tess";
        let mut farm = Self::empty(ANY_PORT);
        for (number, name) in (0..).zip(names.split(' ')) {
            let spiral = |turns: f64| [turns.cos(), turns.sin()].map(|part| part * 12.0 * turns.sqrt());
            let turns = f64::from(number) * 2.4 + 1.0;
            let loss = if name == "Mia" { 50 } else { number % 2 };
            let link = format!("delay {}ms loss {loss}%", 10 + number * 7 % 40).parse().unwrap();
            farm.join_as(ClientConfig::named(name), spiral(turns), link);
            let [dog, flock @ ..] = [0.1, 0.3, 0.7, 1.3].map(|ahead| farm.spawn(spiral(turns + ahead)));
            farm.dogs.push(dog);
            farm.flock.extend(flock);
        }
        farm.run(600);
        farm
    }

    fn join(&mut self, name: &str) -> Guest {
        self.join_as(ClientConfig::named(name), [0.0, 0.0], Link::clean())
    }

    fn join_as(&mut self, config: ClientConfig, place: [f64; 2], link: Link) -> Guest {
        let guest = self.sim.connect_as(protocol(), config, link).unwrap();
        let id = self.sim.finish_joining(guest, &mut ()).unwrap();
        self.sim.server.set_viewpoints(id, &[Viewpoint::At(place.into())]).unwrap();
        self.guests.push(guest);
        guest
    }

    fn leave(&mut self, guest: Guest) {
        self.sim[guest].disconnect();
        self.run(200);
    }

    fn spawn(&mut self, place: [f64; 2]) -> NetId {
        let server = &mut self.sim.server;
        let entity = server.spawn().unwrap();
        server.set_visibility(entity, Visibility::Within { range: 50.0 }).and(server.place(entity, place)).unwrap();
        entity
    }

    fn run(&mut self, frames: usize) {
        (0..frames).for_each(|_| self.frame());
    }

    /// Stops the loop between two frames for as long as this many ticks last. The next frame catches up.
    fn pause_between_frames(&mut self, ticks: u32) {
        self.sim.skip(self.sim.frame * ticks);
        self.frame();
    }

    fn frame(&mut self) {
        let steps = self.sim.server.tick().0 as u32;
        self.flock.iter().for_each(|&sheep| self.sim.server.set(sheep, &Sheep { steps }).unwrap());
        // It jumps about, so that it is the costliest field.
        let position = [7919, 104_729].map(|prime: u32| (steps.wrapping_pow(3).wrapping_mul(prime) % 100_003) as i32);
        let dog = Dog { position, heading: (steps / 4) as u8, is_barking: steps % 60 < 10 };
        self.dogs.iter().for_each(|&entity| self.sim.server.set(entity, &dog).unwrap());
        self.sim.step(&mut ());
        self.monitor.observe(&self.sim.server, FRAME_TOOK);
    }

    /// Keeps the game going while another thread visits.
    fn while_running<R: Send>(&mut self, visit: impl FnOnce(SocketAddr) -> R + Send) -> R {
        self.visit(Self::frame, visit)
    }

    /// Answers another thread's requests, but lets no virtual time pass, however long the visit takes.
    fn while_holding<R: Send>(&mut self, visit: impl FnOnce(SocketAddr) -> R + Send) -> R {
        self.visit(|farm| farm.monitor.observe(&farm.sim.server, Duration::ZERO), visit)
    }

    fn visit<R: Send>(&mut self, frame: fn(&mut Self), visit: impl FnOnce(SocketAddr) -> R + Send) -> R {
        let address = self.monitor.local_address();
        std::thread::scope(|scope| {
            let visitor = scope.spawn(move || visit(address));
            while !visitor.is_finished() {
                frame(self);
                std::thread::sleep(Duration::from_millis(10));
            }
            visitor.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn get(&mut self, path: &str) -> (u16, String) {
        self.while_holding(|address| request(address, &format!("GET {path}"), ""))
    }

    fn state(&mut self, query: &str) -> Value {
        serde_json::from_str(&self.get(&format!("/state{query}")).1).unwrap()
    }
}

fn request(address: SocketAddr, line: &str, body: &str) -> (u16, String) {
    exchange(address, &format!("{line} HTTP/1.1\r\nHost: {address}\r\nContent-Length: {}\r\n\r\n{body}", body.len()))
}

/// The status and the body.
fn exchange(address: SocketAddr, text: &str) -> (u16, String) {
    let (mut stream, mut head) = (TcpStream::connect(address).unwrap(), Vec::new());
    stream.set_read_timeout(Some(Duration::from_secs(120))).and(stream.write_all(text.as_bytes())).unwrap();
    while !head.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        stream.read_exact(&mut byte).unwrap();
        head.extend(byte);
    }
    let head = String::from_utf8(head).unwrap().to_lowercase();
    let len = head.lines().find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
    let mut body = String::new();
    stream.take(len.unwrap_or(0)).read_to_string(&mut body).unwrap();
    (head[9..12].parse().unwrap(), body)
}
