//! What the harness asks of an engine. Only the two `update` methods are timed.

use std::time::Duration;

use anyhow::Result;
use bevy_app::App;
use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::datagrams::{Datagram, Datagrams};
use super::played::{Experience, Turn};
use super::workload::Scale;
use super::world::{Health, Name, Plain};
use crate::body::Body;

/// `client_ms` is measured on this many of the first clients, which must be whole Bevy apps.
pub const TIMED_CLIENTS: usize = 4;

/// Counts of what a server has done.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Effort {
    /// Records encoded.
    pub encodes: u64,
    /// Records put in packets.
    pub records: u64,
    /// Entities, watchers and distances dealt with.
    pub work: u64,
}

/// A networking library, set up in one way.
pub trait Engine {
    /// Names the engine in reports, and to the server's process.
    fn name(&self) -> &'static str;

    /// A server with the world's entities, and a connection for each of the scale's clients.
    fn host(&self, scale: &Scale, plain: &Plain) -> Result<Box<dyn Host>>;

    /// The client with this number, counted from zero.
    fn guest(&self, scale: &Scale, number: usize) -> Result<Box<dyn Guest>>;
}

/// An engine's server. Each frame calls the first four methods in order.
pub trait Host {
    /// Copies the world's last step into the app. Not called while the world is still.
    fn write(&mut self, plain: &Plain);

    /// Takes what clients sent, to read in the next update.
    fn deliver(&mut self, arrivals: &Datagrams);

    /// Runs the app's whole update, which is one [`TICK`](super::TICK).
    fn update(&mut self);

    /// Adds what the update sent.
    fn collect(&mut self, sent: &mut Datagrams);

    /// The engine's own number for the last update, as in [`Sighting::tick`].
    fn tick(&self) -> u64;

    /// An entity's body, by its number.
    fn body(&self, number: usize) -> Option<Body>;

    /// The movers in each client's view, summed over clients.
    fn movers_seen(&self) -> usize;

    /// The server's counts so far, if the engine reports them.
    fn effort(&self) -> Option<Effort> {
        None
    }

    /// The CPU time of rewinding and testing shots since the last call, if the engine can rewind.
    fn take_shots_time(&mut self) -> Option<Duration> {
        None
    }
}

/// An engine's client. Each frame calls the methods from `deliver` to `bodies_changed` in order.
pub trait Guest {
    /// `Some` if another thread may update this client.
    fn as_send(&mut self) -> Option<&mut (dyn Guest + Send)> {
        None
    }

    /// Takes a datagram from the server, to read in the next update.
    fn deliver(&mut self, datagram: Datagram);

    /// Says what the player does in the next update. It is called only in a played workload.
    fn play(&mut self, turn: Turn);

    /// Applies all datagrams that were delivered, and sends the replies.
    fn update(&mut self);

    /// Adds what the update sent.
    fn collect(&mut self, sent: &mut Datagrams);

    /// How many bodies the update changed, not counting those that it added.
    fn bodies_changed(&mut self) -> usize;

    /// What the player has had of a played workload so far.
    fn experience(&self) -> Experience;

    /// Whether the client is in the game yet. Being refused or dropped is an error.
    fn has_joined(&self) -> Result<bool>;

    /// The client's copies of the world's entities. Holding only part of an entity is an error.
    fn sightings(&mut self) -> Result<Vec<Sighting>>;
}

/// A client's copy of an entity.
#[derive(Clone, Debug)]
pub struct Sighting {
    /// The server's tick that the client says the copy is from.
    pub tick: u64,
    /// Identifies the entity.
    pub name: Name,
    /// The copy's body.
    pub body: Body,
    /// The copy's health.
    pub health: Health,
}

/// [`Guest::bodies_changed`] for an app whose bodies are `B`s: those written, but not added, since the last call.
pub fn count_changed<B: Component>(app: &mut App) -> usize {
    let count = |bodies: Query<Ref<B>, Changed<B>>| bodies.iter().filter(|body| !body.is_added()).count();
    app.world_mut().run_system_cached(count).expect("a query is always a valid parameter")
}
