//! Each fixed limit, at the edge and just beyond. Some are tested with their feature instead, and name their constant there.

mod connections;
mod prediction;
mod state;
mod stuck_lane;

use std::time::Duration;

use tradelane::limits::*;
use tradelane::*;
use tradelane_sim::{Direction, Guest, Link, Sim};

#[derive(Replicate, Default, Debug, PartialEq)]
struct Count(u32);

#[derive(Replicate, Default, Debug, PartialEq)]
struct Text(String);

fn text(len: usize) -> Text {
    Text("x".repeat(len))
}

/// A fast link, on which a burst goes out at once.
fn joined(protocol: Protocol) -> (Sim, Guest, ClientId) {
    let mut sim = Sim::new(protocol, ServerConfig { adapts_to_links: false, ..Default::default() }, 1).unwrap();
    let guest = sim.join("delay 5ms".parse().unwrap()).unwrap();
    wait(&mut sim, 1.0);
    let id = sim.id(guest).unwrap();
    (sim, guest, id)
}

fn wait(sim: &mut Sim, seconds: f64) {
    sim.run(Duration::from_secs_f64(seconds), &mut ());
}

/// How often something can be done before it fails, and how it then does.
fn capacity<T, E>(mut act: impl FnMut(usize) -> Result<T, E>) -> (usize, E) {
    (0..10_000_000).find_map(|count| act(count).err().map(|error| (count, error))).expect("there is no limit")
}

fn notices(client: &mut Client) -> Vec<ClientNotice> {
    std::iter::from_fn(|| client.poll()).collect()
}
