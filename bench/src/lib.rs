//! Tradelane's benchmarks. Each but [`sockets`] runs in virtual time, and fails if a client holds a wrong value.
//!
//! The [`scale`] workloads take any engine, so that `bench/peers` measures others in the same way.

mod body;
pub mod cellular;
pub mod command;
pub mod correction;
pub mod dogfight;
pub mod feel;
pub mod join;
pub mod landscape;
pub mod motion;
pub mod pair;
pub mod props;
pub mod recording;
pub mod scale;
pub mod sockets;
pub mod terrain;
mod voxel_worlds;

pub use body::Body;
