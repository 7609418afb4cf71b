//! A monitor on loopback, over a game in virtual time.

mod browser;
mod routes;

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use serde_json::Value;
use tradelane::{Bandwidth, ClientConfig, NetId, Protocol, Replicate, ServerConfig, Viewpoint, Visibility};
use tradelane_monitor::Monitor;
use tradelane_sim::{Guest, Link, Sim};

/// It would run if it were taken for markup, and would end a label if it were not escaped.
const TAG: &str = r#"<img src=x onerror="document.title='run'">\"#;
const FRAME_TOOK: Duration = Duration::from_millis(3);

#[derive(Replicate, Default)]
struct Sheep {
    steps: u32,
}

/// Ada is at the origin with two sheep, and the other player far off with one.
struct Farm {
    sim: Sim,
    monitor: Monitor,
    guests: [Guest; 2],
    flock: [NetId; 3],
}

impl Farm {
    fn new() -> Self {
        let protocol = Protocol::new().component::<Sheep>();
        let mut sim = Sim::new(protocol.clone(), ServerConfig::default(), 1).unwrap();
        let guests = [("Ada", 0.0, Link::clean()), (TAG, 500.0, Link::lossy())].map(|(name, x, link)| {
            let downstream = (name == "Ada").then_some(Bandwidth::from_bytes_per_s(9000));
            let guest =
                sim.connect_as(protocol.clone(), ClientConfig { downstream, ..ClientConfig::named(name) }, link);
            let id = sim.finish_joining(guest.clone().unwrap(), &mut ()).unwrap();
            sim.server.set_viewpoints(id, &[Viewpoint::At([x, 0.0].into())]).unwrap();
            guest.unwrap()
        });
        let flock = [[10.0, 20.0], [-30.0, 0.0], [520.0, 30.0]].map(|place| {
            let sheep = sim.server.spawn().unwrap();
            sim.server
                .set_visibility(sheep, Visibility::Within { range: 50.0 })
                .and(sim.server.place(sheep, place))
                .unwrap();
            sheep
        });
        let mut farm = Self { sim, monitor: Monitor::listen("127.0.0.1:0".parse().unwrap()).unwrap(), guests, flock };
        (0..600).for_each(|_| farm.frame());
        farm
    }

    fn frame(&mut self) {
        let steps = self.sim.server.tick().0 as u32;
        self.flock.iter().for_each(|&sheep| self.sim.server.set(sheep, &Sheep { steps }).unwrap());
        self.sim.step(&mut ());
        self.monitor.observe(&self.sim.server, FRAME_TOOK);
    }

    /// Keeps the game going while another thread visits.
    fn while_running<R: Send>(&mut self, visit: impl FnOnce(SocketAddr) -> R + Send) -> R {
        let address = self.monitor.local_address();
        std::thread::scope(|scope| {
            let visitor = scope.spawn(move || visit(address));
            while !visitor.is_finished() {
                self.frame();
                std::thread::sleep(Duration::from_millis(10));
            }
            visitor.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn get(&mut self, path: &str) -> (u16, String) {
        self.while_running(|address| request(address, &format!("GET {path}"), ""))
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
