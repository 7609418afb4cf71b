//! A server-authoritative multiplayer engine for games with large, changing worlds.
//!
//! A game derives [`Replicate`] for its state, lists the types in a [`Protocol`], and holds a
//! [`Server`] or a [`Client`]. The server's writes reach each client that may see them, and a client
//! moves its own [`Predicted`] body and takes each [`Action`] without waiting. It draws a [`Scene`], which the
//! server can rebuild to judge a shot. The feature `hitboxes` adds rays and overlaps to scenes.
//!
//! This crate has no socket, clock, thread, file or game engine. Callers pass in the time and a
//! [`Transport`]: `tradelane-quic` for real networks, `tradelane-sim` for tests on bad ones, or
//! [`MemoryTransport`] within one process.
//!
//! ```
//! use std::time::Duration;
//! use tradelane::{Client, ClientConfig, MemoryTransport, Protocol, Replicate, Server, ServerConfig};
//!
//! #[derive(Replicate, Default, Debug, PartialEq)]
//! struct Door {
//!     open: bool,
//! }
//!
//! let protocol = Protocol::new().component::<Door>();
//! let (listener, connector) = MemoryTransport::listen();
//! let mut server = Server::new(protocol.clone(), ServerConfig::default())?;
//! server.add_transport(listener);
//! let mut client = Client::new(protocol, ClientConfig::named("Ada"), connector.connect())?;
//!
//! let door = server.spawn()?;
//! server.set(door, &Door { open: true })?;
//! for now in (0..500).step_by(10).map(Duration::from_millis) {
//!     server.receive(now);
//!     while server.next_tick().is_some() {}
//!     server.send();
//!     client.receive(now);
//!     client.send();
//! }
//! assert_eq!(client.get(door), Some(Door { open: true }));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Guarantees
//!
//! - Once changes stop and packets get through, each client holds exactly the quantised state that
//!   it may see, and nothing else.
//! - All that a client holds of one entity is from one tick, and never from an older tick than before.
//! - A reliable event arrives after its target's spawn and before its despawn.
//! - A field that a client may not see is in no byte sent to it. Ids and the names of types are not secret.
//! - An action shows at once and is never shown twice. Its verdict replaces or undoes it in one frame.
//! - On one build, the same calls, times and datagrams give the same datagrams out.
//! - A peer's bytes never cause a panic, and what the engine keeps is bounded by its [`limits`].
//!
//! Two entities may be from different ticks, a client may never see a state that was soon replaced,
//! and an event may arrive before or after a change to a component that is not ordered.

// The derive's paths start with `::tradelane`, and the engine uses it for its own messages.
extern crate self as tradelane;

mod action;
mod attach;
mod bandwidth;
mod client;
mod common;
mod digest;
mod error;
mod event;
mod history;
mod ids;
mod inbox;
pub mod limits;
mod link;
mod memory;
mod predict;
mod prefetch;
mod replicate;
mod schema;
mod server;
mod stream;
mod text;
mod time;
mod transport;
mod value;
mod wire;

pub use glam;
pub use mint;
pub use tradelane_derive::Replicate;

pub use action::{Action, ActionError, ActionId, Forecast, Request, Verdict};
pub use attach::{AttachedTo, NearPose, Origin, Pose, Posed};
pub use bandwidth::{Bandwidth, BandwidthError};
pub use client::{Client, ClientConfig, ClientNotice, Credentials, Status};
pub use common::{Parent, PlayerInfo};
pub use digest::Digest;
pub use error::{EntityError, SendError, SetError, SetupError};
pub use event::{Event, To};
pub use history::Scene;
#[cfg(feature = "hitboxes")]
pub use history::{Hit, Hitbox, Ray, Touch, Volume};
pub use ids::{ClientId, NetId};
pub use link::{
    Bits, Disconnect, Flow, Lane, LinkStats, Mismatch, Offence, PROTOCOL_VERSION, Refusal, Traffic, TypeFlow,
};
pub use memory::{MemoryConnector, MemoryTransport};
pub use predict::{Correction, PredictError, Predicted, PredictionStats, Simulation, Step, Tuning};
pub use replicate::{Condition, FieldWrite, Owner, Position, Room, Sighting, Viewpoint, Visibility};
pub use schema::{ComponentKind, Protocol, ProtocolError, Role, Unregistered};
pub use server::{Denial, Login, Player, Server, ServerConfig, ServerNotice, ServerStats};
pub use stream::{BulkId, BulkProgress, BulkTag, Priority};
pub use text::Printable;
pub use time::{ClockKind, Clocks, Hertz, Tick, Time, TimerId, Timers};
pub use transport::{ChannelBinding, CloseCause, PeerId, Transport, TransportEvent};
pub use value::{Adapter, Adjusted, As, AssetName, Each, EntityRef, Handle, HandleRef, Handles, Replicate, ValueError};

/// What the derive's output names. It may change in any release.
#[doc(hidden)]
pub mod __derive {
    pub use crate::value::{Attributes, Audience, Capture, Member, Options, Restore, Rule, Shaping, Takes, Unsent};
    pub use crate::wire::{Blend, Shape};
}
