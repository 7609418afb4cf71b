//! The server side: copies the world's changes into the engine, and applies what clients send.

pub(crate) mod actions;
pub(crate) mod capture;
pub(crate) mod changes;
pub(crate) mod committed;
pub(crate) mod errors;
pub(crate) mod globals;
pub(crate) mod host_owned;
pub(crate) mod ids;
mod init;
pub(crate) mod interest;
pub(crate) mod plain_parents;
pub(crate) mod players;
pub(crate) mod receive;
mod references;
pub(crate) mod send;
pub(crate) mod siblings;
pub(crate) mod threads;
