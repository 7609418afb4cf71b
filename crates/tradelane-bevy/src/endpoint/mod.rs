//! The resources that hold the engine's server and client, and the mode that follows from which ones an app has.

pub(crate) mod client;
pub(crate) mod mode;
pub(crate) mod owned;
pub(crate) mod serial;
pub(crate) mod server;
