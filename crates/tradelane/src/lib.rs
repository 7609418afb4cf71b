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

// Layers, lowest first: base, codec, value, schema, error, link, messages, sim, server | client, api
// A module imports only those before it. `docs/architecture.md` says what each is for.
mod api;
mod base;
mod client;
mod codec;
mod error;
mod link;
mod messages;
mod schema;
mod server;
mod sim;
mod value;

pub use glam;
pub use mint;

pub use api::{Action, Departure, Player, Predicted, Presence, Protocol, Rejoin, ServerStats};
pub use base::limits;
pub use base::{
    Bandwidth, BandwidthError, ChannelBinding, ClientId, ClockKind, Clocks, CloseCause, Hertz, MemoryConnector,
    MemoryTransport, NetId, PathKind, PathProperties, PeerId, Position, Printable, Room, Threads, Tick, Time, TimerId,
    Timers, Transport, TransportEvent, Viewpoint, subscriber_of,
};
pub use client::{Client, ClientConfig, ClientNotice, Correction, Credentials, Forecast, PredictionStats, Status};
pub use codec::Digest;
pub use error::{ActionError, EntityError, PredictError, SendError, SetError, SetupError};
pub use link::{Bits, BulkId, BulkProgress, BulkTag, Flow, Lane, LinkStats, Priority, Traffic, TypeFlow};
pub use messages::{ActionId, Disconnect, FieldWrite, Offence, PROTOCOL_VERSION, Referral, Refusal, Verdict};
pub use schema::{
    AttachedTo, ComponentKind, Event, Mismatch, PlayerInfo, Pose, Posed, ProtocolError, Role, To, Tuning, Unregistered,
};
pub use server::{
    Denial, Login, Owner, PendingLogin, Request, Server, ServerConfig, ServerNotice, Sighting, Visibility,
};
#[cfg(feature = "hitboxes")]
pub use sim::{Hit, Hitbox, Ray, Touch, Volume};
pub use sim::{NearPose, Origin, Scene, Simulation, Step};
pub use value::{Adapter, Adjusted, As, AssetName, Condition, Each, EntityRef, Replicate, ValueError};

/// What only a binding to a game engine needs, such as `tradelane-bevy`. Games do not use it.
///
/// The methods that only a binding calls say so, as [`Server::handles`] does.
pub mod binding {
    pub use crate::schema::{Globals, Parent, SiblingRank};
    pub use crate::value::{Handle, HandleRef, Handles};
}

/// What the derive's output names. It may change in any release.
#[doc(hidden)]
pub mod __derive {
    pub use crate::codec::{Blend, Shape};
    pub use crate::value::{
        Attributes, Capture, DefaultOf, FieldAudience, Member, NoDefault, Options, Restore, Rule, Shaping, Takes,
        Unsent,
    };
}
