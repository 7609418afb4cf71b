//! A voxel world for Tradelane that has no edge, is streamed to each player, and can be dug and built in. It uses the
//! engine's public API alone, and like the engine it has no thread, clock or file.
//!
//! A server holds a [`ServerWorld`] and a client a [`ClientWorld`]. Both give their game the same [`Blocks`].
//!
//! ```
//! use std::{sync::Arc, time::Duration};
//! use tradelane::{Client, ClientConfig, MemoryTransport, Protocol, Server, ServerConfig, glam::DVec3};
//! use tradelane_voxel::*;
//!
//! let mut types = BlockTypes::default();
//! let kinds = HillBlocks::add_to(&mut types)?;
//! let (types, protocol) = (Arc::new(types), tradelane_voxel::declare(Protocol::new()));
//!
//! let (listener, connector) = MemoryTransport::listen();
//! let mut server = Server::new(protocol.clone(), ServerConfig::default())?;
//! server.add_transport(listener);
//! let mut world = ServerWorld::new(&mut server, types.clone(), Hills::new(kinds, 7), WorldConfig::default())?;
//! let mut client = Client::new(protocol, ClientConfig::named("Ada"), connector.connect())?;
//! let mut copy = ClientWorld::new(types, ViewConfig { distance: ViewDistance::new(1), ..Default::default() });
//!
//! let tower = BlockPos::new(3, 60, 3);
//! for now in (0..2000).step_by(10).map(Duration::from_millis) {
//!     server.receive(now);
//!     while let Some(notice) = server.poll() {
//!         world.notice(&notice);
//!     }
//!     while server.next_tick().is_some() {
//!         server.players().for_each(|player| world.set_focus(player.id(), DVec3::Y * 40.0, DVec3::ZERO));
//!         world.blocks().set(tower, kinds.log).ok(); // an error until the land is loaded
//!         world.update(&mut server);
//!         while let Some(job) = world.next_job() {
//!             world.finish(job.run()); // a real server runs them on other threads
//!         }
//!     }
//!     server.send();
//!
//!     client.receive(now);
//!     while let Some(notice) = client.poll() {
//!         copy.notice(&notice);
//!     }
//!     copy.update(&mut client)?;
//!     client.send();
//! }
//! assert_eq!(copy.blocks().get(tower), Some(kinds.log));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod block_entity;
mod blocks;
mod bounds;
mod chunk;
mod client;
mod codec;
mod collision;
mod edit;
mod generator;
mod grid;
mod hills;
mod light;
pub mod limits;
mod material;
mod messages;
mod position;
mod raycast;
mod server;
mod stamp;
mod types;
mod view;

pub use block_entity::{AtBlock, BlockEntity};
pub use blocks::{Blocks, WriteError};
pub use bounds::Bounds;
pub use chunk::Chunk;
pub use client::{ChunkPool, ClientWorld, Progress, StreamError, ViewConfig};
pub use codec::{BlockId, ChunkError, CodedChunk};
pub use collision::Slid;
pub use edit::{BlockEdit, Edit, EditError};
pub use generator::{Generator, Heights};
pub use grid::Revision;
pub use hills::{HillBlocks, Hills};
pub use light::{ChunkLight, Light};
pub use material::{Level, Material, Matter};
pub use messages::{CHUNK_TAG, declare};
pub use position::{BlockPos, CELLS, Cell, ChunkPos, Face, SIDE};
pub use raycast::BlockHit;
pub use server::{
    ChangedChunk, Done, Job, LandHeader, RestoreError, ServerWorld, WorldConfig, WorldNotice, WorldStats,
};
pub use stamp::GeneratorStamp;
pub use types::{Block, BlockTypes, State, TypeError};
pub use view::ViewDistance;
