//! `dense`, `crowd`, `idle` and `universe`: many entities and clients, on any [`Engine`] for Bevy.
//!
//! The server has a process of its own, so that its time and memory are its alone and a profiler can tell
//! it apart. The harness holds the links and the clients, and the two take turns, one tick at a time. Both
//! step the same seeded [`Plain`]: the server to replicate it, and the harness to check the clients.

mod binding;
mod datagrams;
mod engine;
mod links;
mod process;
mod run;
mod server;
mod size;
mod tray;
mod truth;
mod world;

pub use binding::Tradelane;
pub use datagrams::{Datagram, Datagrams};
pub use engine::{Effort, Engine, Guest, Host, Sighting, TIMED_CLIENTS, count_changed};
pub use run::{Figures, Run, run};
pub use server::{CountAllocations, Replayed, replay, serve};
pub use size::{RANGE_M, Resize, Scale, TICK, Ticks, Workload};
pub use world::{Health, Name, Plain};
