//! Entities' state, from the server's quantised copy to each client's.
//!
//! The server's [`Replicator`] holds immutable versions of each entity, and works out who sees it.
//! For each client an outbox tracks which version it has acked, and sends records that are differences
//! from that. The client's [`Mirror`] keeps the versions that records may refer to, and shows the newest.

mod audience;
mod cache;
mod cells;
mod entity;
mod grid;
mod history;
mod mirror;
mod number_set;
mod occupants;
mod ordered_state;
mod outbox;
mod questions;
mod record;
mod replicator;
mod sharing;
mod snapshot;
mod space;
mod versions;
mod write;

pub(crate) use audience::Holder;
pub use audience::{Owner, Visibility};
pub(crate) use entity::Seat;
pub(crate) use mirror::{Mirror, Reading, Shown};
pub(crate) use outbox::Round;
pub use questions::{Condition, Sighting};
pub(crate) use replicator::{BeforeStep, Links, Replicator, ServerStage, When};
pub(crate) use snapshot::Snapshot;
pub use space::{Position, Room, Viewpoint};
pub use write::FieldWrite;
