//! Mirrors a Bevy world's components through Tradelane. It needs only Bevy's app, ECS and time.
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
//! An app is a server while it has a [`NetServer`], and a client while it has a [`NetClient`]; it
//! cannot be both. Each frame receives in `PreUpdate`, runs the [`NetTick`] schedule for each tick
//! that is due, and sends in `Last`.
//!
//! Writes are found by Bevy's change detection, so one through `bypass_change_detection` or interior
//! mutability needs a `set_changed`.

mod client;
mod entities;
mod plugin;
mod predict;
mod server;

pub use client::{ClientMessage, NetClient, Owned};
pub use entities::{NetEntities, NetEntity};
pub use plugin::{NetSystems, NetTick, ReplicateApp, TradelanePlugin};
pub use predict::{Controls, StepContext};
pub use server::{NetServer, Owner, Replicated, ServerMessage};
