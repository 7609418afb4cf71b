//! The types and shorthands that the stories share.

use std::time::Duration;

use tradelane::{
    AssetName, Bits, Client, ClientNotice, Lane, NetId, Protocol, Replicate, Server, ServerConfig, ServerNotice,
};
use tradelane_sim::{Direction, Guest, Link, Sim};

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Count(pub u32);

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Pilot {
    pub name: String,
    pub model: AssetName,
    #[replicate(to = owner)]
    pub password: String,
    #[replicate(to = others)]
    pub rumour: String,
    pub log: Vec<u32>,
}

#[derive(Replicate, Clone, Debug, PartialEq)]
pub struct Say(pub String);

pub fn protocol() -> Protocol {
    Protocol::new().component::<Count>().component::<Pilot>().server_event::<Say>().client_event::<Say>()
}

/// A server that sends on every tick, and a client that has joined it.
pub fn joined_with(protocol: Protocol, link: Link) -> (Sim, Guest) {
    start(protocol, link, true)
}

fn start(protocol: Protocol, link: Link, adapts_to_links: bool) -> (Sim, Guest) {
    let config = ServerConfig::default();
    let mut sim =
        Sim::new(protocol, ServerConfig { send_rate: config.tick_rate, adapts_to_links, ..config }, 1).unwrap();
    let guest = sim.join(link).unwrap();
    wait(&mut sim, 1.0);
    (sim, guest)
}

pub fn joined(link: Link) -> (Sim, Guest) {
    joined_with(protocol(), link)
}

/// For stories that need a burst to go out at once.
pub fn joined_unthrottled(link: Link) -> (Sim, Guest) {
    start(protocol(), link, false)
}

pub fn wait(sim: &mut Sim, seconds: f64) {
    sim.run(Duration::from_secs_f64(seconds), &mut ());
}

pub fn spawn<T: Replicate>(sim: &mut Sim, component: &T) -> NetId {
    let entity = sim.server.spawn().unwrap();
    sim.server.set(entity, component).unwrap();
    entity
}

/// Runs one frame, whose packets in one direction go over `link` instead of a clean one.
pub fn step_over(sim: &mut Sim, guest: Guest, direction: Direction, link: Link) {
    sim.cable(guest).set_one_way(direction, link);
    sim.step(&mut ());
    sim.cable(guest).set_one_way(direction, Link::clean());
}

pub fn notices(client: &mut Client) -> Vec<ClientNotice> {
    std::iter::from_fn(|| client.poll()).collect()
}

pub fn server_notices(server: &mut Server) -> Vec<ServerNotice> {
    std::iter::from_fn(|| server.poll()).collect()
}

/// All that the client has been sent on either lane.
pub fn lanes_received(sim: &Sim, guest: Guest) -> Bits {
    let received = sim[guest].traffic().received;
    received.lane(Lane::Latest) + received.lane(Lane::Ordered)
}

/// How often `text` is in the datagrams, at any bit offset.
pub fn occurrences(datagrams: &[Vec<u8>], text: &str) -> usize {
    let shifted = |bytes: &[u8], by: u32| -> Vec<u8> {
        (0..bytes.len())
            .map(|at| (u16::from_le_bytes([bytes[at], *bytes.get(at + 1).unwrap_or(&0)]) >> by) as u8)
            .collect()
    };
    let alignments = datagrams.iter().flat_map(|datagram| (0..8).map(move |by| shifted(datagram, by)));
    alignments.map(|bytes| bytes.windows(text.len()).filter(|window| *window == text.as_bytes()).count()).sum()
}
