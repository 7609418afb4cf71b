//! Replicates a Bevy world's components and events through Tradelane, with client-side prediction and rollback,
//! interpolation, interest management and lag compensation. The crate needs only Bevy's app, ECS and time.
//!
//! ```
//! use bevy_app::App;
//! use bevy_ecs::prelude::*;
//! use tradelane::{Replicate, Server, ServerConfig};
//! use tradelane_bevy::{NetServer, ReplicateApp, Replicated, TradelanePlugin};
//!
//! #[derive(Component, Replicate, Default)]
//! struct Health(u16);
//!
//! let mut app = App::new();
//! app.add_plugins((bevy_time::TimePlugin, TradelanePlugin::default())).replicate::<Health>();
//! let server = Server::new(app.protocol(), ServerConfig::default())?;
//! app.insert_resource(NetServer::new(server));
//!
//! app.world_mut().spawn((Replicated, Health(100)));
//! app.update();
//! assert_eq!(app.world().resource::<NetServer>().stats().entities, 1);
//! # Ok::<(), tradelane::SetupError>(())
//! ```
//!
//! An app's [`NetMode`] follows from whether the app has a [`NetServer`], a [`NetClient`] or both. Each frame receives
//! in `PreUpdate`, runs the [`NetTick`] schedule for each tick that is due, and sends in `Last`.
//!
//! A player steers a body with [`Controls`]. The body is [predicted](ReplicateApp::predict) by its own step or by the
//! game's [`Simulate`] schedule. The player [acts](Act), the server answers a [`Requested`], and the game draws
//! [`Drawn`].
//!
//! Writes are found by Bevy's change detection, so a write through `bypass_change_detection` or interior mutability
//! needs a `set_changed`. An entity that a client spawns is local, and never replicates. Disabled entities are
//! replicated, stepped and drawn like any other.

// Layers, lowest first: base, registry | endpoint, events, server | client, prediction, tick_loop, registration, plugin
mod base;
mod client;
mod endpoint;
mod events;
mod plugin;
mod prediction;
mod registration;
mod registry;
mod server;
mod tick_loop;

pub use base::entities::{NetEntities, NetEntity};
pub use base::mapped::Mapped;
pub use base::markers::{Departed, Owned, Provisional, Replicated, TearAway};
pub use base::schedules::{NetSystems, NetTick, Simulate};
pub use client::actions::{Act, Acted, Answered};
pub use client::drawn::{Drawable, Drawn};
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
pub use prediction::simulate::{Predict, Simulated};
pub use prediction::step::StepContext;
pub use prediction::this_tick::{ThisTick, is_replay};
pub use registration::ReplicateApp;
pub use server::actions::Requested;
pub use server::interest::{Importance, InRoom, NetVisibility, OwnedBy, Owner, SendRate, Viewers};
pub use server::players::{Connection, Connections, PlayerCharacter, PlayerInfo, Rooms, Viewpoints};
pub use server::receive::ServerMessage;
