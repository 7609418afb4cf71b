//! `dense`, `crowd`, `idle`, `universe` and `battle`: many entities and clients, on any [`Engine`] for Bevy.
//!
//! The server has a process of its own, so that its time and memory are measured alone, also by a profiler. The harness
//! holds the links and the clients, and takes turns with the server, one tick at a time. Both step the same seeded
//! world, a [`Plain`]: the server to replicate the world, and the harness to check the clients.

mod binding;
mod datagrams;
mod engine;
mod figures;
mod links;
mod mailbox;
mod played;
mod process;
mod run;
mod server;
mod truth;
mod workload;
mod world;

pub use binding::Tradelane;
pub use datagrams::{Datagram, Datagrams};
pub use engine::{Effort, Engine, Guest, Host, Sighting, TIMED_CLIENTS, count_changed};
pub use figures::Figures;
pub use played::{Experience, Footstep, Shot, Steer, Turn};
pub use run::{Run, run};
pub use server::{CountAllocations, Replayed, replay, serve};
pub use workload::{RANGE_M, Resize, Scale, TICK, Ticks, Workload};
pub use world::{Footfalls, Health, Name, Plain};
