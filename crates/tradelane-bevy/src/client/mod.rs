//! The client side: copies the engine's state into the world, interpolates, and sends the player's actions and writes.

pub(crate) mod actions;
pub(crate) mod components;
pub(crate) mod drawn;
pub(crate) mod globals;
mod hierarchy;
pub(crate) mod host;
pub(crate) mod lifecycle;
pub(crate) mod poses;
pub(crate) mod receive;
pub(crate) mod send;
pub(crate) mod transforms;
