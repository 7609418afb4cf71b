//! The voxel world, through its public API.

mod blocks;
mod codec;
mod edits;
mod faults;
mod light;
mod limits;
mod realm;
mod saving;
mod simulation;
mod streaming;
