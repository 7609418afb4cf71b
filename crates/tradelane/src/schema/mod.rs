//! The types that a game registers, and the tables that give them ids.

mod checks;
mod costs;
mod declared;
mod describe;
mod gates;
mod plain;
mod protocol;
mod registry;
mod tables;

pub(crate) use plain::{read_plain, write_plain};

pub use checks::ProtocolError;
pub(crate) use costs::{COUNTERS_PER_BLOCK, Cost, CostBlock, Tally};
pub use declared::Role;
pub use protocol::Protocol;
pub use registry::{ComponentKind, Unregistered};
pub(crate) use registry::{Registered, Schema, TypeIndex};
pub(crate) use tables::{Entry, TableError, TableReader, TableWriter};
