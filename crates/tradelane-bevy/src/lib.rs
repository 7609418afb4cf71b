//! Replicates a Bevy world's components and events through Tradelane, with client-side prediction and rollback,
//! interpolation, interest management and lag compensation. The crate needs no renderer.
//!
//! ```
//! use bevy_app::App;
//! use bevy_ecs::prelude::*;
//! use tradelane::Replicate;
//! use tradelane_bevy::{NetServer, NetSession, ReplicateApp, Replicated, TradelanePlugin};
//!
//! #[derive(Component, Replicate)]
//! struct Health(u16);
//!
//! let mut app = App::new();
//! app.add_plugins((bevy_time::TimePlugin, TradelanePlugin::default())).replicate::<Health>().play_alone("Ada");
//!
//! app.world_mut().spawn((Replicated, Health(100)));
//! app.update();
//! assert_eq!(app.world().resource::<NetServer>().stats().entities, 1);
//! ```
//!
//! An app [joins, hosts and leaves](NetSession) with one call each, and [`NetState`] follows. Each frame receives in
//! `PreUpdate`, runs Bevy's fixed step once for each network tick that is due, and sends in `Last`.
//!
//! A player steers a body with [`Controls`]. The body is [predicted](ReplicateApp::predict) by its own step or by the
//! game's [`Simulate`] schedule. The player [acts](Act), the server answers a [`Requested`], and the game draws
//! [`Drawn`].
//!
//! Writes are found by Bevy's change detection, so a write through `bypass_change_detection` or interior mutability
//! needs a `set_changed`. An entity that a client spawns is local, and never replicates. Disabled entities are
//! replicated, stepped and drawn like any other.

// Layers, lowest first: base, registry | endpoint, events, server | client, prediction | rpc, tick_loop, session | registration, plugin
mod base;
mod client;
mod endpoint;
mod events;
mod plugin;
mod prediction;
mod registration;
mod registry;
mod rpc;
mod server;
mod session;
mod tick_loop;

pub use base::entities::{NetEntities, NetEntity};
pub use base::mapped::Mapped;
pub use base::mapping::{AnyComponent, AnyMutability, Comparable, Drawable, StandIn};
pub use base::markers::{Departed, Owned, Predict, Provisional, Replicated, TearAway};
pub use base::schedules::{NetSystems, NetTick, PostSimulate, PreSimulate, Simulate};
pub use client::actions::{Act, Acted, Answered};
pub use client::drawn::Drawn;
pub use client::poses::{DrawOrigin, DrawnPose};
pub use client::receive::{ClientMessage, Corrected};
pub use endpoint::client::NetClient;
pub use endpoint::mode::{NetMode, has_authority, has_display, is_client};
pub use endpoint::server::NetServer;
pub use events::send::{NotSent, NotSentCause, SendEvents};
pub use events::triggers::{FromClient, FromServer, Sent};
pub use plugin::TradelanePlugin;
pub use prediction::commands::BodyCommands;
pub use prediction::controls::{Controls, TickInput};
pub use prediction::drive::Drive;
pub use prediction::simulate::Simulated;
pub use prediction::step::StepContext;
pub use prediction::stray_writes::NotReplayed;
pub use prediction::this_tick::{ThisTick, every, is_replay};
pub use registration::ReplicateApp;
pub use rpc::{Called, NoReply, Replied, Responder, Rpc, RpcCommands};
pub use server::actions::Requested;
pub use server::interest::{Importance, InRoom, NetVisibility, OwnedBy, Owner, SendRate, Viewers};
pub use server::players::{
    Connection, Connections, Leaving, Lingering, PlayerCharacter, PlayerSettings, Rejoined, Rooms, Viewpoints,
};
pub use server::receive::ServerMessage;
pub use session::{DisconnectReason, NetSession, NetState, Opened, ServerSettings, make_server};
pub use tradelane::PlayerInfo;
