//! Interest management: who owns and sees each of a server's entities.
//!
//! An entity's audience is the set of players who see the entity. `dirty` finds the entities whose audiences may have
//! changed, `chain` works out their settings, and `sync` gives the differences to the engine.

mod chain;
mod components;
mod descendants;
mod dirty;
mod locators;
mod lost_parent;
mod priorities;
mod removed;
mod state;
mod sync;

pub use components::{Importance, InRoom, NetVisibility, OwnedBy, Owner, SendRate, Viewers};
pub(crate) use dirty::{place, watch};
pub(crate) use locators::Locators;
pub(crate) use lost_parent::{LostParent, note_lost_parent};
pub(crate) use priorities::sync_priorities;
pub(crate) use removed::{Ended, keep_last_state};
pub(crate) use state::Audiences;
pub(crate) use sync::{forget_players, sync, sync_now};
