//! The types that a game registers, and the tables that give them ids.

mod any_value;
mod builtin;
mod checks;
mod conditional_fields;
mod costs;
mod declarations;
mod declared;
mod describe;
mod event;
mod mismatch;
mod plain;
mod registry;
mod tables;
mod tuning;

pub use builtin::{AttachedTo, Globals, Parent, PlayerInfo, Pose, Posed, SiblingRank};
pub(crate) use builtin::{MotionState, RelayedInput, ServerControl, ServersInput};
pub use checks::ProtocolError;
pub(crate) use costs::{COUNTERS_PER_BLOCK, Cost, CostBlock, Costs, Tally};
pub(crate) use declarations::{Declarations, Module};
pub use declared::Role;
pub(crate) use declared::{Declared, TypeFlags};
pub(crate) use event::EventWords;
pub use event::{Event, To};
pub use mismatch::Mismatch;
pub(crate) use plain::{read_plain, write_plain};
pub use registry::{ComponentKind, Unregistered};
pub(crate) use registry::{Registered, Schema};
pub(crate) use tables::{Entry, TableError, TableReader, TableWriter};
pub use tuning::Tuning;
