//! The types that a game registers, and the tables that give them ids.

mod describe;
mod gates;
mod plain;
mod protocol;
mod registry;
mod tables;

pub(crate) use plain::{read_plain, write_plain};

pub use protocol::{Protocol, ProtocolError, Role};
pub use registry::{ComponentKind, Unregistered};
pub(crate) use registry::{Cost, Registered, Schema, TypeIndex};
pub(crate) use tables::{Entry, TableError, TableReader, TableWriter};
