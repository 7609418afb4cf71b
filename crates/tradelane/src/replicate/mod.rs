//! Entities' state, from the server's quantised copy to each client's.
//!
//! The server's [`Replicator`] holds immutable versions of each entity. For each client an outbox
//! tracks which version it has acked, and sends records that are differences from that. The
//! client's [`Mirror`] keeps the versions that records may refer to, and shows the newest.

mod alias_set;
mod cache;
mod entity;
mod history;
mod mirror;
mod outbox;
mod record;
mod replicator;
mod snapshot;
mod versions;

pub(crate) use entity::Seat;
pub use entity::Visibility;
pub(crate) use mirror::{Mirror, Reading, Shown};
pub(crate) use outbox::Round;
pub(crate) use replicator::Replicator;
