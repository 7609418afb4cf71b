//! What the harness asks of an engine. Only the two `update` methods are timed.

use anyhow::Result;
use bevy_app::App;
use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::datagrams::{Datagram, Datagrams};
use super::size::Scale;
use super::world::{Health, Name, Plain};
use crate::body::Body;

/// `client_ms` is from the first so many clients, which must be whole Bevy apps.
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
    /// Names it in reports, and to the server's process.
    fn name(&self) -> &'static str;

    /// A server with the plain's entities, and a connection for each of the scale's clients.
    fn host(&self, scale: &Scale, plain: &Plain) -> Result<Box<dyn Host>>;

    /// The client with this number, counted from zero.
    fn guest(&self, number: usize) -> Result<Box<dyn Guest>>;
}

/// An engine's server. Each frame calls the first four methods in order.
pub trait Host {
    /// Takes on the plain's last step. Not called while the plain is still.
    fn write(&mut self, plain: &Plain);

    /// Takes what clients sent, to read in the next update.
    fn deliver(&mut self, arrivals: &Datagrams);

    /// Runs the app's whole update, which is one [`TICK`](super::TICK).
    fn update(&mut self);

    /// Adds what the update sent.
    fn collect(&mut self, sent: &mut Datagrams);

    /// The engine's own number for the last update, as in [`Sighting::tick`].
    fn tick(&self) -> u64;

    /// The movers in each client's view, summed over clients.
    fn movers_seen(&self) -> usize;

    /// So far, if it tells.
    fn effort(&self) -> Option<Effort> {
        None
    }
}

/// An engine's client. Each frame calls the first four methods in order.
pub trait Guest {
    /// `Some` if another thread may update it.
    fn as_send(&mut self) -> Option<&mut (dyn Guest + Send)> {
        None
    }

    /// Takes a datagram from the server, to read in the next update.
    fn deliver(&mut self, datagram: Datagram);

    /// Takes in and applies all that has come, and answers.
    fn update(&mut self);

    /// Adds what the update sent.
    fn collect(&mut self, sent: &mut Datagrams);

    /// How many of the bodies that it already had the update changed.
    fn bodies_changed(&mut self) -> usize;

    /// Whether it is in the game yet. It is an error to be refused or dropped.
    fn has_joined(&self) -> Result<bool>;

    /// All that it holds of the plain. It is an error to hold a part of an entity.
    fn sightings(&mut self) -> Result<Vec<Sighting>>;
}

/// A client's copy of an entity.
#[derive(Clone, Debug)]
pub struct Sighting {
    /// The server's tick that the client says the copy is from.
    pub tick: u64,
    /// Which entity it is.
    pub name: Name,
    /// Its body.
    pub body: Body,
    /// Its health.
    pub health: Health,
}

/// [`Guest::bodies_changed`] for an app whose bodies are `B`s: those written, but not added, since the last call.
pub fn count_changed<B: Component>(app: &mut App) -> usize {
    let count = |bodies: Query<Ref<B>, Changed<B>>| bodies.iter().filter(|body| !body.is_added()).count();
    app.world_mut().run_system_cached(count).expect("a query is always a valid parameter")
}
