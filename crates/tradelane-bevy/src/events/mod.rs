//! Network events, which are sent through `Commands` and arrive at observers.

pub(crate) mod send;
pub(crate) mod triggers;
