//! Client-side prediction and rollback, and the same ticks as the server runs them.

pub(crate) mod commands;
pub(crate) mod controls;
pub(crate) mod drive;
mod errors;
pub(crate) mod simulate;
pub(crate) mod step;
pub(crate) mod stray_writes;
pub(crate) mod this_tick;
