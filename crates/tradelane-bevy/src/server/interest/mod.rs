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
pub(crate) use dirty::{mark_dirty, place};
pub(crate) use locators::Locators;
pub(crate) use lost_parent::{LostParent, track_lost_parent};
pub(crate) use priorities::{sync_importances, sync_send_rates};
pub(crate) use removed::{RemovedEntities, save_last_state};
pub(crate) use state::InterestState;
pub(crate) use sync::{forget_players, sync, sync_now};
