//! What a fleet's server talks to, for the project's tests. Every failure is a panic.

mod agones;
#[cfg(unix)]
mod postgres;

pub use agones::{GameServer, Sidecar};
#[cfg(unix)]
pub use postgres::Cluster;
